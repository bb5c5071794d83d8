/*
 * Finds the values that stand for records in JSON input: one after another, in an array, or at
 * data_path. Arrays are walked, not held, so only a record need fit in memory.
 */
#pragma once

#include "src/core/json_scan.h"
#include "src/record/format.h"

typedef struct JsonStream JsonStream;

bool json_stream_check(const InputOptions *options, Fault **fault);

JsonStream *json_stream_new(ReaderContext *context);
void json_stream_free(JsonStream *stream);

/*
 * Begins a record with the next value. Unless the builder then has a fault, `value` and `members`
 * point into the record's source. The stream owns the list, until the next call.
 */
ParseResult json_stream_next(JsonStream *stream, JsonToken *value, const JsonMembers **members,
                             Fault **fault);

void json_stream_append_resendable(const ReaderContext *context, const Record *record,
                                   GString *text);
