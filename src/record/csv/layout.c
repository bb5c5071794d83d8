#include "src/record/csv/layout.h"

#include <inttypes.h>

#include "src/core/option.h"

enum {
    LINES_SEARCHED = 30,
    BYTES_SEARCHED = 32 * 1024,
    CELLS_SEARCHED = 4096,
};

static const char usual_delimiters[] = ",;\t|";

/* A line that may be the header, and how to split it. */
typedef struct {
    size_t offset;
    char delimiter;
    size_t score;
} HeaderCandidate;

typedef struct {
    const Input *input;
    Span text;
    const char *delimiters;
    size_t columns; /* the number of names in the columns option */
    CsvRow row;
} HeaderSearch;

typedef size_t HeaderScore(HeaderSearch *search, const char *row_text);

/* NUL if the option is not a valid delimiter. */
static char parse_delimiter(const char *option)
{
    if (g_ascii_strcasecmp(option, "tab") == 0 || g_str_equal(option, "\\t"))
        return '\t';
    bool fit = strlen(option) == 1 && (guchar)*option < 0x80 && !strchr("\"\r\n", *option);
    return fit ? *option : '\0';
}

bool csv_layout_check(const InputOptions *options, Fault **fault)
{
    if (options->delimiter && !parse_delimiter(options->delimiter)) {
        fault_set(fault, FAULT_BAD_REQUEST, "%s cannot be the delimiter",
                  QUOTED(options->delimiter));
        return fault_hint(fault, "give one ASCII character other than a quote, or the word tab");
    }
    if (options->columns && !g_utf8_validate(options->columns, -1, NULL))
        return fault_set(fault, FAULT_BAD_REQUEST, "columns is not valid UTF-8");
    return true;
}

bool csv_read_row(InputWindow *window, CsvRow *row, char delimiter, Fault **fault)
{
    for (;;) {
        Span unread = window_bytes(window);
        csv_row_split(row, unread, delimiter);
        bool ends_in_newline = row->next > row->size && unread.data[row->next - 1] == '\n';
        if (row->next < unread.size || ends_in_newline || window_is_complete(window))
            break;
        if (!window_grow(window, fault))
            return false;
    }
    if (row->state != CSV_ROW_OPEN_QUOTE)
        return window_check_size(window, row->size, fault);
    fault_set(fault, FAULT_BAD_INPUT, "the quote that opens cell %zu is never closed", row->count);
    fault_hint(fault, "write a quote inside a quoted cell twice");
    return window_locate_fault(window, 0, fault);
}

/* The size of the text's first line, with its end. */
static size_t line_size(Span text)
{
    size_t size = 0;
    while (size < text.size && text.data[size] != '\n' && text.data[size] != '\r')
        size++;
    size += text.data[size] == '\r';
    return size + (text.data[size] == '\n');
}

static size_t count_expected(HeaderSearch *search, const char *row_text)
{
    g_autoptr(GHashTable) found = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (size_t i = 0; i < MIN(search->row.count, CELLS_SEARCHED); i++) {
        const CsvCell *cell = &search->row.cells[i];
        g_autofree char *name = g_strndup(row_text + cell->start, cell->size);
        g_autofree char *folded = field_name_fold(name);
        if (g_hash_table_contains(search->input->expected_fields, folded))
            g_hash_table_add(found, g_steal_pointer(&folded));
    }
    return g_hash_table_size(found);
}

/* Scores 0 for a title line, which has one cell whatever the delimiter. */
static size_t count_if_several(HeaderSearch *search, const char *row_text)
{
    size_t filled = csv_row_filled(&search->row, row_text);
    return filled > 1 ? filled : 0;
}

static size_t count_filled(HeaderSearch *search, const char *row_text)
{
    return csv_row_filled(&search->row, row_text);
}

static size_t count_if_columns_fit(HeaderSearch *search, const char *row_text)
{
    return search->row.count == search->columns ? count_filled(search, row_text) : 0;
}

/* The first line with the highest score among `lines`. A score of `enough` ends the search. */
static HeaderCandidate find_best(HeaderSearch *search, HeaderScore *score, int lines, size_t enough)
{
    HeaderCandidate best = { .delimiter = search->delimiters[0] };
    for (Span rest = search->text; lines-- > 0 && rest.size > 0 && best.score < enough;) {
        for (const char *delimiter = search->delimiters; *delimiter; delimiter++) {
            csv_row_split(&search->row, rest, *delimiter);
            size_t points = search->row.state == CSV_ROW_WHOLE ? score(search, rest.data) : 0;
            if (points > best.score)
                best = (HeaderCandidate){ (size_t)(rest.data - search->text.data), *delimiter,
                                          points };
        }
        size_t size = line_size(rest);
        rest = (Span){ rest.data + size, rest.size - size };
    }
    return best;
}

