#include "src/record/parquet/pandas.h"

#include "src/core/json_scan.h"
#include "src/core/text.h"

/* The note goes on to describe every column, but the indexes come first. */
enum {
    MAX_NOTE_SIZE = 1024 * 1024
};

static bool find_only_index(Span note, JsonToken *index)
{
    JsonCursor cursor = json_cursor(note, JSON_MAX_DEPTH);
    JsonToken indexes;
    if (!json_descend(&cursor, "index_columns") || !json_scan(&cursor, &indexes, NULL))
        return false;
    JsonCursor elements = json_elements(&indexes);
    return json_next_element(&elements, index) && !json_next_element(&elements, &(JsonToken){ 0 });
}

/* A program that filters or splits a table keeps the note, which then describes other rows. */
static bool read_range(const JsonToken *note, int64_t row_count, RangeIndex *index)
{
    int64_t stop;
    int64_t span;
    if (!json_integer(json_get(note, "start"), &index->start) ||
        !json_integer(json_get(note, "stop"), &stop) ||
        !json_integer(json_get(note, "step"), &index->step))
        return false;
    if (index->step == 0 || __builtin_sub_overflow(stop, index->start, &span) ||
        span == INT64_MIN || (span < 0) != (index->step < 0))
        return false;
    return span / index->step + (span % index->step != 0) == row_count;
}

static bool has_field(const ParquetSchema *schema, Span name)
{
    for (size_t i = 0; i < schema->root.child_count; i++) {
        if (span_equal(schema->root.children[i].name, name))
            return true;
    }
    return false;
}

bool pandas_find_range_index(ParquetFooter *footer, RangeIndex *index, Fault **fault)
{
    g_autoptr(GString) note = g_string_new(NULL);
    if (!footer_read_property(footer, "pandas", MAX_NOTE_SIZE, note, fault))
        return false;
    JsonToken described;
    if (!find_only_index((Span){ note->str, note->len }, &described) ||
        !read_range(&described, footer->row_count, index))
        return true;

    g_autoptr(Arena) arena = arena_new();
    JsonToken token = json_get(&described, "name");
    Span name = json_text(&token, arena, NULL);
    if (token.kind == VALUE_STRING && utf8_is_valid(name) && !has_field(footer->schema, name))
        index->name = g_strndup(name.data, name.size);
    return true;
}
