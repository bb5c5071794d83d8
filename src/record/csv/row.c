#include "src/record/csv/row.h"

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

/* The quote that closes a cell whose content starts at `at`, or NULL. */
static const char *find_closing_quote(const char *at, const char *end, CsvCell *cell)
{
    while ((at = memchr(at, '"', (size_t)(end - at))) && at[1] == '"') {
        cell->has_doubled_quotes = true;
        at += 2;
    }
    return at;
}

static void add_cell(CsvRow *row, CsvCell cell)
{
    if (row->count < row->max_cells) {
        if (row->count == row->capacity) {
            row->capacity = MAX(row->capacity * 2, 16);
            row->cells = g_renew(CsvCell, row->cells, row->capacity);
        }
        row->cells[row->count] = cell;
    }
    row->count++;
}

/* Returns the delimiter or line end after the cell. */
static const char *split_quoted(CsvRow *row, Span text, const char *quote, char delimiter)
{
    const char *end = text.data + text.size;
    CsvCell cell = { .start = (uint32_t)(quote + 1 - text.data), .quoted = true };
    const char *closing = find_closing_quote(quote + 1, end, &cell);
    cell.size = (uint32_t)((closing ? closing : end) - (quote + 1));
    add_cell(row, cell);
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

void csv_row_split(CsvRow *row, Span text, char delimiter)
{
    const char *end = text.data + text.size;
    const char *at = text.data;
    row->count = 0;
    row->state = CSV_ROW_WHOLE;
    for (;; at++) {
        const char *start = at;
        at = skip_padding(at, delimiter);
        if (*at == '"') {
            at = split_quoted(row, text, at, delimiter);
        } else {
            at = find_cell_end(at, end, delimiter);
            add_cell(row, (CsvCell){ (uint32_t)(start - text.data), (uint32_t)(at - start) });
        }
        if (*at != delimiter)
            break;
    }
    row->size = (size_t)(at - text.data);
    at += *at == '\r';
    at += *at == '\n';
    row->next = (size_t)(at - text.data);
}

Span csv_cell_text(const CsvCell *cell, const char *row_text, Arena *arena)
{
    const char *text = row_text + cell->start;
    if (!cell->has_doubled_quotes)
        return (Span){ text, cell->size };
    char *copy = arena_alloc(arena, cell->size);
    size_t size = 0;
    for (size_t i = 0; i < cell->size; i += text[i] == '"' ? 2 : 1)
        copy[size++] = text[i];
    return (Span){ copy, size };
}

static bool csv_cell_is_blank(const CsvCell *cell, const char *row_text)
{
    return !cell->quoted && strspn(row_text + cell->start, " \t") >= cell->size;
}

size_t csv_row_filled(const CsvRow *row, const char *row_text)
{
    size_t filled = 0;
    for (size_t i = 0; i < MIN(row->count, row->max_cells); i++)
        filled += !csv_cell_is_blank(&row->cells[i], row_text);
    return filled;
}
