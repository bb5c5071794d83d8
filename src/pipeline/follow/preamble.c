#include "src/pipeline/follow/preamble.h"

#include <inttypes.h>

#include "src/record/csv/dialect.h"
#include "src/record/json_records.h"

enum {
    MAX_PREAMBLE_LINES = 20,
    MAX_COMPARED_CELLS = 4096,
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
    if (!table || option_values_get(write->options, "database_field") ||
        has_fields_that_are_not_columns(write))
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

size_t size_of_lines(Span text, int64_t lines)
{
    size_t size = 0;
    while (lines > 0 && size < text.size)
        lines -= text.data[size++] == '\n';
    return size;
}

/* Roughly, since a line that is no header may not be readable as one. */
static GHashTable *names_in_line(Span line, const InputOptions *options)
{
    const char stated[] = { csv_dialect_of(options).delimiter, '\0' };
    g_autofree char *separators = g_strconcat(CSV_USUAL_DELIMITERS "\"\r\n", stated, NULL);
    g_autofree char *text = g_utf8_make_valid(line.data, (gssize)line.size);
    size_t mark = g_str_has_prefix(text, UTF8_BOM) ? strlen(UTF8_BOM) : 0;
    g_auto(GStrv) cells = g_strsplit_set(text + mark, separators, MAX_COMPARED_CELLS);
    GHashTable *names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (char **cell = cells; *cell; cell++)
        g_hash_table_add(names, field_name_fold(*cell));
    g_hash_table_remove(names, "");
    return names;
}

static guint count_common(GHashTable *some, GHashTable *others)
{
    guint count = 0;
    GHashTableIter each;
    g_hash_table_iter_init(&each, some);
    for (void *name; g_hash_table_iter_next(&each, &name, NULL);)
        count += g_hash_table_contains(others, name);
    return count;
}

bool preamble_has_header_like(Span text, const char *header, const InputOptions *options,
                              bool is_strict)
{
    g_autofree char *trimmed = g_strchomp(g_strdup(header));
    const char *last_line = strrchr(trimmed, '\n');
    g_autoptr(GHashTable) known = names_in_line(span_of(last_line ? last_line : trimmed), options);
    /* Under a title, the header need not be on the same line each time. */
    int64_t lines = last_line ? MAX(options->header_line, MAX_PREAMBLE_LINES) : 1;
    for (; lines > 0 && text.size > 0; lines--) {
        Span line = { text.data, size_of_lines(text, 1) };
        g_autoptr(GHashTable) names = names_in_line(line, options);
        guint fewer = MIN(g_hash_table_size(names), g_hash_table_size(known));
        if (fewer > 0 && 2 * count_common(names, known) >= fewer + is_strict)
            return true;
        text = (Span){ text.data + line.size, text.size - line.size };
    }
    return false;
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
