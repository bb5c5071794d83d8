#include "src/service/operation/row_printer.h"

#include "src/core/json.h"
#include "src/record/csv/formula.h"
#include "src/record/null_marks.h"
#include "src/record/xlsx/writer.h"
#include "src/service/operation/table_json.h"

typedef struct {
    char *name;
    GString *key; /* the name as it starts a JSON member */
    Type type;    /* only the kinds, which is all that rendering asks of it */
    Type element;
} PrintedColumn;

struct RowPrinter {
    RowFormat format;
    const char *null_marks; /* or NULL */
    Span null;
    Span null_among_nulls; /* in a row that has nothing else */
    BinaryFormat binary_format;
    Formulas formulas;
    XlsxWriter *workbook; /* or NULL */
    GString *scratch;
    guint count;
    PrintedColumn fields[];
};

RowPrinter *row_printer_new(const Column *columns, guint count, RowFormat format,
                            const WriteOptions *options)
{
    const char *marks = options->input.null;
    RowPrinter *printer = g_malloc0(sizeof *printer + count * sizeof *printer->fields);
    *printer = (RowPrinter){
        .format = format,
        .null_marks = marks,
        .null = null_marks_first(marks ? marks : ""),
        .null_among_nulls = null_marks_first(marks ? marks : CSV_NULL_IN_ROW_OF_NULLS),
        .binary_format = options->values.binary_format,
        .formulas = options->input.formulas,
        .scratch = g_string_new(NULL),
        .count = count,
    };
    g_autofree char **names = distinct_column_names(columns, count);

    for (guint i = 0; i < count; i++) {
        PrintedColumn *field = &printer->fields[i];
        const Type *type = &columns[i].type;
        field->name = names[i];
        field->key = g_string_new(i > 0 ? "," : "");
        json_append_string(field->key, span_of(field->name));
        g_string_append_c(field->key, ':');
        field->element.kind = type->element ? type->element->kind : TYPE_OTHER;
        field->type = (Type){ type->kind, .element = type->element ? &field->element : NULL };
    }
    return printer;
}

void row_printer_free(RowPrinter *printer)
{
    for (guint i = 0; i < printer->count; i++) {
        g_free(printer->fields[i].name);
        g_string_free(printer->fields[i].key, true);
    }
    g_clear_pointer(&printer->workbook, xlsx_writer_free);
    g_string_free(printer->scratch, true);
    g_free(printer);
}

static bool would_read_as_null(const RowPrinter *printer, Span text)
{
    return printer->null_marks ? null_marks_include(printer->null_marks, text)
                               : span_equal(text, printer->null_among_nulls);
}

/* Unquoted, a byte order mark or any delimiter that a reader may detect would be misread. */
static bool needs_quotes(const RowPrinter *printer, Span cell)
{
    if (cell.size == 0 || would_read_as_null(printer, cell) || cell.data[0] == ' ' ||
        cell.data[0] == '\xEF' || cell.data[cell.size - 1] == ' ')
        return true;
    for (size_t i = 0; i < cell.size; i++) {
        char byte = cell.data[i];
        if ((guchar)byte < ' ' || byte == '"' || byte == ',' || byte == ';' || byte == '|')
            return true;
    }
    return false;
}

static void append_csv_cell(const RowPrinter *printer, Span cell, GString *text)
{
    bool is_escaped = printer->formulas == FORMULAS_ESCAPE && formula_needs_escape(cell);
    if (!is_escaped && !needs_quotes(printer, cell)) {
        g_string_append_len(text, cell.data, (gssize)cell.size);
        return;
    }
    g_string_append_c(text, '"');
    if (is_escaped)
        g_string_append_c(text, FORMULA_ESCAPE);
    for (size_t i = 0; i < cell.size; i++) {
        if (cell.data[i] == '"')
            g_string_append_c(text, '"');
        g_string_append_c(text, cell.data[i]);
    }
    g_string_append_c(text, '"');
}

static void print_csv_header(const RowPrinter *printer, GString *text)
{
    for (guint i = 0; i < printer->count; i++) {
        append_csv_cell(printer, span_of(printer->fields[i].name), text);
        g_string_append_c(text, i + 1 < printer->count ? ',' : '\n');
    }
}

static bool is_all_null(const RowPrinter *printer, const Cell *cells)
{
    for (guint i = 0; i < printer->count; i++) {
        if (cells[i].data)
            return false;
    }
    return true;
}

