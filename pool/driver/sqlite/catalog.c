/* Finds, describes and stamps tables, by sqlite_schema and the PRAGMAs. */
#include "pool/driver/catalog.h"
#include "pool/driver/sqlite/sqlite.h"

/* Those that ?1 could mean. SQLite knows the case of ASCII alone. */
static const char CANDIDATES[] =
    "SELECT name FROM main.sqlite_schema WHERE type IN ('table', 'view')"
    " AND (name = ?1 COLLATE NOCASE OR length(name) <> length(CAST(name AS BLOB))"
    "  OR length(?1) <> length(CAST(?1 AS BLOB)))"
    " AND name NOT LIKE 'sqlite\\_%' ESCAPE '\\' ORDER BY name";

/* Without those in which a virtual table keeps its data. */
static const char USERS_TABLES[] =
    "SELECT name FROM pragma_table_list WHERE schema = 'main' AND type <> 'shadow'"
    " AND name NOT LIKE 'sqlite\\_%' ESCAPE '\\' ORDER BY name";

/* A description also depends on other tables: a view's bases, and those with foreign keys. */
static const char DEFINITIONS[] = "SELECT sql FROM main.sqlite_schema";

/* Only a table that mentions this one is asked for its keys. A quote in a name may be doubled. */
static const char TRAITS[] =
    "SELECT type = 'view', rootpage = 0 OR EXISTS (SELECT 1 FROM main.sqlite_schema"
    "  WHERE type = 'trigger' AND tbl_name = ?1 COLLATE NOCASE),"
    " sql LIKE '%DEFERRED%', EXISTS (SELECT 1 FROM main.sqlite_schema AS child,"
    "  pragma_foreign_key_list(child.name) WHERE child.type = 'table'"
    "  AND child.sql LIKE '%REFERENCES%'"
    "  AND (instr(lower(child.sql), lower(?1)) OR ?1 GLOB '*[\"''`]*')"
    "  AND \"table\" = ?1 COLLATE NOCASE), sql LIKE '%CONFLICT%REPLACE%'"
    " FROM main.sqlite_schema WHERE name = ?1 AND type IN ('table', 'view')";

/* A primary key that needs no index is the rowid under another name. */
static const char COLUMNS[] =
    "SELECT name, type, \"notnull\", coalesce(upper(dflt_value), 'NULL') <> 'NULL', hidden > 1,"
    " pk > 0, pk > 0 AND NOT EXISTS (SELECT 1 FROM pragma_index_list(?1) WHERE origin = 'pk'),"
    " (SELECT strict FROM pragma_table_list(?1))"
    " FROM pragma_table_xinfo(?1) WHERE hidden <> 1 ORDER BY cid";

static const char UNIQUE_COLUMNS[] =
    "SELECT part.seqno = 0, list.origin = 'pk', list.partial, part.name, part.coll"
    " FROM pragma_index_list(?1) AS list, pragma_index_xinfo(list.name) AS part"
    " WHERE list.\"unique\" AND part.key ORDER BY list.name, part.seqno";

static const char PARENTS[] =
    "SELECT DISTINCT parent.name FROM pragma_foreign_key_list(?1), main.sqlite_schema AS parent"
    " WHERE parent.type = 'table' AND parent.name = \"table\" COLLATE NOCASE";

static Rows *query_catalog(Connection *connection, const char *sql, const char *table,
                           Fault **fault)
{
    Statement statement = { .sql = sql, .parameter_count = table != NULL, .once = true };
    Cell name = cell_of(TYPE_TEXT, table);

    return catalog_query(connection, &statement, &name, fault);
}

static const char *collation_of(Sqlite *sqlite, const Table *table, const char *column)
{
    const char *collation = NULL;

    sqlite3_table_column_metadata(sqlite->db, "main", table->name, column, NULL, &collation, NULL,
                                  NULL, NULL);
    return collation ? collation : "";
}