/*
 * Without names to go by, the header is the first line with several cells, if the next row has as
 * many. Otherwise this is a single column whose values happen to hold a delimiter.
 */
static HeaderCandidate find_by_shape(HeaderSearch *search, int lines)
{
    HeaderCandidate first = find_best(search, count_filled, lines, 1);
    HeaderCandidate wide = find_best(search, count_if_several, lines, 1);
    if (wide.score == 0 || wide.offset == first.offset)
        return wide.score > 0 ? wide : first;

    Span rest = { search->text.data + wide.offset, search->text.size - wide.offset };
    csv_row_split(&search->row, rest, wide.delimiter);
    size_t count = search->row.count;
    rest = (Span){ rest.data + search->row.next, rest.size - search->row.next };
    csv_row_split(&search->row, rest, wide.delimiter);
    return search->row.count == count ? wide : first;
}

static HeaderCandidate find_header(HeaderSearch *search)
{
    GHashTable *expected = search->input->expected_fields;
    int lines = search->input->options->header_line > 0 ? 1 : LINES_SEARCHED;
    HeaderCandidate best = { 0 };
    if (search->columns > 0) {
        best = find_best(search, count_if_columns_fit, lines, 1);
        best.offset = 0;
        return best;
    }
    if (expected)
        best = find_best(search, count_expected, lines, g_hash_table_size(expected) / 2 + 1);
    if (best.score > 0 && best.offset == 0)
        return best;

    /* A weak match below an equally full row is data that happens to equal a column's name. */
    HeaderCandidate shaped = find_by_shape(search, lines);
    Span rest = { search->text.data + best.offset, search->text.size - best.offset };
    csv_row_split(&search->row, rest, best.delimiter);
    bool is_weak = best.score * 2 <= search->row.count && shaped.score == search->row.count &&
                   shaped.offset < best.offset;
    return best.score == 0 || is_weak ? shaped : best;
}

static Span trim(Span text)
{
    while (text.size > 0 && g_ascii_isspace(text.data[0]))
        text = (Span){ text.data + 1, text.size - 1 };
    while (text.size > 0 && g_ascii_isspace(text.data[text.size - 1]))
        text.size--;
    return text;
}

static bool set_names(CsvLayout *layout, const CsvRow *row, const char *row_text, Fault **fault)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    layout->count = row->count;
    layout->names = arena_alloc(layout->arena, row->count * sizeof(Span));
    for (size_t i = 0; i < row->count; i++) {
        Span name = trim(csv_cell_text(&row->cells[i], row_text, layout->arena));
        layout->names[i] = name = arena_copy(layout->arena, name);
        if (name.size == 0)
            continue;
        layout->min_cells = i + 1;
        if (!g_hash_table_add(seen, (char *)name.data)) {
            fault_set(fault, FAULT_BAD_INPUT, "two columns are named %s", excerpt(name).text);
            return fault_hint(fault,
                              "name them with columns, and pass the header with header_line");
        }
    }
    return true;
}

/* Whether a file that was said to have no header starts with these very names. */
static bool repeats_names(const CsvLayout *layout, const CsvRow *row, const char *row_text)
{
    bool same = row->count == layout->count;
    for (size_t i = 0; same && i < row->count; i++)
        same = span_equal(layout->names[i],
                          trim(csv_cell_text(&row->cells[i], row_text, layout->arena)));
    return same;
}

static bool is_padded(const CsvRow *row, const char *row_text)
{
    for (size_t i = 1; i < row->count; i++) {
        const CsvCell *cell = &row->cells[i];
        if ((row_text + cell->start)[cell->quoted ? -2 : 0] != ' ')
            return false;
    }
    return row->count > 1;
}

/* Consumes one line. `first` keeps an excerpt of the first line that is not blank. */
static void skip_line(InputWindow *window, GString *first)
{
    Span unread = window_bytes(window);
    Span line = { unread.data, line_size(unread) };
    if (first->len == 0 && strspn(line.data, ",;| \t\r\n") < line.size)
        g_string_assign(first, excerpt(trim(line)).text);
    window_consume(window, line.size);
}

