/* Finds the table that a name means, and lists those of a schema. */
#include "pool/driver/odbc/catalog.h"
#include "pool/driver/odbc/execute.h"
#include "src/core/text.h"

/* The columns that most of their results start with. */
enum {
    CATALOG,
    SCHEMA,
    NAME,
    TABLE_TYPE
};

static char *as_pattern(const Odbc *odbc, const char *name)
{
    if (!name)
        return g_strdup("%");

    GString *pattern = g_string_new(NULL);
    for (const char *c = name; *c; c++) {
        if (*c == '_' || *c == '%' || *c == odbc->pattern_escape[0])
            g_string_append(pattern, odbc->pattern_escape);
        g_string_append_c(pattern, *c);
    }
    return g_string_free(pattern, false);
}

static bool is_same(const char *wanted, const char *found)
{
    return !wanted || !found || g_str_equal(wanted, found);
}

/* Drivers ignore case, or the escapes, as they please. */
static void keep_exact(Rows *rows, const TableName *name)
{
    for (guint i = rows->len; i-- > 0;) {
        char **row = rows->pdata[i];
        if (!is_same(name->catalog, row[CATALOG]) || !is_same(name->schema, row[SCHEMA]) ||
            !is_same(name->name, row[NAME]))
            g_ptr_array_remove_index(rows, i);
    }
}

/* NULL in `name` stands for any. */
static Rows *list_by_pattern(Odbc *odbc, CatalogFunction listing, const TableName *name,
                             Fault **fault)
{
    g_autofree char *schema = odbc->has_schemas ? as_pattern(odbc, name->schema) : NULL;
    g_autofree char *table = as_pattern(odbc, name->name);
    Rows *rows = odbc_list(odbc, listing, &(TableName){ name->catalog, schema, table }, fault);

    if (rows)
        keep_exact(rows, name);
    return rows;
}

Rows *odbc_list_for(Odbc *odbc, CatalogFunction listing, const Table *table, Fault **fault)
{
    TableName name = { table->catalog, table->schema, table->name };

    return listing == LIST_COLUMNS ? list_by_pattern(odbc, listing, &name, fault)
                                   : odbc_list(odbc, listing, &name, fault);
}

static bool is_users_table(const Odbc *odbc, char **row)
{
    const char *reserved = odbc->profile.reserved_prefix;

    return row[NAME] && row[TABLE_TYPE] && !g_str_has_prefix(row[TABLE_TYPE], "SYSTEM") &&
           !(reserved && g_str_has_prefix(row[NAME], reserved));
}

/* Keeps the rows whose `column` is the spelling that `wanted` means. */
static bool narrow(Rows *rows, guint column, const char *wanted, const char *what, Fault **fault)
{
    char **found = catalog_match_name(rows, column, wanted, what, fault);
    if (!found)
        return false;

    g_autofree char *spelling = g_strdup(found[column]);
    for (guint i = rows->len; i-- > 0;) {
        if (g_strcmp0(rows_at(rows, i)[column], spelling) != 0)
            g_ptr_array_remove_index(rows, i);
    }
    return true;
}

bool odbc_read_own_schema(Odbc *odbc, Fault **fault)
{
    if (odbc->knows_own_schema)
        return true;

    g_autofree char *catalog = api_info(odbc->wide, odbc->handle, SQL_DATABASE_NAME);
    bool has_catalogs = api_info_number(odbc->handle, SQL_CATALOG_USAGE, false) != 0;
    odbc->own_catalog = has_catalogs && *catalog && !odbc->profile.has_declared_types
                            ? g_string_chunk_insert(odbc->strings, catalog)
                            : NULL;
    if (odbc->profile.own_schema) {
        g_autoptr(Rows) rows = odbc_query(odbc, odbc->profile.own_schema, NULL, 0, fault);
        if (!rows)
            return false;
        /* A search path may have no schema that exists, and NULL would stand for any. */
        char **row = rows->len > 0 ? rows->pdata[0] : NULL;
        if (row)
            odbc->own_schema = g_string_chunk_insert(odbc->strings, row[0] ? row[0] : "");
    }
    odbc->knows_own_schema = true;
    return true;
}

