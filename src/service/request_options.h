/* A request's options: collected by name and value, and then parsed by the option tables. */
#pragma once

#include "src/service/operation/operation.h"
#include "src/write/ledger/import.h"

#define SQL_ARGUMENT_PREFIX "sql.args."
#define WAIT_NOT_GIVEN G_MININT64

typedef enum {
    ROWS_JSON,
    ROWS_NDJSON, /* another name for the same */
    ROWS_CSV,
    ROWS_XLSX,
    ROWS_POSTGRES_TEXT,
    ROWS_POSTGRES_BINARY,
} RowFormat;

static inline bool row_format_is_raw(RowFormat format)
{
    return format == ROWS_POSTGRES_TEXT || format == ROWS_POSTGRES_BINARY;
}

static inline RawFormat row_format_raw(RowFormat format)
{
    return format == ROWS_POSTGRES_BINARY ? RAW_BINARY : RAW_TEXT;
}

/*
 * A pool's defaults describe what its usual senders send. A sender that prints the records itself,
 * as copy does, sets them aside.
 */
typedef enum {
    IGNORE_NO_DEFAULTS,
    IGNORE_SPELLING_DEFAULTS, /* those that say how records, text and bytes are encoded */
    IGNORE_ALL_DEFAULTS,      /* also those that read values, and map and judge records */
} IgnoredDefaults;

/* What becomes of a body with database_field. */
typedef enum {
    ROUTE_RECORDS,
    ROUTE_NOTHING, /* its sender has split it already */
    ROUTE_LIST,    /* the reply says where each record would go */
} RouteMode;

/* Which of a database's queued requests an operation is about. */
typedef enum {
    ONLY_FAILED,
    ONLY_REJECTS,
    ONLY_PENDING,
    ONLY_HELD,
} QueueSelection;

/* The options that are not among write_options. Starts zeroed. */
typedef struct {
    const char *database;
    const char *transaction;
    GTimeSpan max_wait;
    GTimeSpan timeout; /* of a pause */
    bool read_only;
    IsolationLevel isolation;
    bool export_snapshot;
    const char *snapshot;
    RowFormat format;
    bool freeze;
    bool describe;
    bool strict;
    const char *cast;
    IgnoredDefaults ignore_defaults;
    RouteMode route;
    LedgerImport import;
    QueueSelection only;
    const char *after;

    GArray *arguments; /* of SqlArgument, or NULL */
    GArray *given;     /* all options as the caller gave them, or NULL */
} RequestOptions;

void request_options_clear(RequestOptions *options);

/* Copies the name and the value into `text`. */
void request_options_add(RequestOptions *options, GStringChunk *text, Span name, Span value);

bool request_options_include(const Operation *operation, const char *name);

/* Refuses those that the operation, which messages call `label`, does not take. Sets the fields. */
bool request_options_parse(RequestOptions *options, const Operation *operation, const char *label,
                           Fault **fault);

/* After parsing: whether the records name their databases. */
bool request_options_are_routed(const RequestOptions *options);

/* After parsing: gives each by its proper name, except for sql.args. */
typedef void OptionVisitor(void *context, const char *name, const char *value);
void request_options_for_each(const RequestOptions *options, OptionVisitor *visit, void *context);

/* The pool's defaults, less those that the request ignores. */
WriteOptions request_options_defaults(const RequestOptions *options, const WriteOptions *pool);

/* After parsing, sets those that are among write_options, and notes them in `given`. */
bool request_options_apply(const RequestOptions *options, WriteOptions *write, OptionSet *given,
                           Fault **fault);
