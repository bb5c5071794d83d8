/*
 * Finds the values that stand for records in JSON input: one after another, in an array, or at
 * data_path. Arrays are walked, not held, so only a record need fit in memory.
 */
#pragma once

#include "src/core/json_scan.h"
#include "src/record/format.h"

typedef struct JsonStream JsonStream;

bool json_stream_check(const InputOptions *options, Fault **fault);

/* How many members are worth listing: enough to tell that a record passes max_fields. */
size_t json_member_limit(const InputLimits *limits);

JsonStream *json_stream_new(ReaderContext *context);
void json_stream_free(JsonStream *stream);

/*
 * Begins the builder with the next value. Unless that leaves the builder with a fault, `value` and
 * `members` point into the builder's source; the list is the stream's, and lasts until the next
 * call.
 */
ParseResult json_stream_next(JsonStream *stream, JsonToken *value, const JsonMembers **members,
                             Fault **fault);

void json_stream_append_resendable(const JsonStream *stream, const Record *record, GString *text);