static bool skip_to_line(InputWindow *window, int64_t wanted, GString *first, Fault **fault)
{
    while (window_line(window, 0) < wanted) {
        size_t end;
        if (!window_find_line_end(window, 0, &end, fault))
            return false;
        if (window_bytes(window).size == 0)
            return fault_set(fault, FAULT_BAD_INPUT,
                             "header_line is %" PRId64 ", but the input ends before it", wanted);
        skip_line(window, first);
    }
    return true;
}

static bool take_header(CsvLayout *layout, ReaderContext *context, CsvRow *row, Fault **fault)
{
    const InputOptions *options = context->input.options;
    InputWindow *window = context->window;
    if (!csv_read_row(window, row, layout->delimiter, fault))
        return false;
    Span text = { window_bytes(window).data, row->size };
    if (!check_field_count(row->count, context->input.limits, fault))
        return window_locate_fault(window, 0, fault);
    if (options->columns && options->header_line == 0 && !repeats_names(layout, row, text.data))
        return true;
    if (text.size > MAX_NAMES_SIZE) {
        fault_set(fault, FAULT_TOO_LARGE, "the header is over %d bytes", MAX_NAMES_SIZE);
        fault_hint(fault,
                   "set format if this is not CSV, or header_line if this is not the header");
        return window_locate_fault(window, 0, fault);
    }
    if (!check_utf8(text, window_line(window, 0), fault))
        return false;
    if (row->state == CSV_ROW_STRAY_QUOTE) {
        fault_set(fault, FAULT_BAD_INPUT, "the header has text after a closing quote");
        fault_hint(fault, "set delimiter, or header_line if this is not the header");
        return window_locate_fault(window, 0, fault);
    }
    if (!options->columns && !set_names(layout, row, text.data, fault))
        return window_locate_fault(window, 0, fault);

    layout->padded = is_padded(row, text.data);

    g_autoptr(GString) prologue = g_string_new(NULL);
    for (int64_t line = 1; line < options->header_line; line++)
        g_string_append_c(prologue, '\n');
    g_string_append_len(prologue, text.data, (gssize)text.size);
    g_string_append_c(prologue, '\n');
    context->traits.prologue =
        arena_copy(layout->arena, (Span){ prologue->str, prologue->len }).data;
    window_consume(window, row->next);
    return true;
}

static bool header_may_be_record(const CsvLayout *layout, const ReaderContext *context)
{
    GHashTable *expected = context->input.expected_fields;
    const InputOptions *options = context->input.options;
    if (options->columns || options->header_line > 0 || layout->min_cells == 0 || !expected ||
        g_hash_table_size(expected) == 0)
        return false;
    for (size_t i = 0; i < layout->count; i++) {
        g_autofree char *name = field_name_fold(layout->names[i].data);
        if (g_hash_table_contains(expected, name))
            return false;
    }
    return true;
}

bool csv_layout_read(CsvLayout *layout, ReaderContext *context, Fault **fault)
{
    const InputOptions *options = context->input.options;
    InputWindow *window = context->window;
    g_auto(CsvRow) row = { .max_cells = SIZE_MAX };
    g_autoptr(GString) above = g_string_new(NULL);
    if (options->columns) {
        csv_row_split(&row, span_of(options->columns), ',');
        if (!set_names(layout, &row, options->columns, fault))
            return false;
    }
    if (!skip_to_line(window, options->header_line, above, fault))
        return false;
    window_fill(window, BYTES_SEARCHED, NULL);

    char given[] = { options->delimiter ? parse_delimiter(options->delimiter) : '\0', '\0' };
    HeaderSearch search = { &context->input,
                            window_bytes(window),
                            *given ? given : usual_delimiters,
                            layout->count,
                            { .max_cells = CELLS_SEARCHED } };
    HeaderCandidate header = find_header(&search);
    csv_row_clear(&search.row);
    layout->delimiter = header.delimiter;
    context->traits.may_use_decimal_comma = header.delimiter == ';';

    while (window_bytes(window).data < search.text.data + header.offset)
        skip_line(window, above);
    if (above->len > 0 && options->header_line == 0) {
        Span notice = arena_printf(
            layout->arena, "the header is line %" PRId64 "; what is above it was passed over: %s",
            window_line(window, 0), above->str);
        context->traits.notice = notice.data;
    }
    if (context->input.limits->max_fields != NO_LIMIT)
        row.max_cells = (size_t)context->input.limits->max_fields;
    if (!take_header(layout, context, &row, fault))
        return false;
    layout->may_be_record = header_may_be_record(layout, context);
    if (layout->may_be_record && !context->traits.notice)
        context->traits.notice = DOUBTFUL_HEADER "; " DOUBTFUL_HEADER_HINT;
    return true;
}
