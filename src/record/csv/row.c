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

/* Banks put a tab after a number, so that a spreadsheet takes it for text. */
static const char *skip_padding_and_tabs(const char *at, char delimiter)
{
    while ((*at == ' ' || *at == '\t') && *at != delimiter)
        at++;
    return at;
}

#define EACH_BYTE UINT64_C(0x0101010101010101)

/* The lowest bit that is set is in the word's first byte that is below `limit`, if any is. */
static inline uint64_t bytes_below(uint64_t word, guchar limit)
{
    return (word - limit * EACH_BYTE) & ~word & 0x80 * EACH_BYTE;
}

/* The next delimiter, or byte up to CR, such as the NUL at `end`. Reads eight at a time. */
static inline const char *find_delimiter_or_control(const char *at, const char *end, char delimiter)
{
    uint64_t word;
    for (; end - at >= (ptrdiff_t)sizeof word; at += sizeof word) {
        memcpy(&word, at, sizeof word);
        word = GUINT64_FROM_LE(word);
        uint64_t found =
            bytes_below(word ^ (guchar)delimiter * EACH_BYTE, 1) | bytes_below(word, '\r' + 1);
        if (found)
            return at + __builtin_ctzll(found) / CHAR_BIT;
    }
    while (*at != delimiter && (guchar)*at > '\r')
        at++;
    return at;
}

/* The next delimiter or line end, or else `end`. */
static inline const char *find_cell_end(const char *at, const char *end, char delimiter)
{
    for (;; at++) {
        at = find_delimiter_or_control(at, end, delimiter);
        if (*at == delimiter || *at == '\n' || *at == '\r' || at == end)
            return at;
    }
}

/* The quote that closes the cell which `opening` opens, or NULL. */
static const char *find_closing_quote(CsvRow *row, const char *opening, const char *end)
{
    const char *at = opening + 1;
    while ((at = memchr(at, *opening, (size_t)(end - at))) && at[1] == *opening) {
        csv_row_mark_encoded(row);
        at += 2;
    }
    return at;
}

/* Returns the delimiter or line end after the cell. */
static const char *split_quoted(CsvRow *row, const char *opening, const char *end, char delimiter)
{
    const char *closing = find_closing_quote(row, opening, end);
    if (opening[1] == FORMULA_ESCAPE)
        csv_row_mark_encoded(row);
    csv_row_add(row, opening + 1, closing ? closing : end, true);
    if (!closing) {
        row->state = CSV_ROW_OPEN_QUOTE;
        return end;
    }
    const char *after = skip_padding_and_tabs(closing + 1, delimiter);
    if (*after == delimiter || after == find_cell_end(after, end, delimiter))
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
    row->encoded = 0;
    for (;; at++) {
        const char *start = at;
        at = skip_padding(at, delimiter);
        if (*at == quote) {
            at = split_quoted(row, at, end, delimiter);
        } else {
            if (*start == FORMULA_ESCAPE)
                csv_row_mark_encoded(row);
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
    char *copy = arena_alloc(arena, text.size);
    size_t size = 0;
    for (size_t i = 0; i < text.size; i += text.data[i] == quote ? 2 : 1)
        copy[size++] = text.data[i];
    return (Span){ copy, size };
}

bool csv_row_decode(CsvRow *row, const CsvDialect *dialect, Arena *arena)
{
    bool had_formula = false;
    for (size_t i = 0; i < csv_row_listed(row); i++) {
        if (!(row->encoded >> i % 64 & 1))
            continue;
        GridCell *cell = &row->cells[i];
        Span text = value_span(cell->value);
        if (cell->is_literal)
            text = undouble_quotes(text, dialect->quote, arena);
        Span bare = formula_unescape(text, dialect->formulas);
        had_formula |= bare.size < text.size;
        cell->value = value_of(bare, VALUE_UNTYPED);
    }
    return had_formula;
}

/* The text of the cell at `*at`, without its quotes. Moves past the delimiter or line end. */
static Span take_cell(const char **at, const char *end, const CsvDialect *dialect)
{
    const char *start = *at;
    const char *opening = skip_padding(start, dialect->delimiter);
    const char *closing =
        *opening == dialect->quote ? find_closing_quote(&(CsvRow){ 0 }, opening, end) : NULL;
    const char *after = find_cell_end(closing ? closing : start, end, dialect->delimiter);
    *at = after + (after < end);
    return closing ? (Span){ opening + 1, (size_t)(closing - opening - 1) }
                   : (Span){ start, (size_t)(after - start) };
}

void csv_append_with_formulas_escaped(GString *text, Span rows, const CsvDialect *dialect)
{
    const char *end = rows.data + rows.size;
    const char *copied = rows.data;
    bool can_escape = dialect->formulas == FORMULAS_ESCAPE && dialect->quote != FORMULA_ESCAPE &&
                      dialect->delimiter != FORMULA_ESCAPE;

    for (const char *at = rows.data; can_escape && at < end;) {
        Span cell = take_cell(&at, end, dialect);
        if (!formula_needs_escape(cell) || formula_is_escaped(cell))
            continue;
        g_string_append_len(text, copied, cell.data - copied);
        g_string_append_c(text, FORMULA_ESCAPE);
        copied = cell.data;
    }
    g_string_append_len(text, copied, end - copied);
}
