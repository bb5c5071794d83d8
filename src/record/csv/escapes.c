#include "src/record/csv/escapes.h"

enum {
    NO_ESCAPE = -1
};

static bool is_line_end(const char *at, const CsvDialect *dialect)
{
    return *at == '\n' || (*at == '\r' && at[1] == '\n' && !dialect->cr_is_data);
}

void escaped_row_split(CsvRow *row, Span text, const CsvDialect *dialect)
{
    const char *end = text.data + text.size;
    const char *at = text.data;
    row->count = 0;
    row->state = CSV_ROW_WHOLE;
    row->encoded = 0;
    for (;; at++) {
        const char *start = at;
        for (; at < end && *at != dialect->delimiter && !is_line_end(at, dialect); at++) {
            if (*at == '\\') {
                csv_row_mark_encoded(row);
                at += at + 1 < end;
            }
        }
        /* Empty text and spaces are values like any other. */
        csv_row_add(row, start, at, at == start || g_ascii_isspace(*start));
        if (at == end || *at != dialect->delimiter)
            break;
    }
    row->size = (size_t)(at - text.data);
    if (row->size == 0 && !dialect->has_one_column)
        row->count = 0;
    at += at < end && *at == '\r';
    at += at < end;
    row->next = (size_t)(at - text.data);
}

void escaped_dialect_complete(CsvDialect *dialect, Span head)
{
    g_auto(CsvRow) first = { 0 };
    escaped_row_split(&first, head, dialect);
    dialect->cr_is_data = head.data[first.size] != '\r';
    dialect->has_one_column = first.count <= 1;
}

/* The character that `letter` stands for after a backslash. */
static int unescape(char letter, char delimiter)
{
    static const char letters[] = "bfnrtv0";
    static const char meanings[] = "\b\f\n\r\t\v\0";
    const char *found = letter ? strchr(letters, letter) : NULL;
    if (found)
        return meanings[found - letters];
    return letter == '\\' || letter == '\n' || letter == delimiter ? letter : NO_ESCAPE;
}

static bool decode_cell(GridCell *cell, char delimiter, Arena *arena)
{
    Span text = value_span(cell->value);
    if (!memchr(text.data, '\\', text.size))
        return true;
    cell->is_literal = true;
    if (span_equal(text, span_of(ESCAPED_NULL))) {
        cell->value.kind = VALUE_NULL;
        return true;
    }
    char *copy = arena_alloc(arena, text.size);
    uint32_t size = 0;
    for (size_t i = 0; i < text.size; i++) {
        int byte = (guchar)text.data[i];
        if (byte == '\\')
            byte = ++i < text.size ? unescape(text.data[i], delimiter) : NO_ESCAPE;
        if (byte == NO_ESCAPE)
            return false;
        copy[size++] = (char)byte;
    }
    cell->value = (Value){ copy, size, VALUE_UNTYPED };
    return true;
}

bool escaped_row_decode(CsvRow *row, const CsvDialect *dialect, Arena *arena, Fault **fault)
{
    /* COPY's mark for the end of the data. */
    if (row->count == 1 && span_equal(value_span(row->cells[0].value), span_of("\\."))) {
        row->count = 0;
        return true;
    }
    for (size_t i = 0; i < csv_row_listed(row); i++) {
        if (!decode_cell(&row->cells[i], dialect->delimiter, arena)) {
            fault_set(fault, FAULT_BAD_INPUT, "cell %zu has a backslash that starts no escape: %s",
                      i + 1, excerpt(value_span(row->cells[i].value)).text);
            return fault_hint(fault, "if backslashes are plain text, set format=tsv");
        }
    }
    return true;
}

bool text_may_be_escaped(Span text)
{
    bool has_escape = false;
    for (size_t i = 0; i < text.size; i++) {
        if (text.data[i] != '\\')
            continue;
        /* MySQL's backslash before a tab or a line end is the last character of a cell. */
        if (++i < text.size && unescape(text.data[i], '\t') == NO_ESCAPE)
            return false;
        has_escape = true;
    }
    return has_escape;
}
