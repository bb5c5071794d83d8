#include "src/record/grid/header_search.h"

#include <inttypes.h>

#include "src/record/grid/cell.h"

enum {
    FEWEST_CODES = 5 /* that show what a column's cells are like */
};

typedef struct {
    const GridRow *const *rows;
    size_t count;
    const Input *input;
    bool rows_may_be_short;
} HeaderSearch;

/* How many of the cells under a row, in one column, look each way. */
typedef struct {
    size_t names;
    size_t years;
    size_t numbers; /* years too */
    size_t values;  /* numbers too */
} ColumnLooks;

static bool has_same_cells(const GridRow *a, const GridRow *b)
{
    bool same = a->count == b->count;
    for (size_t i = 0; same && i < a->count; i++)
        same = span_equal(grid_cell_name(&a->cells[i]), grid_cell_name(&b->cells[i]));
    return same;
}

static ColumnLooks look_under(const HeaderSearch *search, size_t index, size_t column)
{
    ColumnLooks looks = { 0 };
    Span name = grid_cell_text(&search->rows[index]->cells[column]);
    for (size_t i = index + 1; i < search->count; i++) {
        const GridRow *row = search->rows[i];
        if (column >= row->count || (row->count == 1 && search->rows[index]->count > 1))
            continue;
        CellLook look = grid_cell_look(&row->cells[column]);
        looks.names +=
            look == LOOKS_LIKE_NAME && !span_equal(name, grid_cell_name(&row->cells[column]));
        looks.years += look == LOOKS_LIKE_YEAR;
        looks.numbers += look == LOOKS_LIKE_YEAR || look == LOOKS_LIKE_NUMBER;
        looks.values += look_is_value(look);
    }
    return looks;
}

static const GridCell *find_value(const GridRow *row)
{
    for (size_t i = 0; i < row->count; i++) {
        if (look_is_value(grid_cell_look(&row->cells[i])))
            return &row->cells[i];
    }
    return NULL;
}

static int year_of(const GridCell *cell)
{
    const char *digits = grid_cell_text(cell).data;
    int year = 0;
    for (size_t i = 0; i < strlen("2026"); i++)
        year = year * 10 + g_ascii_digit_value(digits[i]);
    return year;
}

/* Two years must be consecutive, and more must be in order, or they may be a record's numbers. */
static bool years_form_series(const GridRow *row)
{
    size_t rises = 0;
    size_t falls = 0;
    int previous = 0;
    int step = 0;
    for (size_t i = 0; i < row->count; i++) {
        if (grid_cell_look(&row->cells[i]) != LOOKS_LIKE_YEAR)
            continue;
        int year = year_of(&row->cells[i]);
        step = previous ? year - previous : 0;
        rises += step > 0;
        falls += step < 0;
        previous = year;
    }
    return previous == 0 || ((rises == 0 || falls == 0) && (rises + falls > 1 || ABS(step) == 1));
}

/* Whether the row's values are all periods that head columns of numbers, as in a pivot table. */
static bool heads_periods(const HeaderSearch *search, size_t index)
{
    const GridRow *row = search->rows[index];
    size_t periods = 0;
    ColumnLooks under = { 0 };
    for (size_t i = 0; i < row->count; i++) {
        CellLook look = grid_cell_look(&row->cells[i]);
        if (!look_is_value(look))
            continue;
        if (look != LOOKS_LIKE_YEAR && look != LOOKS_LIKE_PERIOD)
            return false;
        ColumnLooks column = look_under(search, index, i);
        if (column.values > column.numbers)
            return false;
        periods++;
        under.years += column.years;
        under.numbers += column.numbers;
    }
    return periods >= 2 && under.numbers > under.years * 4 && years_form_series(row);
}

/* Whether a name in the row stands above a column of values. */
static bool heads_values(const HeaderSearch *search, size_t index)
{
    const GridRow *row = search->rows[index];
    for (size_t i = 0; i < row->count; i++) {
        if (grid_cell_look(&row->cells[i]) != LOOKS_LIKE_NAME)
            continue;
        ColumnLooks under = look_under(search, index, i);
        if (under.values > under.names * 4)
            return true;
    }
    return false;
}

static size_t count_expected(const HeaderSearch *search, size_t index)
{
    return grid_row_count_expected(search->rows[index], search->input->expected_fields);
}

