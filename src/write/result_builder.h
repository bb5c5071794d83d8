/* Builds a request's result. Only what has been kept shows in the result's counts. */
#pragma once

#include "src/write/write_request.h"

typedef struct {
    WriteResult *result;
    SpoolSpace *space;
    Counts counts; /* these two include what has not been kept yet */
    int64_t rows;

    /* How long each of the result's lists was when it was last kept. */
    int64_t kept_rejects;
    int64_t kept_returned;
    guint kept_ignored_fields;
    guint kept_warnings;
} ResultBuilder;

/* Goes on from whatever the request's result holds. */
ResultBuilder result_builder_start(WriteRequest *request);

void result_builder_keep(ResultBuilder *builder);

/* Forgets the counts, rejects and returned rows that were not kept. */
void result_builder_discard(ResultBuilder *builder);

/* Forgets the remarks too, which another attempt will make again if they still hold. */
void result_builder_discard_remarks(ResultBuilder *builder);

/* With a cursor, the reject also has its text in the input's format. */
bool result_builder_add_reject(ResultBuilder *builder, const Record *record, const Fault *cause,
                               const RecordCursor *cursor, Fault **fault);

/* For the result's `rejects` and `returned`, each of which is NULL while it is empty. */
bool result_list_append(Spool **list, SpoolSpace *space, const GString *json, Fault **fault);
int64_t result_list_size(const Spool *list);
void result_list_truncate(Spool **list, int64_t size);
