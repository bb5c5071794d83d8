/* One table of a copy: its lifetime, and how SQL and messages refer to it. */
#include <inttypes.h>

#include "src/pipeline/copy/internal.h"

TableCopy *table_copy_new(const char *name, TableDescription *source)
{
    TableCopy *table = g_new(TableCopy, 1);

    *table = (TableCopy){ g_strdup(name), source, .source_rows = ROWS_UNKNOWN };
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
    g_free(table);
}

const char *table_copy_target_from(const TableCopy *table)
{
    return table->target_only ? table->target_only : table->target->sql_name;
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
