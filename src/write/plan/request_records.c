#include "src/write/plan/request_records.h"

RecordCursor *request_records_open(const WriteRequest *request, GHashTable *expected_fields,
                                   const Target *target G_GNUC_UNUSED, Fault **fault)
{
    Input input = { request->source, &request->options.input, request->limits, expected_fields };
    return source_open(&input, fault);
}
