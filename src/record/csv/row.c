#include "src/record/csv/row.h"

#include "src/record/csv/formula.h"

void csv_row_grow(CsvRow *row)
{
    row->capacity = MIN(MAX(row->capacity * 2, 16), row->max_cells);
    row->cells = g_renew(GridCell, row->cells, row->capacity);
}

static const char *skip_padding(const char *at, char delimiter)
{
    while (*at == ' ' && delimiter != ' ')
        at++;
    return at;
}

/* The next delimiter or line end, or else `end`. */
static inline const char *find_cell_end(const char *at, const char *end, char delimiter)
{
    for (;; at++) {
        while (*at != delimiter && (guchar)*at > '\r')
            at++;
        if (*at == delimiter || *at == '\n' || *at == '\r' || at == end)
            return at;
    }
}

/* The quote that closes the cell which `opening` opens, or NULL. */
static const char *find_closing_quote(CsvRow *row, const char *opening, const char *end)
{
    const char *at = opening + 1;
    while ((at = memchr(at, *opening, (size_t)(end - at))) && at[1] == *opening) {
        row->needs_decoding = true;
        at += 2;
    }
    return at;
}

/* Returns the delimiter or line end after the cell. */
static const char *split_quoted(CsvRow *row, const char *opening, const char *end, char delimiter)
{
    const char *closing = find_closing_quote(row, opening, end);
    csv_row_add(row, opening + 1, closing ? closing : end, true);
    row->needs_decoding |= opening[1] == FORMULA_ESCAPE;
    if (!closing) {
        row->state = CSV_ROW_OPEN_QUOTE;
        return end;
    }
    const char *after = skip_padding(closing + 1, delimiter);
    if (after == find_cell_end(after, end, delimiter))
        return after;
    row->state = CSV_ROW_STRAY_QUOTE;
    return find_cell_end(after, end, '\n');
}

void csv_row_split(CsvRow *row, Span text, const CsvDialect *dialect)
{
    const char delimiter = dialect->delimiter;
    const int quote = dialect->quote;
    const char *end = text.data + text.size;
    const char *at = text.data;
    row->count = 0;
    row->state = CSV_ROW_WHOLE;
    row->needs_decoding = false;
    for (;; at++) {
        const char *start = at;
        at = skip_padding(at, delimiter);
        if (*at == quote) {
            at = split_quoted(row, at, end, delimiter);
        } else {
            if (*start == FORMULA_ESCAPE)
                row->needs_decoding = true;
            at = find_cell_end(at, end, delimiter);
            csv_row_add(row, start, at, false);
        }
        if (*at != delimiter)
            break;
    }
    row->size = (size_t)(at - text.data);
    at += *at == '\r';
    at += *at == '\n';
    row->next = (size_t)(at - text.data);
}

static Span undouble_quotes(Span text, int quote, Arena *arena)
{
    if (!memchr(text.data, quote, text.size))
        return text;
    char *copy = arena_alloc(arena, text.size);
    size_t size = 0;
    for (size_t i = 0; i < text.size; i += text.data[i] == quote ? 2 : 1)
        copy[size++] = text.data[i];
    return (Span){ copy, size };
}

void csv_row_decode(CsvRow *row, const CsvDialect *dialect, Arena *arena)
{
    for (size_t i = 0; i < csv_row_listed(row); i++) {
        GridCell *cell = &row->cells[i];
        Span text = value_span(cell->value);
        if (cell->is_literal)
            text = undouble_quotes(text, dialect->quote, arena);
        text = formula_unescape(text, dialect->formulas);
        cell->value = (Value){ text.data, (uint32_t)text.size, VALUE_UNTYPED };
    }
}
