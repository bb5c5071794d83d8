#include "pool/driver/table_facts.h"

#include "pool/driver/catalog.h"

#define POSTGRES_TABLE "(quote_ident(?) || '.' || quote_ident(?))::regclass"

/* Catalog columns that older servers and Greenplum lack are read through row_to_json. */
const TableQueries postgres_table_queries = {
    .hides_rows = "SELECT 1 FROM pg_class c, pg_roles r WHERE c.oid = " POSTGRES_TABLE
                  " AND rolname = current_user AND row_to_json(c) ->> 'relrowsecurity' = 'true'"
                  " AND NOT rolsuper AND row_to_json(r) ->> 'rolbypassrls' = 'false'"
                  " AND (row_to_json(c) ->> 'relforcerowsecurity' = 'true'"
                  "  OR NOT pg_has_role(relowner, 'USAGE'))",
    .descendants = "WITH RECURSIVE family(id, parent) AS ("
                   " SELECT inhrelid, inhparent FROM pg_inherits WHERE inhparent = " POSTGRES_TABLE
                   " UNION SELECT inhrelid, inhparent FROM pg_inherits, family"
                   "  WHERE inhparent = id)"
                   " SELECT DISTINCT nspname, c.relname, (p.relkind = 'p')::int"
                   " FROM family JOIN pg_class c ON c.oid = id JOIN pg_class p ON p.oid = parent"
                   " JOIN pg_namespace n ON n.oid = c.relnamespace ORDER BY 1, 2",
    /* A sequence moves by whole increments, so that two which take turns go on doing so. */
    .sequences =
        "SELECT format('SELECT s.last_value + div(reach - s.last_value, p.increment) * p.increment"
        "  FROM %s s, pg_sequence_parameters(%s) p, LATERAL (SELECT"
        "   CASE WHEN p.increment > 0 THEN max(t.%3$I) ELSE min(t.%3$I) END::numeric AS reach"
        "   FROM %4$s t WHERE t.%3$I BETWEEN p.minimum_value AND p.maximum_value) e"
        "  WHERE (reach - s.last_value) / p.increment >= s.is_called::int',"
        "  s.oid::regclass, s.oid, attname, attrelid::regclass),"
        " format('SELECT setval(%s::oid::regclass, ', s.oid)"
        " FROM pg_attribute JOIN pg_type t ON t.oid = atttypid AND typcategory = 'N',"
        " LATERAL (SELECT refobjid AS id FROM pg_attrdef d JOIN pg_depend ON objid = d.oid"
        "   WHERE adrelid = attrelid AND adnum = attnum AND classid = 'pg_attrdef'::regclass"
        "   AND refclassid = 'pg_class'::regclass"
        "  UNION SELECT objid FROM pg_depend WHERE refclassid = 'pg_class'::regclass"
        "   AND refobjid = attrelid AND refobjsubid = attnum AND deptype = 'i'"
        "   AND classid = 'pg_class'::regclass) used"
        " JOIN pg_class s ON s.oid = used.id AND s.relkind = 'S'"
        " WHERE attrelid = " POSTGRES_TABLE,
};

/* AUTO_INCREMENT moves by itself. SETVAL ignores whichever end lies behind the sequence. */
const TableQueries mariadb_table_queries = {
    .sequences =
        "SELECT CONCAT('SELECT MAX(', c, ') FROM ', t, ' UNION SELECT MIN(', c, ') FROM ', t),"
        " CONCAT('SELECT SETVAL(', SUBSTRING(d, 9, CHAR_LENGTH(d) - 9), ', ')"
        " FROM (SELECT CONCAT('`', REPLACE(COLUMN_NAME, '`', '``'), '`') AS c,"
        "  CONCAT('`', REPLACE(TABLE_SCHEMA, '`', '``'), '`.`',"
        "   REPLACE(TABLE_NAME, '`', '``'), '`') AS t, COLUMN_DEFAULT AS d"
        "  FROM information_schema.COLUMNS WHERE TABLE_SCHEMA = ? AND TABLE_NAME = ?"
        "  AND NUMERIC_SCALE = 0 AND COLUMN_DEFAULT RLIKE '^nextval[(](`[^`]*`|[.])+[)]$'"
        " ) numbered",
};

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
        extent->is_partitioned = g_strcmp0(row[2], "1") == 0;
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
        const char *value = ((char **)values->pdata[i])[0];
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
              excerpt(span_of(table->name)).text);
    return fault_hint(fault, "run the whole transaction again");
}