static bool is_evident_header(const HeaderSearch *search, size_t index)
{
    if (find_value(search->rows[index]))
        return heads_periods(search, index);
    return count_expected(search, index) > 0 || heads_values(search, index);
}

/* As A001 and A002 are. */
static bool is_same_but_for_digits(Span a, Span b)
{
    bool same = a.size == b.size;
    for (size_t i = 0; same && i < a.size; i++)
        same = a.data[i] == b.data[i] || (g_ascii_isdigit(a.data[i]) && g_ascii_isdigit(b.data[i]));
    return same;
}

/* A name in the row whose like is in the same column of a later row, or NULL. */
static const GridCell *find_recurring(const HeaderSearch *search, size_t index)
{
    const GridRow *row = search->rows[index];
    for (size_t i = index + 1; i < search->count; i++) {
        const GridRow *other = search->rows[i];
        if (has_same_cells(row, other))
            continue;
        for (size_t j = 0; j < MIN(row->count, other->count); j++) {
            const GridCell *cell = &row->cells[j];
            if (is_same_but_for_digits(grid_cell_text(cell), grid_cell_text(&other->cells[j])) &&
                grid_cell_look(cell) == LOOKS_LIKE_NAME)
                return cell;
        }
    }
    return NULL;
}

static bool is_code_of_size(Span text, size_t size)
{
    bool fits = text.size == size;
    for (size_t i = 0; fits && i < size; i++)
        fits = g_ascii_isupper(text.data[i]) || g_ascii_isdigit(text.data[i]);
    return fits;
}

/* A cell of the first row that is a code like all those under it, as NOR is above SWE; or NULL. */
static const GridCell *find_code_above_codes(const HeaderSearch *search)
{
    const GridRow *first = search->rows[0];
    for (size_t column = 0; search->count > FEWEST_CODES && column < first->count; column++) {
        size_t size = grid_cell_text(&first->cells[column]).size;
        bool are_codes = size > 0;
        for (size_t i = 0; are_codes && i < search->count; i++) {
            const GridRow *row = search->rows[i];
            are_codes =
                column < row->count && is_code_of_size(grid_cell_text(&row->cells[column]), size);
        }
        if (are_codes)
            return &first->cells[column];
    }
    return NULL;
}

/* A name in the first row that is like the cells under it, or NULL. */
static const GridCell *find_like_records(const HeaderSearch *search)
{
    const GridCell *recurring = find_recurring(search, 0);
    return recurring ? recurring : find_code_above_codes(search);
}

static bool has_any(Span text, const char *characters)
{
    for (size_t i = 0; i < text.size; i++) {
        if (text.data[i] && strchr(characters, text.data[i]))
            return true;
    }
    return false;
}

static bool has_capital(Span text)
{
    return has_any(text, G_CSET_A_2_Z);
}

static bool is_code(Span text)
{
    return has_any(text, G_CSET_DIGITS) || (has_capital(text) && !has_any(text, G_CSET_a_2_z));
}

/* Whether the column has `fewest` cells that are `such`, and no other but that of the first row. */
static bool only_first_is_not(const HeaderSearch *search, size_t column, bool (*is_such)(Span),
                              size_t fewest)
{
    size_t count = 0;
    for (size_t i = 1; i < search->count; i++) {
        const GridRow *row = search->rows[i];
        if (column >= row->count || grid_cell_look(&row->cells[column]) < LOOKS_LIKE_NAME ||
            has_same_cells(search->rows[0], row))
            continue;
        if (!is_such(grid_cell_text(&row->cells[column])))
            return false;
        count++;
    }
    return count >= fewest && !is_such(grid_cell_text(&search->rows[0]->cells[column]));
}

/* Whether anything tells a first row of text from the rows of text under it. */
static bool first_row_stands_out(const HeaderSearch *search)
{
    const GridRow *row = search->rows[0];
    for (size_t i = 0; i < row->count; i++) {
        const GridCell *cell = &row->cells[i];
        if (grid_cell_look(cell) != LOOKS_LIKE_NAME)
            continue;
        bool starts_small = g_ascii_islower(*grid_cell_text(cell).data);
        if (grid_cell_is_usual_name(cell) || only_first_is_not(search, i, is_code, FEWEST_CODES) ||
            (starts_small && only_first_is_not(search, i, has_capital, 1)))
            return true;
    }
    return false;
}

