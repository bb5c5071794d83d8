/* What is asked of a session: an operation, with its options and its body. */
#pragma once

#include "src/record/body_source.h"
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

typedef struct Session Session;

/* Made by session_request_new. The fields from `body` on are optional. */
typedef struct {
    const Session *session;
    OperationId operation;
    char *subject; /* the table, pool, transaction or request that it is about; or NULL */
    char *id;      /* by which the service can be asked about it */
    OptionValues *options;
    const RecordSource *body;
    bool statement_is_json; /* the body is {"sql": ..., "args": [...]} */
    const char *idempotency_key;
    GTimeSpan retry_for; /* how long to go on trying, where that is safe; may be NO_LIMIT */
    Ticker ticker;
    RowReceiver receiver;
} SessionRequest;

void session_request_free(SessionRequest *request);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SessionRequest, session_request_free)

/* Zeroed if it has no body. */
SourceSize session_request_size(const SessionRequest *request);

/* Calls the ticker, if there is one. */
bool session_request_tick(const SessionRequest *request, int64_t sent);
