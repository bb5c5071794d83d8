/* What is asked of a session: an operation, with its options and its body. */
#pragma once

#include "src/core/spool.h"
#include "src/service/operation/operation.h"

/* Options as text, in the order of their names. */
typedef GTree OptionValues;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(OptionValues, g_tree_unref)

OptionValues *option_values_new(void);
const char *option_values_get(OptionValues *values, const char *name);

/* Each copies, and replaces any earlier value. NULL text removes the option. */
void option_values_set(OptionValues *values, const char *name, const char *text);
void option_values_set_integer(OptionValues *values, const char *name, int64_t number);
void option_values_add_all(OptionValues *values, OptionValues *others_or_null);

/* A body that can be read more than once. Borrows its context. */
typedef struct {
    /* Returns the count, 0 at the end, or -1. */
    ssize_t (*read)(const void *context, int64_t offset, char *buffer, size_t size, Fault **fault);
    const void *context;
    int64_t size;
} Upload;

Upload upload_of_span(const Span *bytes);
Upload upload_of_spool(const Spool *spool);

/* In the directory for temporary files. */
extern SpoolSpace unlimited_spool_space;

/* Called several times a second, with the bytes sent so far. False gives the request up. */
typedef struct {
    bool (*tick)(void *context, int64_t sent);
    void *context;
} Ticker;

/* Takes a query's rows as they arrive, in pieces that may end anywhere. */
typedef struct {
    bool (*receive)(void *context, Span bytes, Fault **fault);
    void *context;
} RowReceiver;

RowReceiver rows_into_spool(Spool *spool);

/* Made by session_request_new. The fields from `body` on are optional. */
typedef struct {
    OperationId operation;
    char *subject; /* the table, pool, transaction or request that it is about; or NULL */
    char *id;      /* by which the service can be asked about it */
    OptionValues *options;
    Upload body;
    bool gzip;
    const char *idempotency_key;
    GTimeSpan retry_for; /* how long to go on trying, where that is safe; may be NO_LIMIT */
    Ticker ticker;
    RowReceiver receiver;
} SessionRequest;

void session_request_free(SessionRequest *request);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SessionRequest, session_request_free)

/* Calls the ticker, if there is one. */
bool session_request_tick(const SessionRequest *request, int64_t sent);