static bool is_comment(const GridRow *row)
{
    return row->count > 0 && grid_text_is_comment(value_span(row->cells[0].value));
}

/* Whether the row cannot be a record of a table that is `width` columns wide. */
static bool is_title(const HeaderSearch *search, const GridRow *row, size_t width)
{
    if (is_comment(row) || (!search->rows_may_be_short && row->count < width))
        return true;
    size_t filled = grid_row_filled(row);
    return filled == 0 || (width > 1 && filled == 1 && !find_value(row));
}

static int compare_sizes(const void *a, const void *b)
{
    return (*(const size_t *)a > *(const size_t *)b) - (*(const size_t *)a < *(const size_t *)b);
}

/* The median of the later rows, since titles may be many. */
static size_t usual_width(const HeaderSearch *search)
{
    g_autofree size_t *widths = g_new(size_t, search->count);
    size_t count = 0;
    for (size_t i = search->count / 2; i < search->count; i++) {
        if (!is_comment(search->rows[i]))
            widths[count++] = grid_row_reach(search->rows[i]);
    }
    qsort(widths, count, sizeof *widths, compare_sizes);
    return count > 0 ? widths[count / 2] : 0;
}

static bool fail_at(const GridRow *row, Fault **fault)
{
    if (fault)
        (*fault)->line = row->line;
    return false;
}

static bool fail_as_record(const GridRow *row, const char *reason, Fault **fault)
{
    fault_set(fault, FAULT_BAD_INPUT, "the row may be a record and not the header, since %s",
              reason);
    fault_hint(fault,
               "if there is no header, name the fields with columns; if this is the header, set "
               "header_line=%" PRId64,
               row->line);
    return fail_at(row, fault);
}

static bool fail_for_cell(const GridRow *row, const GridCell *cell, const char *how, Fault **fault)
{
    g_autofree char *reason = g_strdup_printf("%s %s", excerpt(grid_cell_text(cell)).text, how);
    return fail_as_record(row, reason, fault);
}

/* What else it may take to read the input with `upper` as its header. */
static const char *further_advice(const GridRow *upper, const GridRow *lower)
{
    if (is_comment(upper))
        return "";
    if (upper->count == 1)
        return " and delimiter=tab for one column";
    return lower->line == upper->line + 1 ? " (and skip=1 if the next row only holds units)" : "";
}

static bool fail_between(const GridRow *upper, const GridRow *lower, Fault **fault)
{
    fault_set(fault, FAULT_BAD_INPUT, "either this row or line %" PRId64 " may be the header",
              lower->line);
    fault_hint(fault,
               "set header_line=%" PRId64 "%s, or header_line=%" PRId64
               "; if neither is, name the fields with columns and set header_line=%" PRId64,
               upper->line, further_advice(upper, lower), lower->line,
               MAX(lower->line - 1, upper->line));
    return fail_at(upper, fault);
}

/* How many expected fields the row names; 0 if they are few, or it also holds a record's values. */
static size_t count_as_header(const GridRow *row, GHashTable *expected_fields)
{
    size_t named = grid_row_count_expected(row, expected_fields);
    if (!grid_row_names_enough(row, named))
        return 0;
    for (size_t i = 0; named < row->count && i < row->count; i++) {
        CellLook look = grid_cell_look(&row->cells[i]);
        if ((look == LOOKS_LIKE_NUMBER || look == LOOKS_LIKE_OTHER) &&
            grid_row_count_expected(&(GridRow){ &row->cells[i], 1 }, expected_fields) == 0)
            return 0;
    }
    return named;
}

/* The first row that names two expected fields, or else one; search->count if none does. */
static size_t find_by_names(const HeaderSearch *search)
{
    size_t best = search->count;
    size_t most = 0;
    for (size_t i = 0; i < search->count && most < 2; i++) {
        size_t named = count_as_header(search->rows[i], search->input->expected_fields);
        if (named > most) {
            best = i;
            most = named;
        }
    }
    return best;
}

