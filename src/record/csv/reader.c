/* Cuts delimited text into rows of cells, which the grid makes records of. */
#include <inttypes.h>

#include "src/core/option.h"
#include "src/record/csv/delimiter.h"
#include "src/record/csv/escapes.h"
#include "src/record/csv/tab_doubts.h"
#include "src/record/grid/grid.h"

#define SEPARATOR_PREFIX "sep="
#define QUOTES_HINT                                                                                \
    "write a quote inside a quoted cell twice; if quotes are plain text, set quote=none"

typedef struct {
    ReaderContext *context;
    CsvDialect dialect;
    TabDoubts doubts;
    char separator_line[sizeof SEPARATOR_PREFIX ";"]; /* empty if the input has none */
    GridReader *grid;                                 /* NULL until the dialect is known */
    CsvRow row;
    Arena *decoded; /* the row's cells that are not slices of its text */
    Fault *fault;   /* the row's */
    bool has_warned_of_formulas;
    GString *prologue; /* the grid's, with its formulas escaped; or NULL */
} CsvReader;

static bool csv_check(const InputOptions *options, Fault **fault)
{
    return csv_dialect_check(options, fault) && grid_check_options(options, fault);
}

static void *csv_open(ReaderContext *context)
{
    int64_t max_fields = context->input.limits->max_fields;
    CsvReader *csv = g_new0(CsvReader, 1);
    csv->context = context;
    /* No header has more cells than bytes. One more cell shows a delimiter at a row's end. */
    csv->row.max_cells = 1 + (max_fields == NO_LIMIT ? MAX_NAMES_SIZE : (size_t)max_fields);
    return csv;
}

static void csv_close(void *state)
{
    CsvReader *csv = state;
    grid_reader_free(csv->grid);
    csv_row_clear(&csv->row);
    g_clear_pointer(&csv->decoded, arena_free);
    fault_free(csv->fault);
    if (csv->prologue)
        g_string_free(csv->prologue, true);
    g_free(csv);
}

/* A CR is data in the format text, so lines that end in one would all be taken for a single row. */
static bool may_be_joined_lines(const CsvReader *csv)
{
    const CsvRow *row = &csv->row;
    if (!csv->dialect.has_escapes || row->next > row->size || csv->context->input.options->stream)
        return false;
    return memchr(window_bytes(csv->context->window).data, '\r', row->size);
}

static bool fail_for_joined_lines(InputWindow *window, Fault **fault)
{
    fault_set(fault, FAULT_BAD_INPUT, "the line has a CR and no LF, so it may be several rows");
    fault_hint(fault, "end each row with LF or CRLF");
    return window_locate_fault(window, 0, fault);
}

/* Splits the row at the window's start, growing the window until it holds all of it. */
static bool split_row(CsvReader *csv, Fault **fault)
{
    InputWindow *window = csv->context->window;
    CsvRow *row = &csv->row;
    for (;;) {
        Span unread = window_bytes(window);
        if (csv->dialect.has_escapes)
            escaped_row_split(row, unread, &csv->dialect);
        else
            csv_row_split(row, unread, &csv->dialect);
        bool ends_in_newline = row->next > row->size && unread.data[row->next - 1] == '\n';
        if (row->next < unread.size || ends_in_newline || window_is_complete(window))
            break;
        if (!window_grow(window, fault))
            return false;
    }
    if (may_be_joined_lines(csv))
        return fail_for_joined_lines(window, fault);
    if (row->state != CSV_ROW_OPEN_QUOTE)
        return window_check_size(window, row->size, fault);
    fault_set(fault, FAULT_BAD_INPUT, "the quote that opens cell %zu is never closed", row->count);
    fault_hint(fault, QUOTES_HINT);
    return window_locate_fault(window, 0, fault);
}

/* Where the delimiter is to blame, quote=none would store each whole line as one value. */
static void refuse_stray_quote(CsvReader *csv, Span text)
{
    fault_set(&csv->fault, FAULT_BAD_INPUT, "cell %zu has text after its closing quote",
              csv->row.count);
    char mark = csv_delimiter_between_quotes(&csv->dialect, text);
    if (mark)
        fault_hint(
            &csv->fault,
            "if the cells are separated by \"%c\", set delimiter='%c'; otherwise " QUOTES_HINT,
            mark, mark);
    else
        fault_hint(&csv->fault, QUOTES_HINT);
}

static void check_cells(CsvReader *csv, Span text)
{
    if (csv->row.state == CSV_ROW_STRAY_QUOTE)
        refuse_stray_quote(csv, text);
    else if (csv->doubts.of_quoting || csv->doubts.of_nulls)
        tab_doubts_check(csv->doubts, &csv->row, text, &csv->fault);
}

static void warn_of_formulas(CsvReader *csv)
{
    if (csv->has_warned_of_formulas)
        return;
    csv->has_warned_of_formulas = true;
    g_autofree char *text =
        g_strdup_printf("the apostrophe before a formula was taken off, first in "
                        "line %" PRId64 ", which formulas=raw would keep",
                        window_line(csv->context->window, 0));
    grid_reader_warn(csv->grid, text);
}

static void decode_cells(CsvReader *csv)
{
    if (!csv->decoded)
        csv->decoded = arena_new();
    arena_clear(csv->decoded);
    if (csv->dialect.has_escapes)
        escaped_row_decode(&csv->row, &csv->dialect, csv->decoded, &csv->fault);
    else if (csv_row_decode(&csv->row, &csv->dialect, csv->decoded))
        warn_of_formulas(csv);
}

