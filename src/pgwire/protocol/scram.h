/* The server's side of SCRAM-SHA-256 (RFC 5802 and 7677), with or without channel binding. */
#pragma once

#include <glib.h>
#include <openssl/ssl.h>

#include "src/core/span.h"

#define SCRAM_MECHANISM "SCRAM-SHA-256"
#define SCRAM_BOUND_MECHANISM SCRAM_MECHANISM "-PLUS"

/* Deriving a password's keys takes milliseconds, so this keeps them. */
typedef struct ScramKeys ScramKeys;

ScramKeys *scram_keys_new(void);
void scram_keys_free(ScramKeys *keys);

typedef struct Scram Scram;

/* With a NULL password it goes the same way, and fails at the end. `tls` may be NULL. */
Scram *scram_new(ScramKeys *keys, const char *user, const char *password, SSL *tls);
void scram_free(Scram *scram);

bool scram_offers_binding(const Scram *scram);

/* Each returns the answer to the client's message, or NULL to refuse it. */
char *scram_answer_first(Scram *scram, const char *mechanism, Span message);
char *scram_answer_final(Scram *scram, Span message);

/* For another daemon, between the two answers. The second returns NULL if it cannot read it. */
GVariant *scram_save(const Scram *scram);
Scram *scram_restore(GVariant *saved);
