/* JSON objects that a reply holds, read as any input is, so that their values stay exact. */
#pragma once

#include "src/record/body_source.h"

/* False stops the visits, and has set the fault. */
typedef bool RecordVisitor(void *context, const Record *record, Fault **fault);

extern const InputLimits no_input_limits;

/* `json` is an array, or an object a line; NULL has none. */
bool json_records_for_each(const Spool *json, RecordVisitor *visit, void *context, Fault **fault);

/* Empty for a field that the record lacks. */
Span record_field(const Record *record, const char *name);

/* Appends the objects of the array in those bytes of `json`, as NDJSON, with a new first member. */
bool json_records_add_first(const Spool *json, int64_t offset, int64_t size, const char *key,
                            const char *text, Spool *lines, Fault **fault);
