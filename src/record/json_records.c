#include "src/record/json_records.h"

#include "src/core/option.h"

enum {
    CHUNK_BYTES = 64 * 1024
};

const InputLimits no_input_limits = { NO_LIMIT, NO_LIMIT, NO_LIMIT, NO_LIMIT };

bool json_records_for_each(const Spool *json, RecordVisitor *visit, void *context, Fault **fault)
{
    if (!json)
        return true;
    SpoolSource body = spool_source_of(json, COMPRESSION_NONE);
    Input input = { &body.source, &(InputOptions){ 0 }, &no_input_limits };
    g_autoptr(RecordCursor) cursor = source_open(&input, NULL);
    g_autoptr(Chunk) chunk = chunk_new();

    for (; !cursor->at_end; chunk_clear(chunk)) {
        if (!record_cursor_read(cursor, chunk, CHUNK_BYTES, fault))
            return false;
        size_t count;
        const Record *records = chunk_records(chunk, &count);
        for (size_t i = 0; i < count; i++) {
            if (records[i].fault)
                return fault_pass(fault, fault_copy(records[i].fault));
            if (!visit(context, &records[i], fault))
                return false;
        }
    }
    return true;
}

Span record_field(const Record *record, const char *name)
{
    for (guint i = 0; i < record->shape->count; i++) {
        if (g_str_equal(record->shape->names[i], name))
            return value_span(record->values[i]);
    }
    return span_of("");
}
