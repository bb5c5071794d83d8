/* One table of a copy: its lifetime, and how SQL and messages refer to it. */
#include <inttypes.h>

#include "src/pipeline/copy/internal.h"
#include "src/value/convert.h"
#include "src/write/plan/name_index.h"

TableCopy *table_copy_new(const char *name, TableDescription *source)
{
    TableCopy *table = g_new(TableCopy, 1);

    *table = (TableCopy){ g_strdup(name), source, .source_rows = ROWS_UNKNOWN,
                          .parents = g_ptr_array_new() };
    return table;
}

void table_copy_free(void *data)
{
    TableCopy *table = data;

    g_free(table->name);
    table_description_free(table->source);
    g_clear_pointer(&table->target, table_description_free);
    g_free(table->select);
    g_free(table->casts);
    g_free(table->source_from);
    g_free(table->target_only);
    g_clear_pointer(&table->difference, table_difference_free);
    g_ptr_array_unref(table->parents);
    g_free(table);
}

const char *table_copy_target_from(const TableCopy *table)
{
    return table->target_only ? table->target_only : table->target->sql_name;
}

const ColumnDescription *table_copy_target_column(const TableCopy *table, size_t position)
{
    const TableDescription *target = table->target;
    const char *name = table->source->columns[position].name;

    for (size_t i = 0; i < target->column_count; i++) {
        if (g_str_equal(target->columns[i].name, name))
            return &target->columns[i];
    }

    g_autoptr(NameIndex) names = name_index_new();
    for (size_t i = 0; i < target->column_count; i++)
        name_index_add(names, target->columns[i].name);
    int found = name_index_find(names, name);
    return found < 0 ? NULL : &target->columns[found];
}

void table_copy_select_column(const TableCopy *table, const ColumnDescription *column, GString *sql)
{
    /* In SQLite, a plus sign changes no value, and takes away the column's declared type. */
    if (table->is_verbatim && type_can_be_verbatim(&column->type))
        g_string_append_printf(sql, "+%s AS %s", column->sql_name, column->sql_name);
    else
        g_string_append(sql, column->sql_select ? column->sql_select : column->sql_name);
}

bool table_copy_lacks_columns(const TableCopy *table)
{
    for (size_t i = 0; table->target && i < table->source->column_count; i++) {
        if (!table_copy_target_column(table, i))
            return true;
    }
    return false;
}

bool table_copy_check_arrival(TableCopy *table, int64_t count, Fault **fault)
{
    if (table->source_rows == ROWS_UNKNOWN)
        table->source_rows = count;
    return count == table->source_rows ||
           fault_set(fault, FAULT_BAD_REQUEST, "%" PRId64 " of its %" PRId64 " rows arrived", count,
                     table->source_rows);
}

bool table_copy_check_count(const TableCopy *table, ExistingRows existing, int64_t count,
                            Fault **fault)
{
    int64_t kept = existing_rows_are_deleted(existing) ? 0 : table->rows_before;
    int64_t most = kept + table->source_rows;
    int64_t least = existing == EXISTING_UPSERT ? MAX(kept, table->source_rows) : most;

    if (count >= least && count <= most)
        return true;
    fault_set(fault, FAULT_BAD_REQUEST, "the target has %" PRId64 " rows, and should have %" PRId64,
              count, CLAMP(count, least, most));
    return fault_hint(fault, "a trigger or another client may have changed it");
}

static void append_activity(GString *text, const TableCopy *table)
{
    TableActivity activity = table->activity;

    if (activity == ACTIVITY_NONE)
        return;
    g_string_append_printf(text, "%s%s: ", text->len ? "; " : "", table->name);
    if (activity != ACTIVITY_WRITING) {
        g_string_append(text, activity == ACTIVITY_INDEXING ? "indexes" : "comparing");
        return;
    }
    g_string_append_printf(text, "%" PRId64, (int64_t)table->written);
    if (table->source_rows != ROWS_UNKNOWN && !table->difference)
        g_string_append_printf(text, " of %" PRId64, table->source_rows);
    g_string_append(text, " rows");
}

void copy_show_progress(const DatabaseCopy *copy)
{
    g_autoptr(GString) text = g_string_new(NULL);

    for (guint i = 0; !copy->turn && i < copy->tables->len; i++)
        append_activity(text, copy->tables->pdata[i]);
    if (text->len > 0)
        copy->settings->observer->progress(text->str);
}

bool table_copy_blame(const TableCopy *table, Fault **fault)
{
    g_autoptr(GString) place = g_string_new(QUOTED(table->name));

    if ((*fault)->record)
        g_string_append_printf(place, ", row %" PRId64, (*fault)->record);
    if ((*fault)->column)
        g_string_append_printf(place, ", column %s", QUOTED((*fault)->column));
    return fault_prefix(fault, "table %s: ", place->str);
}

bool names_contain(GStrv names, const char *name)
{
    while (*names && g_ascii_strcasecmp(*names, name) != 0)
        names++;
    return *names != NULL;
}