static Equality equality_of(const Type *type, const char *collation)
{
    bool is_binary = g_ascii_strcasecmp(collation, "BINARY") == 0;
    bool folds =
        g_ascii_strcasecmp(collation, "NOCASE") == 0 || g_ascii_strcasecmp(collation, "RTRIM") == 0;

    switch (type->kind) {
    case TYPE_BOOLEAN:
    case TYPE_INTEGER:
    case TYPE_BINARY:
    case TYPE_DATE:
    case TYPE_TIME:
    case TYPE_TIMESTAMP:
    case TYPE_INSTANT:
    case TYPE_UUID:
        return EQUALITY_BYTES;
    case TYPE_TEXT:
        return is_binary ? EQUALITY_BYTES : folds ? EQUALITY_FOLDED : EQUALITY_UNKNOWN;
    default:
        return EQUALITY_UNKNOWN;
    }
}

static bool read_traits(Connection *connection, Table *table, Fault **fault)
{
    g_autoptr(Rows) rows = query_catalog(connection, TRAITS, table->name, fault);

    if (!rows)
        return false;
    if (rows->len == 0)
        return fault_set(fault, FAULT_UNKNOWN_TABLE, "table %s was just dropped", table->sql_name);

    char **row = rows->pdata[0];
    table->is_view = catalog_is_true(row[0]);
    table->has_triggers = catalog_is_true(row[1]);
    table->has_deferrable_constraints = catalog_is_true(row[2]);
    table->is_referenced = catalog_is_true(row[3]);
    table->replaces_on_conflict = catalog_is_true(row[4]);
    return true;
}

static bool read_columns(Connection *connection, Table *table, Fault **fault)
{
    enum {
        NAME,
        TYPE,
        NOT_NULL,
        HAS_DEFAULT,
        GENERATED,
        IN_PRIMARY_KEY,
        IS_ROWID,
        STRICT
    };
    g_autoptr(Rows) rows = query_catalog(connection, COLUMNS, table->name, fault);

    for (guint i = 0; rows && i < rows->len; i++) {
        char **row = rows->pdata[i];
        Column *column = table_add_column(table, row[NAME]);

        sqlite_parse_type(row[TYPE], &column->type);
        if (catalog_is_true(row[STRICT]) && column->type.kind == TYPE_ANY)
            column->type.native = 0;
        column->equality =
            equality_of(&column->type, collation_of(sqlite_of(connection), table, column->name));
        column->identity = catalog_is_true(row[IS_ROWID]) && !table->primary_key;
        column->has_default = catalog_is_true(row[HAS_DEFAULT]) || column->identity;
        column->generated = catalog_is_true(row[GENERATED]);
        column->not_null = catalog_is_true(row[NOT_NULL]) || catalog_is_true(row[IN_PRIMARY_KEY]);
        if (column->identity)
            table_add_key(table, &i, 1, true);
        else if (column->not_null && !catalog_is_true(row[NOT_NULL]))
            column->type.native |= NATIVE_NULLABLE_KEY;
    }
    return rows != NULL;
}

static bool read_keys(Connection *connection, Table *table, Fault **fault)
{
    enum {
        STARTS_INDEX,
        PRIMARY,
        PARTIAL,
        COLUMN,
        COLLATION
    };
    g_autoptr(Rows) rows = query_catalog(connection, UNIQUE_COLUMNS, table->name, fault);
    g_autoptr(GArray) key = g_array_new(false, false, sizeof(guint));
    bool plain = true;

    for (guint i = 0; rows && i < rows->len; i++) {
        char **row = rows->pdata[i];
        int position = row[COLUMN] ? table_find_column(table, row[COLUMN]) : -1;

        /* Under a collation of its own, an index does not compare as `column = ?` does. */
        plain = plain && position >= 0 && !catalog_is_true(row[PARTIAL]) &&
                g_ascii_strcasecmp(row[COLLATION],
                                   collation_of(sqlite_of(connection), table, row[COLUMN])) == 0;
        g_array_append_val(key, position);
        if (i + 1 < rows->len && !catalog_is_true(rows_at(rows, i + 1)[STARTS_INDEX]))
            continue;

        if (plain || catalog_is_true(row[PRIMARY]))
            table_add_key(table, (void *)key->data, key->len, catalog_is_true(row[PRIMARY]));
        table->has_other_exclusions |= !plain;
        g_array_set_size(key, 0);
        plain = true;
    }
    return rows != NULL;
}