static ParseResult read_row(void *state, GridRow *result, Fault **fault)
{
    CsvReader *csv = state;
    CsvRow *row = &csv->row;
    InputWindow *window = csv->context->window;
    if (!split_row(csv, fault))
        return PARSE_FAILED;
    if (row->next == 0)
        return PARSE_END;

    Span text = { window_bytes(window).data, row->size };
    fault_clear(&csv->fault);
    if (!csv->dialect.has_escapes)
        check_cells(csv, text);
    if (row->encoded)
        decode_cells(csv);
    size_t listed = csv_row_listed(row);
    *result = (GridRow){ row->cells, listed,    row->count - listed, window_line(window, 0),
                         text,       csv->fault };
    window_consume(window, row->next);
    return PARSE_RECORD;
}

/* Whether the header has a space after every delimiter. */
static bool is_padded(void *state, const GridRow *header)
{
    const CsvReader *csv = state;
    if (csv->dialect.has_escapes || header->count < 2)
        return false;
    g_auto(CsvRow) row = { .max_cells = header->count };
    csv_row_split(&row, header->source, &csv->dialect);
    for (size_t i = 1; i < csv_row_listed(&row); i++) {
        if (row.cells[i].value.data[row.cells[i].is_literal ? -2 : 0] != ' ')
            return false;
    }
    return true;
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

/* Excel takes a first line such as sep=; to give the delimiter. */
static void take_separator_line(CsvReader *csv)
{
    Span head = window_bytes(csv->context->window);
    size_t size = sizeof csv->separator_line - 1;
    if (!g_str_has_prefix(head.data, SEPARATOR_PREFIX) || strcspn(head.data, "\r\n") != size)
        return;
    char delimiter = head.data[size - 1];
    if (delimiter == csv->dialect.quote || (!g_ascii_ispunct(delimiter) && delimiter != '\t'))
        return;
    memcpy(csv->separator_line, head.data, size);
    if (!csv->dialect.delimiter)
        csv->dialect.delimiter = delimiter;
    window_consume(csv->context->window, line_size(head));
}

/* What is above a stated header need not be CSV, so it goes line by line. */
static bool skip_to_header_line(const CsvReader *csv, Fault **fault)
{
    InputWindow *window = csv->context->window;
    while (window_line(window, 0) < csv->context->input.options->header_line) {
        Span unread = window_bytes(window);
        size_t size = line_size(unread);
        if (size == unread.size && !window_is_complete(window)) {
            if (!window_grow(window, fault))
                return false;
        } else if (size == 0) {
            break;
        } else {
            window_consume(window, size);
        }
    }
    return true;
}

/* A failure to fill the window is left for the row that it cuts short. */
static bool start_reading(CsvReader *csv, Fault **fault)
{
    ReaderContext *context = csv->context;
    CsvDialect *dialect = &csv->dialect;
    *dialect = csv_dialect_of(context->input.options);
    window_fill(context->window, DELIMITER_SAMPLE_SIZE, NULL);
    if (!dialect->has_escapes)
        take_separator_line(csv);
    if (!skip_to_header_line(csv, fault))
        return false;
    window_fill(context->window, DELIMITER_SAMPLE_SIZE, NULL);

    Span head = window_bytes(context->window);
    if (!dialect->delimiter && !csv_find_delimiter(dialect, &context->input, head, fault))
        return window_locate_fault(context->window, 0, fault);
    if (dialect->has_escapes)
        escaped_dialect_complete(dialect, head);
    csv->doubts = tab_doubts_of(context->input.options, dialect, head);
    context->traits.null_marks = context->input.options->null;
    context->delimiter = dialect->delimiter;
    context->traits.may_use_decimal_comma = dialect->delimiter == ';';
    csv->grid = grid_reader_new(context,
                                (GridSource){
                                    .read_row = read_row,
                                    .state = csv,
                                    .delimiter = dialect->delimiter,
                                    .lacks_quotes = dialect->quote == CSV_NO_QUOTE,
                                    .is_padded = is_padded,
                                    .first_line = *csv->separator_line ? csv->separator_line : NULL,
                                });
    return true;
}

/* Rejects are likely to be opened in a spreadsheet. */
static void csv_append_resendable(const ReaderContext *context, const Record *record, GString *text)
{
    CsvDialect dialect = csv_dialect_of(context->input.options);
    dialect.delimiter = context->delimiter;
    csv_append_with_formulas_escaped(text, record->source, &dialect);
}

static void escape_prologue(CsvReader *csv)
{
    InputTraits *traits = &csv->context->traits;
    csv->prologue = g_string_new(NULL);
    csv_append_with_formulas_escaped(csv->prologue, span_of(traits->prologue), &csv->dialect);
    traits->prologue = csv->prologue->str;
}

static ParseResult csv_next(void *state, Fault **fault)
{
    CsvReader *csv = state;
    if (!csv->grid && !start_reading(csv, fault))
        return PARSE_FAILED;
    ParseResult result = grid_reader_next(csv->grid, fault);
    if (!csv->prologue && csv->context->traits.prologue)
        escape_prologue(csv);
    return result;
}

#define DELIMITED_FORMAT                                                                           \
    .has_header = true, .check = csv_check, .open = csv_open, .next = csv_next,                    \
    .append_resendable = csv_append_resendable, .close = csv_close

const Format csv_format = {
    .name = "csv",
    .content_types = NAMES("text/csv", "application/csv"),
    .extensions = NAMES("csv"),
    DELIMITED_FORMAT,
};

const Format tsv_format = {
    .name = "tsv",
    .content_types = NAMES("text/tab-separated-values"),
    .extensions = NAMES("tsv", "tab"),
    DELIMITED_FORMAT,
};

const Format psv_format = { .name = "psv", .extensions = NAMES("psv"), DELIMITED_FORMAT };

const Format text_format = { .name = "text", DELIMITED_FORMAT };
