/*
 * Finds the values that stand for records in JSON input: one after another, in an array, or at
 * data_path. Arrays are walked, not held, so only a record need fit in memory.
 */
#pragma once

#include "src/record/format.h"
#include "src/record/json/scan.h"

typedef struct JsonStream JsonStream;

bool json_stream_check(const InputOptions *options, Fault **fault);

/* How many members are worth listing: enough to tell that a record passes max_fields. */
size_t json_most_members(const InputLimits *limits);

JsonStream *json_stream_new(Reading *reading);
void json_stream_free(JsonStream *stream);

/*
 * Begins the draft with the next value. Unless that leaves the draft with a fault, `value` and
 * `members` point into the draft's source; the list is the stream's, and lasts until the next call.
 */
Step json_stream_next(JsonStream *stream, JsonToken *value, const JsonMembers **members,
                      Fault **fault);

void json_stream_append_resendable(const JsonStream *stream, const Record *record, GString *text);
