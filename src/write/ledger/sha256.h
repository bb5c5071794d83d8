/* SHA-256 in hexadecimal, by OpenSSL, which is several times faster at it than GLib. */
#pragma once

#include <glib.h>

#include "src/core/span.h"

typedef struct evp_md_ctx_st Sha256;

Sha256 *sha256_new(void);
void sha256_free(Sha256 *hash);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Sha256, sha256_free)

void sha256_add(Sha256 *hash, Span bytes);

/* Nothing can be added afterwards. */
char *sha256_finish(Sha256 *hash);

char *sha256_of(const char *text);
