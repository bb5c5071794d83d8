/* Each row under the header is a record. */
#include "src/record/csv/layout.h"

typedef struct {
    ReaderContext *context;
    CsvLayout layout; /* without a delimiter until it has been read */
    CsvRow row;
} CsvReader;

static void *csv_open(ReaderContext *context)
{
    CsvReader *csv = g_new0(CsvReader, 1);
    csv->context = context;
    csv->layout.arena = arena_new();
    return csv;
}

static void csv_close(void *state)
{
    CsvReader *csv = state;
    arena_free(csv->layout.arena);
    csv_row_clear(&csv->row);
    g_free(csv);
}

static bool check_cells(const CsvReader *csv, Fault **fault)
{
    const CsvRow *row = &csv->row;
    if (row->state == CSV_ROW_STRAY_QUOTE) {
        fault_set(fault, FAULT_BAD_INPUT, "cell %zu has text after its closing quote", row->count);
        return fault_hint(fault, "write a quote inside a quoted cell twice");
    }
    if (row->count >= csv->layout.min_cells && row->count <= csv->layout.count)
        return true;
    fault_set(fault, FAULT_BAD_INPUT, "the row has %zu cell%s, but there are names for %zu",
              row->count, row->count == 1 ? "" : "s", csv->layout.count);
    return fault_hint(fault,
                      "quote cells that hold %s; if the header was misjudged, set "
                      "delimiter or header_line",
                      excerpt((Span){ &csv->layout.delimiter, 1 }).text);
}

static bool is_row_of_nulls(const CsvRow *row, const char *row_text)
{
    for (size_t i = 0; i < row->count; i++) {
        const CsvCell *cell = &row->cells[i];
        if (cell->quoted || !span_equal((Span){ row_text + cell->start, cell->size },
                                        span_of(CSV_NULL_IN_ROW_OF_NULLS)))
            return false;
    }
    return true;
}

static void add_fields(const CsvReader *csv, RecordBuilder *builder, const char *row_text)
{
    const InputOptions *options = csv->context->input.options;
    bool all_null = !options->null && is_row_of_nulls(&csv->row, row_text);

    for (size_t i = 0; i < csv->row.count; i++) {
        const CsvCell *cell = &csv->row.cells[i];
        Span name = csv->layout.names[i];
        Span text = csv_cell_text(cell, row_text, builder->arena);
        while (csv->layout.padded && !cell->quoted && text.size > 0 && *text.data == ' ')
            text = (Span){ text.data + 1, text.size - 1 };
        if (text.size == 0 && name.size == 0)
            continue;
        /* A cell of an unnamed column is named, so that it is reported as unmatched, not lost. */
        if (name.size == 0)
            name = arena_printf(builder->arena, "column_%zu", i + 1);
        if (all_null)
            builder_add(builder, name, text, VALUE_NULL);
        else if (cell->quoted)
            builder_add(builder, name, text, VALUE_UNTYPED);
        else
            builder_add_unquoted(builder, name, text, options);
    }
}

/* Spreadsheets save an empty row as a line of delimiters. */
static bool is_blank(const CsvReader *csv, const char *row_text)
{
    const char padding[] = { csv->layout.delimiter, ' ', '\t', '\0' };
    if (*row_text != *padding && (guchar)*row_text > ' ')
        return false;
    return strspn(row_text, padding) >= csv->row.size;
}

/* Fails if the only line was taken for a header but may be a record, which would be lost. */
static ParseResult end_of_input(const CsvReader *csv, Fault **fault)
{
    if (csv->context->builder.record.number > 0 || !csv->layout.may_be_record)
        return PARSE_END;
    fault_set(fault, FAULT_BAD_INPUT, DOUBTFUL_HEADER);
    fault_hint(fault, DOUBTFUL_HEADER_HINT);
    return PARSE_FAILED;
}

static ParseResult csv_next(void *state, Fault **fault)
{
    CsvReader *csv = state;
    InputWindow *window = csv->context->window;
    RecordBuilder *builder = &csv->context->builder;
    if (!csv->layout.delimiter && !csv_layout_read(&csv->layout, csv->context, fault))
        return PARSE_FAILED;
    csv->row.max_cells = csv->layout.count;

    for (;; window_consume(window, csv->row.next)) {
        if (!csv_read_row(window, &csv->row, csv->layout.delimiter, fault))
            return PARSE_FAILED;
        if (csv->row.next == 0)
            return end_of_input(csv, fault);
        if (!is_blank(csv, window_bytes(window).data))
            break;
    }
    Span text = { window_bytes(window).data, csv->row.size };
    text = builder_begin(builder, text, window_line(window, 0));
    window_consume(window, csv->row.next);
    if (check_cells(csv, &builder->fault))
        add_fields(csv, builder, text.data);
    return PARSE_RECORD;
}

const Format csv_format = {
    .name = "csv",
    .content_types = NAMES("text/csv", "application/csv", "text/tab-separated-values"),
    .extensions = NAMES("csv", "tsv", "tab", "psv"),
    .has_header = true,
    .check = csv_layout_check,
    .open = csv_open,
    .next = csv_next,
    .close = csv_close,
};
