#include "src/record/json_records.h"

#include "src/core/json.h"
#include "src/core/json_scan.h"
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

/* Turns the next byte of an array of objects into that of their lines. */
static void add_byte(GString *lines, JsonNesting *nesting, bool *follows_member, char byte,
                     const char *member)
{
    bool was_inside = nesting->depth > 1;

    json_nesting_track(nesting, byte);
    if (*follows_member && byte != '}')
        g_string_append_c(lines, ',');
    *follows_member = !was_inside && nesting->depth > 1;
    if (*follows_member)
        g_string_append(lines, member);
    else if (was_inside)
        g_string_append_c(lines, byte);
    if (was_inside && nesting->depth == 1)
        g_string_append_c(lines, '\n');
}

bool json_records_add_first(const Spool *json, int64_t offset, int64_t size, const char *key,
                            const char *text, Spool *lines, Fault **fault)
{
    g_autoptr(GString) member = g_string_new("{");
    g_autoptr(GString) made = g_string_new(NULL);
    JsonNesting nesting = { 0 };
    bool follows_member = false;
    char buffer[CHUNK_BYTES];

    json_add_text(member, key, text);
    for (int64_t done = 0; done < size; done += CHUNK_BYTES) {
        ssize_t count =
            spool_read(json, offset + done, buffer, (size_t)MIN(size - done, CHUNK_BYTES), fault);
        g_string_truncate(made, 0);
        for (ssize_t i = 0; i < count; i++)
            add_byte(made, &nesting, &follows_member, buffer[i], member->str);
        if (count < 0 || !spool_append(lines, (Span){ made->str, made->len }, fault))
            return false;
    }
    return true;
}
