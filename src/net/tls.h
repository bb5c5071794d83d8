/* The server's certificate and key, and the versions of TLS that it speaks. */
#pragma once

#include <openssl/ssl.h>

#include "src/core/fault.h"

/* Reads the PEM files. A client's socket keeps its own reference, so this may be freed any time. */
SSL_CTX *tls_context_new(const char *certificate, const char *key, Fault **fault);
