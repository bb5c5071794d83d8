#include "src/cli/output/rows.h"

#include <unistd.h>

#include "src/cli/output/grid.h"
#include "src/record/json_records.h"

typedef struct {
    Grid *grid;
    GString *signature; /* of the shape whose names head the grid */
} RecordGrid;

static void start_grid(RecordGrid *table, const Shape *shape)
{
    g_clear_pointer(&table->grid, grid_finish);
    g_autofree const char **names = g_new0(const char *, shape->count + 1);
    memcpy(names, shape->names, shape->count * sizeof *names);
    table->grid = grid_new(names);
    g_string_truncate(table->signature, 0);
    g_string_append_len(table->signature, shape->signature.data, (gssize)shape->signature.size);
}

static bool add_to_grid(void *context, const Record *record, G_GNUC_UNUSED Fault **fault)
{
    RecordGrid *table = context;
    if (record->shape->count == 0)
        return true;
    Span signature = { table->signature->str, table->signature->len };
    if (!table->grid || !span_equal(signature, record->shape->signature))
        start_grid(table, record->shape);
    for (guint i = 0; i < record->shape->count; i++) {
        Value value = record->values[i];
        grid_add(table->grid, value.kind == VALUE_NULL ? span_of("NULL") : value_span(value),
                 value.kind == VALUE_NUMBER);
    }
    return true;
}

static bool print_line(G_GNUC_UNUSED void *context, const Record *record,
                       G_GNUC_UNUSED Fault **fault)
{
    fwrite(record->source.data, 1, record->source.size, stdout);
    putchar('\n');
    return true;
}

bool rows_print_table(const Spool *json, Fault **fault)
{
    g_autoptr(GString) signature = g_string_new(NULL);
    RecordGrid table = { .signature = signature };
    bool printed = json_records_for_each(json, add_to_grid, &table, fault);
    g_clear_pointer(&table.grid, grid_finish);
    return printed;
}

bool rows_print(const Spool *json, Fault **fault)
{
    return isatty(STDOUT_FILENO) ? rows_print_table(json, fault)
                                 : json_records_for_each(json, print_line, NULL, fault);
}
