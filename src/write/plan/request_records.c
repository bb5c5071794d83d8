#include "src/write/plan/request_records.h"

RecordCursor *request_records_open(const WriteRequest *request, const Shaping *shaping,
                                   GHashTable *expected_fields, Fault **fault)
{
    Input input = { request->source, &request->options.input, request->limits, expected_fields,
                    shaping->outer_paths };
    return source_open(&input, fault);
}
