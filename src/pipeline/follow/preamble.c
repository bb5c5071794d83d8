#include "src/pipeline/follow/preamble.h"

#include <inttypes.h>

#include "src/pipeline/json_records.h"

enum {
    MAX_PREAMBLE_LINES = 20
};

static bool has_fields_that_are_not_columns(const SessionRequest *write)
{
    static const char *const options[] = { "map",         "sql",           "add_columns",
                                           "rest_column", "record_column", "script" };
    for (size_t i = 0; i < G_N_ELEMENTS(options); i++) {
        if (option_values_get(write->options, options[i]))
            return true;
    }
    return false;
}

GHashTable *preamble_expected_fields(const SessionRequest *write)
{
    const char *table = option_values_get(write->options, "table");
    if (!table || has_fields_that_are_not_columns(write))
        return NULL;
    g_autoptr(SessionRequest) request = session_request_new(write->session, OPERATION_TABLE, table);
    option_values_set(request->options, "schema", option_values_get(write->options, "schema"));
    option_values_set(request->options, "catalog", option_values_get(write->options, "catalog"));
    request->retry_for = write->retry_for;
    request->ticker = write->ticker;
    g_autoptr(TableDescription) description = table_description_new(session_call(request, NULL));
    if (!description)
        return NULL;

    GHashTable *fields = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (size_t i = 0; i < description->column_count; i++)
        g_hash_table_add(fields, field_name_fold(description->columns[i].name));
    return fields;
}

int64_t count_lines(Span text)
{
    int64_t lines = 0;
    for (size_t i = 0; i < text.size; i++)
        lines += text.data[i] == '\n';
    return lines;
}

static bool names_any(const Shape *shape, GHashTable *fields)
{
    for (guint i = 0; i < shape->count; i++) {
        g_autofree char *name = field_name_fold(shape->names[i]);
        if (g_hash_table_contains(fields, name))
            return true;
    }
    return false;
}

int64_t preamble_first_record(Span text, const InputOptions *options, GHashTable *expected_fields,
                              bool text_is_all, Fault **fault)
{
    SpanSource body = span_source_of(text);
    g_autoptr(Fault) unreadable = NULL;
    g_autoptr(RecordCursor) cursor = source_open(
        &(Input){ &body.source, options, &no_input_limits, expected_fields }, &unreadable);
    g_autoptr(Chunk) chunk = chunk_new();
    if (cursor)
        record_cursor_read(cursor, chunk, 1, &unreadable);
    size_t count;
    const Record *first = chunk_records(chunk, &count);

    /* What has come so far may be no more than a title of several lines. */
    bool may_wait =
        !text_is_all && count_lines(text) < MAX(options->header_line, MAX_PREAMBLE_LINES);
    if (count > 0) {
        bool is_strange =
            expected_fields && !first->fault && !names_any(first->shape, expected_fields);
        return is_strange && may_wait ? 0 : first->line;
    }
    if (!unreadable || may_wait)
        return 0;
    /* The server may find a header that was not found here, and the next batch would lack it. */
    if (unreadable->line > 0)
        fault_prefix(&unreadable, "line %" PRId64 ": ", unreadable->line);
    fault_pass(fault, g_steal_pointer(&unreadable));
    return -1;
}
