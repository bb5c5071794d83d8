#include "src/record/grid/footer.h"

#include "src/record/grid/cell.h"

enum {
    MOST_FOOTER_ROWS = 50
};

#define WORD(literal)                                                                              \
    {                                                                                              \
        literal, sizeof literal - 1                                                                \
    }

static bool is_word_for_total(Span text)
{
    static const Span words[] = {
        WORD("total"), WORD("totals"), WORD("grand total"), WORD("sum"),
        WORD("summe"), WORD("gesamt"), WORD("totale"),      WORD("totaal"),
        WORD("Итого"), WORD("合計"),   WORD("合计"),
    };
    text.size -= text.data[text.size - 1] == ':';
    for (size_t i = 0; i < G_N_ELEMENTS(words); i++) {
        if (text.size == words[i].size &&
            g_ascii_strncasecmp(text.data, words[i].data, text.size) == 0)
            return true;
    }
    return false;
}

/* Whether the cells after the label are numbers, where they hold anything. */
static bool has_only_sums(const GridRow *row, const GridCell *label)
{
    size_t numbers = 0;
    for (const GridCell *cell = label + 1; cell < row->cells + row->count; cell++) {
        CellLook look = grid_cell_look(cell);
        if (look == LOOKS_LIKE_NUMBER || look == LOOKS_LIKE_YEAR)
            numbers++;
        else if (look != LOOKS_BLANK && look != LOOKS_LIKE_MARK)
            return false;
    }
    return numbers > 0;
}

static bool starts_with(Span text, Span start)
{
    return text.size >= start.size && *text.data == *start.data &&
           memcmp(text.data, start.data, start.size) == 0;
}

static bool starts_note(Span text)
{
    static const Span starts[] = { WORD("Source:"), WORD("Sources:"), WORD("Note:"), WORD("Notes:"),
                                   WORD("©") };
    for (size_t i = 0; i < G_N_ELEMENTS(starts); i++) {
        if (starts_with(text, starts[i]))
            return true;
    }
    return false;
}

/* As psql and sqlcmd print: (12 rows), (12 rows affected). */
static bool is_row_count(Span text)
{
    size_t at = 1;
    while (*text.data == '(' && at < text.size && g_ascii_isdigit(text.data[at]))
        at++;
    return at > 1 && starts_with((Span){ text.data + at, text.size - at }, span_of(" row"));
}

/* Spares most rows the tests above. It must admit the first letter of each of their words. */
static bool may_start_footer_text(char byte)
{
    char letter = (char)(byte | ('a' - 'A'));
    return !g_ascii_isalnum(byte) || letter == 'g' || letter == 'n' || letter == 's' ||
           letter == 't';
}

bool footer_may_start(const GridRow *row, CellRange range, size_t named_columns)
{
    if (!cell_range_fits(range, row))
        return true;
    const GridCell *first = grid_row_first_filled(row);
    if (!first || (!row->follows_blank && !may_start_footer_text(*first->value.data)))
        return false;
    Span text = grid_cell_text(first);
    if (is_row_count(text))
        return true;
    if (named_columns < 2)
        return false;
    if (is_word_for_total(text))
        return has_only_sums(row, first);
    bool is_set_apart = row->follows_blank || *text.data == '#' || *text.data == '*';
    return starts_note(text) || (is_set_apart && grid_row_filled(row) == 1);
}

static bool is_lone_text(const GridRow *row)
{
    return grid_row_filled(row) == 1 && !look_is_value(grid_cell_look(grid_row_first_filled(row)));
}

size_t footer_count_rows(RowQueue *queue, CellRange range, size_t named_columns)
{
    for (size_t i = 0; i < MOST_FOOTER_ROWS && !row_queue_is_full(queue); i++) {
        const GridRow *row = row_queue_peek(queue, i);
        if (!row)
            return queue->fault ? 0 : i + 1;
        if (!footer_may_start(row, range, named_columns) &&
            !(named_columns > 1 && is_lone_text(row)))
            break;
    }
    return 0;
}
