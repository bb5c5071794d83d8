/* Finds the table that a name means, and lists those of a schema. */
#include "pool/driver/postgres/catalog.h"
#include "pool/driver/postgres/run.h"
#include "pool/driver/postgres/scope.h"

#define RELATIONS                                                                                  \
    "SELECT c.relname, c.oid FROM pg_class c WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f')"

/* By its OID, so that the index leads to one table even if each tenant has one of that name. */
#define IN_SCHEMA                                                                                  \
    " AND c.relnamespace = (SELECT oid FROM pg_namespace WHERE nspname = $1::text::name)"

/* The system's own are found only by naming their schema. */
#define ON_SEARCH_PATH                                                                             \
    " AND $1::text = '' AND pg_table_is_visible(c.oid)"                                            \
    " AND c.relnamespace <> (SELECT oid FROM pg_namespace WHERE nspname = 'pg_catalog')"

/*
 * The name and OID of each table and view in `schema`, which is $1, or, if that is empty, of those
 * that the search path leads to.
 */
#define RELATIONS_OF(schema, more)                                                                 \
    (*(schema) ? RELATIONS IN_SCHEMA more : RELATIONS ON_SEARCH_PATH more)

/* Those that $2 could mean. The server's idea of case is trusted for ASCII alone. */
#define MAY_BE_NAMED                                                                               \
    " AND (lower(c.relname::text COLLATE \"C\") = lower($2::text COLLATE \"C\")"                   \
    "  OR $2::text ~ '[^ -~]' OR c.relname ~ '[^ -~]')"

static bool check_catalog(const Postgres *pg, const char *catalog, Fault **fault)
{
    g_autoptr(Rows) own = rows_new();
    Cell database = cell_of(TYPE_TEXT, PQdb(pg->conn));

    rows_add(own, &database, 1);
    return !catalog || catalog_match_name(own, 0, catalog, "catalog", fault) ||
           fault_hint(fault, "a connection to PostgreSQL reaches only its own database");
}

/* The catalog's spelling of the schema, or "" for the search path. */
static char *find_schema(Postgres *pg, const TableName *place, Fault **fault)
{
    if (!check_catalog(pg, place->catalog, fault))
        return NULL;

    const char *own = pg_scope_schema(pg);
    if (!place->schema || g_strcmp0(place->schema, own) == 0)
        return g_strdup(own ? own : "");

    g_autoptr(Rows) schemas =
        pg_query(pg, "SELECT nspname FROM pg_namespace", "x", (const char *[]){ NULL }, fault);
    char **row = catalog_match_name(schemas, 0, place->schema, "schema", fault);
    return row ? g_strdup(row[0]) : NULL;
}

char *pg_find_table(Postgres *pg, const TableName *name, Fault **fault)
{
    g_autofree char *schema = find_schema(pg, name, fault);
    /* Bytes that the server refuses would fail the transaction. */
    g_autofree char *valid = g_utf8_make_valid(name->name, -1);

    if (!schema)
        return NULL;

    /* The index is on a type that cuts long names short, so the text is compared too. */
    g_autoptr(Rows) exact = pg_query(
        pg, RELATIONS_OF(schema, " AND c.relname = $2::text::name AND c.relname::text = $2"), "xx",
        (const char *[]){ schema, valid, NULL }, fault);
    if (!exact)
        return NULL;

    g_autoptr(Rows) candidates = exact->len
                                     ? g_ptr_array_ref(exact)
                                     : pg_query(pg, RELATIONS_OF(schema, MAY_BE_NAMED), "xx",
                                                (const char *[]){ schema, valid, NULL }, fault);
    char **row = catalog_match_name(candidates, 0, name->name, "table", fault);
    return row ? g_strdup(row[1]) : NULL;
}

/* A partition's rows are already those of its parent. */
#define BUT_PARTITIONS                                                                             \
    " AND NOT EXISTS (SELECT 1 FROM pg_inherits i JOIN pg_class parent ON parent.oid = "           \
    "i.inhparent"                                                                                  \
    "  WHERE i.inhrelid = c.oid AND parent.relkind = 'p') ORDER BY c.relname"

GPtrArray *pg_list_tables(Connection *connection, const TableName *place, Fault **fault)
{
    Postgres *pg = postgres_of(connection);
    g_autofree char *schema = find_schema(pg, place, fault);
    g_autoptr(Rows) rows = schema ? pg_query(pg, RELATIONS_OF(schema, BUT_PARTITIONS), "xx",
                                             (const char *[]){ schema, NULL }, fault)
                                  : NULL;

    return rows_column(rows, 0);
}
