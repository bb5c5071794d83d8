#include "src/cli/fan_out/merged_rows.h"

#include "src/record/json_records.h"
#include "src/service/operation/row_printer.h"

enum {
    BLOCK_SIZE = 64 * 1024
};

struct MergedRows {
    RowFormat format;
    const WriteOptions *options;
    RowReceiver output;
    GString *block;
    const char *database; /* whose rows are being added */

    /* NULL until the columns are known. */
    Table *result;
    RowPrinter *printer;
    Cell *cells;
};

MergedRows *merged_rows_new(RowFormat format, const WriteOptions *options, RowReceiver output)
{
    MergedRows *merged = g_new(MergedRows, 1);
    *merged = (MergedRows){ format, options, output, g_string_new(NULL) };
    return merged;
}

static void forget_columns(MergedRows *merged)
{
    g_clear_pointer(&merged->result, table_unref);
    g_clear_pointer(&merged->printer, row_printer_free);
    g_clear_pointer(&merged->cells, g_free);
}

void merged_rows_free(MergedRows *merged)
{
    forget_columns(merged);
    g_string_free(merged->block, true);
    g_free(merged);
}

static bool has_one_header(const MergedRows *merged)
{
    return merged->format == ROWS_CSV || merged->format == ROWS_XLSX;
}

bool merged_rows_need_header(const MergedRows *merged)
{
    return has_one_header(merged) && !merged->result;
}

static void begin_columns(MergedRows *merged)
{
    forget_columns(merged);
    merged->result = table_new();
    table_add_column(merged->result, "database")->type.kind = TYPE_TEXT;
}

static bool start_printing(MergedRows *merged, Fault **fault)
{
    guint count = merged->result->columns->len;

    merged->cells = g_new(Cell, count);
    merged->printer =
        row_printer_new(table_column(merged->result, 0), count, merged->format, merged->options);
    if (row_printer_start(merged->printer, merged->block, fault))
        return true;
    forget_columns(merged);
    return false;
}

bool merged_rows_set_header(MergedRows *merged, const TableDescription *result, Fault **fault)
{
    begin_columns(merged);
    for (size_t i = 0; i < result->column_count; i++) {
        const ColumnDescription *column = &result->columns[i];
        table_add_column(merged->result, column->name)->type.kind = column->type.kind;
    }
    return start_printing(merged, fault);
}

static bool fits_columns(const MergedRows *merged, const Shape *shape)
{
    bool fits = merged->result && merged->result->columns->len == shape->count + 1;

    for (guint i = 0; fits && i < shape->count; i++)
        fits = g_str_equal(table_column(merged->result, i + 1)->name, shape->names[i]);
    return fits;
}

static bool change_columns(MergedRows *merged, const Shape *shape, Fault **fault)
{
    if (has_one_header(merged)) {
        fault_set(fault, FAULT_BAD_REQUEST, "its columns are not those of the first database");
        return fault_hint(fault, "name the columns in the statement, or use --format json");
    }
    begin_columns(merged);
    for (guint i = 0; i < shape->count; i++)
        table_add_column(merged->result, shape->names[i]);
    return start_printing(merged, fault);
}

/* JSON has times only as text, and a workbook needs to know which text is one. */
static TypeKind kind_of_string(const Column *column)
{
    TypeKind kind = column->type.kind;
    bool is_time =
        kind == TYPE_DATE || kind == TYPE_TIME || kind == TYPE_TIMESTAMP || kind == TYPE_INSTANT;

    return is_time ? kind : TYPE_TEXT;
}

static Cell cell_for(Value value, const Column *column)
{
    switch (value.kind) {
    case VALUE_NULL:
        return (Cell){ NULL };
    case VALUE_BOOLEAN:
        return cell_of(TYPE_BOOLEAN, *value.data == 't' ? "1" : "0");
    case VALUE_NUMBER:
        return (Cell){ value.data, value.size,
                       column->type.kind == TYPE_FLOAT ? TYPE_FLOAT : TYPE_DECIMAL };
    case VALUE_OBJECT:
    case VALUE_ARRAY:
        return (Cell){ value.data, value.size, TYPE_JSON };
    default:
        return (Cell){ value.size ? value.data : "", value.size, kind_of_string(column) };
    }
}

static bool flush(MergedRows *merged, Fault **fault)
{
    Span bytes = { merged->block->str, merged->block->len };
    bool sent = merged->output.receive(merged->output.context, bytes, fault);

    g_string_truncate(merged->block, 0);
    return sent;
}

static bool add_row(void *context, const Record *record, Fault **fault)
{
    MergedRows *merged = context;

    if (!fits_columns(merged, record->shape) && !change_columns(merged, record->shape, fault))
        return false;
    merged->cells[0] = cell_of(TYPE_TEXT, merged->database);
    for (guint i = 0; i < record->shape->count; i++)
        merged->cells[i + 1] = cell_for(record->values[i], table_column(merged->result, i + 1));
    if (!row_printer_add_row(merged->printer, merged->cells, merged->block, fault))
        return false;
    return merged->block->len < BLOCK_SIZE || flush(merged, fault);
}

bool merged_rows_add(MergedRows *merged, const char *database, const Spool *json, Fault **fault)
{
    merged->database = database;
    return json_records_for_each(json, add_row, merged, fault) && flush(merged, fault);
}

bool merged_rows_finish(MergedRows *merged, Fault **fault)
{
    return !merged->printer ||
           (row_printer_finish(merged->printer, merged->block, fault) && flush(merged, fault));
}
