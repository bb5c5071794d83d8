#include "pool/driver/table_facts.h"

#include "pool/driver/catalog.h"

static const TableQueries *queries_of(const Dialect *dialect)
{
    static const TableQueries none;

    return dialect->table_queries ? dialect->table_queries : &none;
}

static Rows *run(Connection *connection, const char *sql, Fault **fault)
{
    return catalog_query(connection, &(Statement){ .sql = sql, .once = true }, NULL, fault);
}

/* A query that the engine does not need has no rows. */
static Rows *query_catalog(Connection *connection, const char *query, const Table *table,
                           Fault **fault)
{
    if (!query)
        return rows_new();

    g_auto(GStrv) parts = g_strsplit(query, "?", 3);
    g_autoptr(GString) sql = g_string_new(parts[0]);
    for (guint i = 1; parts[i]; i++) {
        sql_append_parameter(sql, connection->dialect, i);
        g_string_append(sql, parts[i]);
    }
    Cell names[] = { cell_of(TYPE_TEXT, table->schema ? table->schema : table->catalog),
                     cell_of(TYPE_TEXT, table->name) };
    Statement statement = { .sql = sql->str, .parameter_count = G_N_ELEMENTS(names), .once = true };
    return catalog_query(connection, &statement, names, fault);
}

bool table_read_extent(Connection *connection, const Table *table, TableExtent *extent,
                       Fault **fault)
{
    const TableQueries *queries = queries_of(connection->dialect);

    g_autoptr(Rows) hiding = query_catalog(connection, queries->hides_rows, table, fault);
    if (!hiding)
        return false;
    g_autoptr(Rows) descendants = query_catalog(connection, queries->descendants, table, fault);
    if (!descendants)
        return false;

    *extent = (TableExtent){ .hides_rows = hiding->len > 0,
                             .descendants = g_ptr_array_new_with_free_func(g_free) };
    for (guint i = 0; i < descendants->len; i++) {
        char **row = descendants->pdata[i];
        g_ptr_array_add(extent->descendants,
                        sql_qualified_name(connection->dialect, NULL, row[0], row[1]));
        extent->is_partitioned = catalog_is_true(row[2]);
    }
    return true;
}

void table_extent_clear(TableExtent *extent)
{
    g_clear_pointer(&extent->descendants, g_ptr_array_unref);
}

bool dialect_has_sequences(const Dialect *dialect)
{
    return queries_of(dialect)->sequences != NULL;
}

static bool advance(Connection *connection, const char *query, const char *call, Fault **fault)
{
    g_autoptr(Rows) values = run(connection, query, fault);

    for (guint i = 0; values && i < values->len; i++) {
        const char *value = rows_at(values, i)[0];
        if (!value)
            continue;
        g_autofree char *sql = g_strconcat(call, value, ")", NULL);
        g_autoptr(Rows) result = run(connection, sql, fault);
        if (!result)
            return false;
    }
    return values != NULL;
}

bool table_advance_sequences(Connection *connection, const Table *table, Fault **fault)
{
    const char *query = queries_of(connection->dialect)->sequences;
    g_autoptr(Rows) sequences = query_catalog(connection, query, table, fault);

    for (guint i = 0; sequences && i < sequences->len; i++) {
        char **row = sequences->pdata[i];
        if (!advance(connection, row[0], row[1], fault))
            return false;
    }
    return sequences != NULL;
}

bool table_fail_changed_since_snapshot(const Table *table, Fault **fault)
{
    fault_set(fault, FAULT_DEADLOCK, "table %s has changed since the transaction took its snapshot",
              QUOTED(table->name));
    return fault_hint(fault, "run the whole transaction again");
}