/* Where an engine has only catalogs, a request's schema means one. */
static bool resolve_place(Odbc *odbc, const TableName *given, TableName *place, Fault **fault)
{
    if (!odbc_read_own_schema(odbc, fault))
        return false;

    const char *catalog = given->catalog || odbc->has_schemas ? given->catalog : given->schema;

    *place = (TableName){ catalog ? catalog : odbc->own_catalog };
    if (odbc->has_schemas)
        place->schema = given->schema ? given->schema : odbc->own_schema;
    if (!catalog || (odbc->own_catalog && g_ascii_strcasecmp(catalog, odbc->own_catalog) == 0)) {
        place->catalog = odbc->own_catalog;
        return true;
    }
    if (odbc->own_catalog && !odbc->profile.catalog_is_fixed)
        return true;
    fault_set(fault, FAULT_UNKNOWN_TABLE, "this connection cannot reach %s", QUOTED(catalog));
    return fault_hint(fault, "give that database a pool of its own");
}

static Rows *tables_in(Odbc *odbc, const TableName *place, bool schema_was_given, Fault **fault)
{
    g_autoptr(Rows) rows = list_by_pattern(odbc, LIST_TABLES, place, fault);

    if (rows && rows->len == 0 && place->schema && schema_was_given) {
        g_ptr_array_unref(rows);
        rows = list_by_pattern(odbc, LIST_TABLES, &(TableName){ place->catalog }, fault);
        if (rows && !narrow(rows, SCHEMA, place->schema, "schema", fault))
            return NULL;
    }
    for (guint i = rows ? rows->len : 0; i-- > 0;) {
        if (!is_users_table(odbc, rows->pdata[i]))
            g_ptr_array_remove_index(rows, i);
    }
    return g_steal_pointer(&rows);
}

GPtrArray *odbc_list_tables(Connection *connection, const TableName *given, Fault **fault)
{
    TableName place;
    g_autoptr(Rows) rows = resolve_place(odbc_of(connection), given, &place, fault)
                               ? tables_in(odbc_of(connection), &place, given->schema, fault)
                               : NULL;
    if (!rows)
        return NULL;

    GPtrArray *names = rows_column(rows, NAME);
    g_ptr_array_sort(names, compare_texts);
    return names;
}

static Table *table_of(const Odbc *odbc, char **row)
{
    Table *table = table_new();

    table->catalog = odbc->own_catalog ? g_strdup(row[CATALOG]) : NULL;
    table->schema = odbc->has_schemas ? g_strdup(row[SCHEMA]) : NULL;
    table->name = g_strdup(row[NAME]);
    table->is_view = row[TABLE_TYPE] && strstr(row[TABLE_TYPE], "VIEW");

    bool in_own_catalog = is_same(odbc->own_catalog, table->catalog);
    table->in_own_schema = in_own_catalog && is_same(odbc->own_schema, table->schema);
    table->sql_name = sql_qualified_name(odbc->base.dialect, in_own_catalog ? NULL : table->catalog,
                                         table->schema, table->name);
    return table;
}

Table *odbc_find_table(Odbc *odbc, const TableName *name, Fault **fault)
{
    TableName place;

    if (!resolve_place(odbc, name, &place, fault))
        return NULL;

    /* Most names are spelt exactly, which spares listing the schema. */
    g_autoptr(Rows) rows = list_by_pattern(
        odbc, LIST_TABLES, &(TableName){ place.catalog, place.schema, name->name }, fault);
    if (rows && rows->len == 0) {
        g_ptr_array_unref(rows);
        rows = tables_in(odbc, &place, name->schema, fault);
    }
    if (!rows || !narrow(rows, NAME, name->name, "table", fault))
        return NULL;
    if (rows->len > 1) {
        fault_set(fault, FAULT_BAD_REQUEST, "table %s is in more than one schema",
                  QUOTED(name->name));
        fault_hint(fault, "name one with the schema option");
        return NULL;
    }
    return table_of(odbc, rows->pdata[0]);
}
