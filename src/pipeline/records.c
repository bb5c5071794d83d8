#include "src/pipeline/records.h"

#include <unistd.h>

#include "src/cli/output/grid.h"
#include "src/core/option.h"

enum {
    CHUNK_BYTES = 64 * 1024
};

const InputLimits no_input_limits = { NO_LIMIT, NO_LIMIT, NO_LIMIT, NO_LIMIT };

bool records_for_each(const Spool *json, RecordVisitor *visit, void *context, Fault **fault)
{
    if (!json)
        return true;
    Input input = { .body = json, .options = &(InputOptions){ 0 }, .limits = &no_input_limits };
    g_autoptr(RecordCursor) cursor = reader_open(&input, NULL);
    g_autoptr(Chunk) chunk = chunk_new();

    for (; !cursor->at_end; chunk_clear(chunk)) {
        if (!record_cursor_read(cursor, chunk, CHUNK_BYTES, fault))
            return false;
        size_t count;
        const Record *records = chunk_records(chunk, &count);
        for (size_t i = 0; i < count; i++) {
            if (records[i].fault)
                return fault_pass(fault, fault_copy(records[i].fault));
            if (!visit(context, &records[i], fault))
                return false;
        }
    }
    return true;
}

Span record_field(const Record *record, const char *name)
{
    for (guint i = 0; i < record->shape->count; i++) {
        if (g_str_equal(record->shape->names[i], name))
            return value_span(record->values[i]);
    }
    return span_of("");
}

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

bool records_print_table(const Spool *json, Fault **fault)
{
    g_autoptr(GString) signature = g_string_new(NULL);
    RecordGrid table = { .signature = signature };
    bool printed = records_for_each(json, add_to_grid, &table, fault);
    g_clear_pointer(&table.grid, grid_finish);
    return printed;
}

bool records_print(const Spool *json, Fault **fault)
{
    return isatty(STDOUT_FILENO) ? records_print_table(json, fault)
                                 : records_for_each(json, print_line, NULL, fault);
}