static bool read_parents(Connection *connection, Table *table, Fault **fault)
{
    g_autoptr(Rows) rows = query_catalog(connection, PARENTS, table->name, fault);

    for (guint i = 0; rows && i < rows->len; i++) {
        char **row = rows->pdata[i];
        table->references_itself |= g_str_equal(row[0], table->name);
        g_ptr_array_add(table->parents, g_strdup(row[0]));
    }
    return rows != NULL;
}

static Rows *read_names(Connection *connection, const char *sql, const TableName *place,
                        const char *wanted, Fault **fault)
{
    const char *parts[] = { place->catalog, place->schema };

    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++) {
        if (parts[i] && g_ascii_strcasecmp(parts[i], "main") != 0) {
            fault_set(fault, FAULT_UNKNOWN_TABLE, "there is no schema %s", QUOTED(parts[i]));
            fault_hint(fault, "a SQLite file has only one, called main");
            return NULL;
        }
    }

    return query_catalog(connection, sql, wanted, fault);
}

GPtrArray *sqlite_list_tables(Connection *connection, const TableName *place, Fault **fault)
{
    g_autoptr(Rows) names = read_names(connection, USERS_TABLES, place, NULL, fault);

    return rows_column(names, 0);
}

Table *sqlite_describe(Connection *connection, const TableName *name, Fault **fault)
{
    g_autoptr(Rows) names = read_names(connection, CANDIDATES, name, name->name, fault);
    char **found = catalog_match_name(names, 0, name->name, "table", fault);

    if (!found)
        return NULL;

    g_autoptr(Table) table = table_new();
    table->name = g_strdup(found[0]);
    table->sql_name = sql_qualified_name(connection->dialect, NULL, NULL, table->name);
    table->in_own_schema = true;

    uint64_t stamp_after;
    if (!sqlite_stamp(connection, table, &table->stamp, fault))
        return NULL;
    if (!read_traits(connection, table, fault) || !read_columns(connection, table, fault))
        return NULL;
    if (!read_keys(connection, table, fault) || !read_parents(connection, table, fault))
        return NULL;
    if (!sqlite_stamp(connection, table, &stamp_after, fault))
        return NULL;
    catalog_confirm_stamp(table, stamp_after);
    return g_steal_pointer(&table);
}

/* SQLite compiles a statement anew after any change to the schema, and after undoing one. */
static bool forget_outdated_stamp(Sqlite *sqlite, Fault **fault)
{
    static const Statement probe = { .sql = "SELECT 'probe' FROM main.sqlite_schema LIMIT 1" };
    sqlite3_stmt *prepared = sqlite_prepare(sqlite, probe.sql, fault);

    if (!prepared)
        return false;
    if (sqlite3_stmt_status(prepared, SQLITE_STMTSTATUS_RUN, false) == 0)
        sqlite->stamp = NO_STAMP;
    if (!sqlite_execute(sqlite, prepared, &(Call){ .statement = &probe }, fault))
        return false;
    if (sqlite3_stmt_status(prepared, SQLITE_STMTSTATUS_REPREPARE, true) > 0)
        sqlite->stamp = NO_STAMP;
    return true;
}

/* Not schema_version, which repeats after a rollback, and in a file that replaces this one. */
bool sqlite_stamp(Connection *connection, G_GNUC_UNUSED const Table *table, uint64_t *stamp,
                  Fault **fault)
{
    Sqlite *sqlite = sqlite_of(connection);

    if (!forget_outdated_stamp(sqlite, fault))
        return false;
    if (sqlite->stamp == NO_STAMP) {
        g_autoptr(Rows) rows =
            catalog_query(connection, &(Statement){ .sql = DEFINITIONS }, NULL, fault);
        if (!rows)
            return false;
        sqlite->stamp = rows_digest(rows);
    }
    *stamp = sqlite->stamp;
    return true;
}
