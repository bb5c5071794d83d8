#include "src/service/operation/row_printer.h"

#include "src/core/json.h"
#include "src/service/operation/table_json.h"

typedef struct {
    char *name;
    GString *key; /* the name as it starts a JSON member */
    Type type;    /* only the kinds, which is all that rendering asks of it */
    Type element;
} PrintedColumn;

struct RowPrinter {
    bool csv;
    const char *null;
    const char *null_among_nulls; /* in a row that has nothing else */
    BinaryFormat binary_format;
    GString *scratch;
    guint count;
    PrintedColumn fields[];
};

RowPrinter *row_printer_new(const Column *columns, guint count, bool csv, const char *null,
                            BinaryFormat binary_format)
{
    RowPrinter *printer = g_malloc0(sizeof *printer + count * sizeof *printer->fields);
    *printer =
        (RowPrinter){ csv,           null ? null : "",   null ? null : CSV_NULL_IN_ROW_OF_NULLS,
                      binary_format, g_string_new(NULL), count };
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
    g_string_free(printer->scratch, true);
    g_free(printer);
}

static const char *mismatched_kind(TypeKind column, TypeKind cell)
{
    bool is_temporal = column == TYPE_DATE || column == TYPE_TIME || column == TYPE_TIMESTAMP ||
                       column == TYPE_INSTANT;

    if ((cell == TYPE_BINARY) != (column == TYPE_BINARY))
        return cell == TYPE_BINARY ? "bytes" : "something other than bytes";
    if (column == TYPE_JSON && cell == TYPE_TEXT)
        return "text that is not JSON";
    return is_temporal && (cell == TYPE_INTEGER || cell == TYPE_FLOAT) ? "a number" : NULL;
}

bool row_printer_check(const RowPrinter *printer, const Cell *cells, Fault **fault)
{
    for (guint i = 0; i < printer->count; i++) {
        const PrintedColumn *field = &printer->fields[i];
        const char *stray = cells[i].data ? mismatched_kind(field->type.kind, cells[i].kind) : NULL;
        if (stray) {
            fault_set(fault, FAULT_BAD_VALUE, "it holds %s, which its type does not provide for",
                      stray);
            (*fault)->column = g_strdup(field->name);
            return fault_hint(fault, "a query can convert it, as with hex() or datetime()");
        }
    }
    return true;
}

/* Unquoted, a byte order mark or any delimiter that a reader may detect would be misread. */
static bool needs_quotes(const RowPrinter *printer, Span cell)
{
    if (cell.size == 0 || span_equal(cell, span_of(printer->null_among_nulls)) ||
        cell.data[0] == ' ' || cell.data[0] == '\xEF' || cell.data[cell.size - 1] == ' ')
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
    if (!needs_quotes(printer, cell)) {
        g_string_append_len(text, cell.data, (gssize)cell.size);
        return;
    }
    g_string_append_c(text, '"');
    for (size_t i = 0; i < cell.size; i++) {
        if (cell.data[i] == '"')
            g_string_append_c(text, '"');
        g_string_append_c(text, cell.data[i]);
    }
    g_string_append_c(text, '"');
}

void row_printer_header(const RowPrinter *printer, GString *text)
{
    for (guint i = 0; printer->csv && i < printer->count; i++) {
        append_csv_cell(printer, span_of(printer->fields[i].name), text);
        g_string_append_c(text, i + 1 < printer->count ? ',' : '\n');
    }
}

static const char *null_in_row(const RowPrinter *printer, const Cell *cells)
{
    for (guint i = 0; i < printer->count; i++) {
        if (cells[i].data)
            return printer->null;
    }
    return printer->null_among_nulls;
}

static void print_csv(RowPrinter *printer, const Cell *cells, GString *text)
{
    const char *null = null_in_row(printer, cells);

    for (guint i = 0; i < printer->count; i++) {
        if (i > 0)
            g_string_append_c(text, ',');
        if (!cells[i].data) {
            g_string_append(text, null);
            continue;
        }
        GString *value = g_string_truncate(printer->scratch, 0);
        render_text(value, &printer->fields[i].type, cells[i], printer->binary_format);
        append_csv_cell(printer, (Span){ value->str, value->len }, text);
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

void row_printer_row(RowPrinter *printer, const Cell *cells, GString *text)
{
    if (printer->csv)
        print_csv(printer, cells, text);
    else
        print_json(printer, cells, text);
    g_string_append_c(text, '\n');
}