/* The text lasts until the next call. */
static Span render_cell(RowPrinter *printer, guint column, Cell cell)
{
    GString *text = g_string_truncate(printer->scratch, 0);
    render_text(text, &printer->fields[column].type, cell, printer->binary_format);
    return (Span){ text->str, text->len };
}

static void print_csv(RowPrinter *printer, const Cell *cells, GString *text)
{
    Span null = is_all_null(printer, cells) ? printer->null_among_nulls : printer->null;

    for (guint i = 0; i < printer->count; i++) {
        if (i > 0)
            g_string_append_c(text, ',');
        if (!cells[i].data) {
            g_string_append_len(text, null.data, (gssize)null.size);
            continue;
        }
        append_csv_cell(printer, render_cell(printer, i, cells[i]), text);
    }
}

static void print_json(const RowPrinter *printer, const Cell *cells, GString *text)
{
    g_string_append_c(text, '{');
    for (guint i = 0; i < printer->count; i++) {
        const PrintedColumn *field = &printer->fields[i];
        g_string_append_len(text, field->key->str, (gssize)field->key->len);
        render_json(text, &field->type, cells[i], printer->binary_format);
    }
    g_string_append_c(text, '}');
}

static guint width_in_sheet(TypeKind kind)
{
    switch (kind) {
    case TYPE_BOOLEAN:
    case TYPE_DATE:
    case TYPE_TIME:
        return sizeof "23:59:59.999" - 1;
    case TYPE_INTEGER:
    case TYPE_DECIMAL:
    case TYPE_FLOAT:
        return sizeof "-1234567890123.45" - 1;
    default:
        return sizeof "2026-12-31 23:59:59.999 UTC" - 1;
    }
}

static bool start_workbook(RowPrinter *printer, Fault **fault)
{
    g_autofree XlsxColumn *columns = g_new(XlsxColumn, printer->count);
    for (guint i = 0; i < printer->count; i++) {
        const PrintedColumn *field = &printer->fields[i];
        columns[i] = (XlsxColumn){ field->name, width_in_sheet(field->type.kind) };
    }
    printer->workbook = xlsx_writer_new(columns, printer->count, fault);
    return printer->workbook;
}

static XlsxKind kind_in_sheet(const RowPrinter *printer, TypeKind kind, Span text)
{
    if (would_read_as_null(printer, text))
        return XLSX_QUOTED_TEXT;
    switch (kind) {
    case TYPE_BOOLEAN:
        return XLSX_BOOLEAN;
    case TYPE_INTEGER:
    case TYPE_DECIMAL:
        return XLSX_DECIMAL;
    case TYPE_FLOAT:
        return XLSX_FLOAT;
    case TYPE_DATE:
    case TYPE_TIME:
    case TYPE_TIMESTAMP:
    case TYPE_INSTANT:
        return XLSX_TIME;
    default:
        return XLSX_TEXT;
    }
}

static bool print_sheet_row(RowPrinter *printer, const Cell *cells, GString *output, Fault **fault)
{
    Span null = is_all_null(printer, cells) ? printer->null_among_nulls : span_of("");
    XlsxKind kind_of_null = null.size > 0 ? XLSX_TEXT : XLSX_EMPTY;

    for (guint i = 0; i < printer->count; i++) {
        Span text = cells[i].data ? render_cell(printer, i, cells[i]) : null;
        XlsxKind kind = cells[i].data ? kind_in_sheet(printer, cells[i].kind, text) : kind_of_null;
        if (!xlsx_writer_add_cell(printer->workbook, kind, text, fault))
            return false;
    }
    xlsx_writer_end_row(printer->workbook, output);
    return true;
}

bool row_printer_start(RowPrinter *printer, GString *output, Fault **fault)
{
    if (printer->format == ROWS_CSV)
        print_csv_header(printer, output);
    return printer->format != ROWS_XLSX || start_workbook(printer, fault);
}

bool row_printer_add_row(RowPrinter *printer, const Cell *cells, GString *output, Fault **fault)
{
    if (printer->workbook)
        return print_sheet_row(printer, cells, output, fault);
    if (printer->format == ROWS_CSV)
        print_csv(printer, cells, output);
    else
        print_json(printer, cells, output);
    g_string_append_c(output, '\n');
    return true;
}

bool row_printer_finish(RowPrinter *printer, GString *output, Fault **fault)
{
    return !printer->workbook || xlsx_writer_finish(printer->workbook, output, fault);
}
