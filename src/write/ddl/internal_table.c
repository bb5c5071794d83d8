#include "src/write/ddl/internal_table.h"

#include "pool/driver/connection.h"

static Type type_of(const InternalColumn *column)
{
    enum {
        MICROSECOND_DIGITS = 6
    };
    Type type = { .kind = column->kind, .max_chars = column->max_chars };
    if (column->kind == TYPE_INTEGER) {
        type.min = INT64_MIN;
        type.max = INT64_MAX;
    }
    type.scale = column->kind == TYPE_INSTANT ? MICROSECOND_DIGITS : 0;
    return type;
}

static char *quoted(const Dialect *dialect, const char *name)
{
    return sql_qualified_name(dialect, NULL, NULL, name);
}

static char *index_ddl(const Dialect *dialect, const Table *table, const char *column)
{
    g_autofree char *name = g_strconcat(table->name, "_", column, NULL);
    g_autofree char *sql_name = quoted(dialect, name);
    g_autofree char *sql_column = quoted(dialect, column);
    return g_strdup_printf("CREATE INDEX %s ON %s (%s)", sql_name, table->sql_name, sql_column);
}

static GStrv table_ddl(const Dialect *dialect, const TableName *name, const InternalColumn *columns,
                       Fault **fault)
{
    g_autoptr(Table) table = table_new();
    table->name = g_strdup(name->name);
    table->sql_name = sql_qualified_name(dialect, name->catalog, name->schema, name->name);
    for (guint i = 0; columns[i].name; i++) {
        Column *column = table_add_column(table, columns[i].name);
        column->type = type_of(&columns[i]);
        column->not_null = !columns[i].nullable;
        if (columns[i].is_key)
            table_add_key(table, &i, 1, true);
    }
    char *create = sql_create_table(dialect, table, fault);
    if (!create)
        return NULL;

    GPtrArray *statements = g_ptr_array_new_null_terminated(0, NULL, true);
    g_ptr_array_add(statements, create);
    for (const InternalColumn *column = columns; column->name; column++) {
        if (column->is_indexed)
            g_ptr_array_add(statements, index_ddl(dialect, table, column->name));
    }
    return (GStrv)g_ptr_array_free(statements, false);
}

Table *internal_table_open(Connection *connection, SchemaCache *cache, const TableName *name,
                           const InternalColumn *columns, bool may_create, Fault **fault)
{
    g_autoptr(Fault) failure = NULL;
    Table *table = schema_cache_describe(cache, connection, name, FRESHNESS_CHECKED, &failure);
    if (table)
        return table;
    if (failure->code != FAULT_UNKNOWN_TABLE) {
        fault_pass(fault, g_steal_pointer(&failure));
        return NULL;
    }
    g_auto(GStrv) ddl = table_ddl(connection->dialect, name, columns, fault);
    if (!ddl)
        return NULL;

    if (may_create) {
        fault_clear(&failure);
        for (char **sql = ddl; *sql && connection_execute(connection, *sql, &failure);)
            sql++;
        /* The DDL may have failed only because another request created the table first. */
        if (!connection->broken &&
            (table = schema_cache_describe(cache, connection, name, FRESHNESS_REREAD, &failure)))
            return table;
        fault_blame_sql(failure);
    }
    g_autofree char *script = g_strjoinv("; ", ddl);
    fault_prefix(&failure, "cannot create table %s: ", QUOTED(name->name));
    fault_hint(&failure, "have it created with: %s", script);
    fault_pass(fault, g_steal_pointer(&failure));
    return NULL;
}
