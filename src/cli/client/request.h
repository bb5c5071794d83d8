/* What a command asks of the server. */
#pragma once

#include "src/cli/arguments.h"
#include "src/core/spool.h"

/* Borrows its context. */
typedef struct {
    /* Returns the count, 0 at the end, or -1. */
    ssize_t (*read)(const void *context, int64_t offset, char *buffer, size_t size, Fault **fault);
    const void *context;
    int64_t size;
} Upload;

Upload upload_of_span(const Span *bytes);
Upload upload_of_spool(const Spool *spool);

/* Room without limit in the directory for temporary files. */
extern SpoolSpace unlimited_spool_space;

typedef struct {
    const char *method;
    char *path;
    GHashTable *options; /* see session_request_set */
    Upload body;         /* zeroed for none */
    bool gzip;
    const char *idempotency_key;
    char *id;            /* by which the server can be asked about it */
    bool reads_only;     /* so that it may be repeated, whatever became of it */
    GTimeSpan retry_for; /* how long to go on trying, where that is safe; may be NO_LIMIT */

    /* Both are optional, and are given `context`. */
    void *context;
    /* Takes a successful reply's body as it arrives, in place of the Reply. */
    bool (*receive)(void *context, Span bytes, Fault **fault);
    /* Called several times a second, with the bytes sent so far. False gives the request up. */
    bool (*tick)(void *context, int64_t sent);
} SessionRequest;

/* The path is `format` with its one %s, if it has one, replaced by `name`, escaped. */
SessionRequest *session_request_new(const char *method, const char *format, const char *name);
void session_request_free(SessionRequest *request);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SessionRequest, session_request_free)

/* Each replaces any earlier value. Text is copied, and NULL takes the option away. */
void session_request_set(SessionRequest *request, const char *option, const char *value);
void session_request_set_integer(SessionRequest *request, const char *option, int64_t value);
const char *session_request_get(const SessionRequest *request, const char *option);

/* The options that requests have besides write_options. */
extern const Option connection_flags[];

/* Passes on the flags that were given from write_options and connection_flags. */
void session_request_set_flags(SessionRequest *request, const Arguments *arguments);

/* The path, and the options as its query. */
char *session_request_target(const SessionRequest *request);