static bool check_titles_above(const HeaderSearch *search, size_t index, Fault **fault)
{
    const GridRow *header = search->rows[index];
    for (size_t i = 0; i < index; i++) {
        if (is_title(search, search->rows[i], grid_row_reach(header)))
            continue;
        fault_set(fault, FAULT_BAD_INPUT,
                  "the row may be a record, but it is above the header in line %" PRId64,
                  header->line);
        fault_hint(fault,
                   "move records below the header, or set header_line=%" PRId64
                   " to pass over all that is above it; if this row is the header, set "
                   "header_line=%" PRId64,
                   header->line, search->rows[i]->line);
        return fail_at(search->rows[i], fault);
    }
    return true;
}

/* For a first row with nothing above it, which is the header unless something speaks against it. */
static bool check_first_row(const HeaderSearch *search, Fault **fault)
{
    const GridRow *row = search->rows[0];
    const Input *input = search->input;
    const GridCell *value = find_value(row);
    if (value)
        return heads_periods(search, 0) || fail_for_cell(row, value, "is no name", fault);
    if (count_expected(search, 0) > 0)
        return true;
    bool must_name_field = !input->takes_any_field && input->expected_fields &&
                           g_hash_table_size(input->expected_fields) > 0;
    bool is_evident = heads_values(search, 0);
    if (must_name_field && !is_evident)
        return fail_as_record(row, "it names no known column", fault);
    /* Each piece of a stream has other rows, so those are asked only where nothing else tells. */
    if (input->options->stream && (is_evident || !input->takes_any_field))
        return true;

    const GridCell *recurring = is_evident ? NULL : find_like_records(search);
    if (recurring)
        return fail_for_cell(row, recurring, "is like the cells under it", fault);
    if (search->count > 2 && !has_same_cells(row, search->rows[1]) && is_evident_header(search, 1))
        return fail_between(row, search->rows[1], fault);
    if (input->takes_any_field && !is_evident && !first_row_stands_out(search))
        return fail_as_record(row, "nothing tells it from one", fault);
    return true;
}

/* A header may be written as a comment, or lack a name for the labels of the rows. */
static bool is_header_in_disguise(const HeaderSearch *search, size_t width)
{
    const GridRow *row = search->rows[0];
    const GridRow *next = search->rows[1];
    if (is_comment(row))
        return next->count == row->count && find_value(next);
    if (row->count < width)
        return grid_row_filled(row) > 1 && find_value(next);
    return width == 2 && grid_row_reach(row) == 2;
}

/* Under short_rows=pad, short rows at the top are no titles, but neither can they name the rest. */
static bool check_no_wider_header(const HeaderSearch *search, size_t width, Fault **fault)
{
    size_t index = 0;
    while (index < search->count && search->rows[index]->count < width)
        index++;
    if (index == 0 || index == search->count || !is_evident_header(search, index))
        return true;
    return check_titles_above(search, index, fault);
}

static bool find_by_shape(const HeaderSearch *search, size_t *index, Fault **fault)
{
    size_t width = usual_width(search);
    size_t first = 0;
    while (first < search->count && is_title(search, search->rows[first], width))
        first++;
    if (first > 0 && first < search->count && is_evident_header(search, first)) {
        *index = first;
        return true;
    }
    if (search->input->options->short_rows == SHORT_ROWS_PAD &&
        !check_no_wider_header(search, width, fault))
        return false;
    if (first == 0 || search->count == 1 || is_header_in_disguise(search, width) ||
        (count_expected(search, 0) > 0 && !is_comment(search->rows[0])))
        return check_first_row(search, fault);
    return fail_between(search->rows[0], search->rows[first < search->count ? first : 1], fault);
}

bool header_search(RowQueue *queue, const Input *input, size_t *index, Fault **fault)
{
    *index = 0;
    if (count_as_header(row_queue_peek(queue, 0), input->expected_fields) >= 2)
        return true;

    HeaderSearch search = { .input = input };
    search.rows_may_be_short =
        queue->source.is_sparse || input->options->short_rows == SHORT_ROWS_PAD;
    search.count = row_queue_sample(queue);
    search.rows = (const GridRow *const *)queue->ahead->pdata;
    size_t named = find_by_names(&search);
    if (named == search.count)
        return find_by_shape(&search, index, fault);
    *index = named;
    return check_titles_above(&search, named, fault);
}
