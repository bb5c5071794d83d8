#include "pool/driver/odbc/catalog.h"

#include "pool/driver/dialect_mysql.h"
#include "pool/driver/odbc/execute.h"
#include "pool/driver/odbc/types.h"
#include "pool/driver/table_facts.h"

/* A count, a boolean, or the YES and Y of catalogs. */
static bool is_set(const char *text)
{
    return text && (catalog_number(text, 0) > 0 || (*text && strchr("YyTt", *text)));
}

static Rows *ask_facts(Odbc *odbc, const char *sql, const Table *table, Fault **fault)
{
    g_autoptr(GArray) cells = g_array_new(false, false, sizeof(Cell));
    const char *place = table->schema ? table->schema : table->catalog;

    if (!sql)
        return rows_new();
    for (const char *mark = sql; (mark = strchr(mark, '?')); mark++) {
        Cell cell = cell_of(TYPE_TEXT, cells->len % 2 ? table->name : place);
        g_array_append_val(cells, cell);
    }
    return odbc_query(odbc, sql, (void *)cells->data, cells->len, fault);
}

static bool read_table_facts(Odbc *odbc, Table *table, bool *may_have_parents, Fault **fault)
{
    g_autoptr(Rows) rows = ask_facts(odbc, odbc->profile.table_facts, table, fault);
    char **row = rows && rows->len > 0 ? rows->pdata[0] : NULL;

    table->has_triggers = !row || table->is_view || is_set(row[0]);
    table->has_other_exclusions = !row || is_set(row[1]);
    table->has_deferrable_constraints = !row || is_set(row[2]);
    /* Assumed: finding out would search every schema, and deletes go one by one anyway. */
    table->is_referenced = true;
    *may_have_parents = !row || !row[4] || is_set(row[4]);
    table->replaces_on_conflict = row && row[4] && is_set(row[5]);
    table->only_inserts = odbc->profile.only_inserts;
    table->nontransactional = !odbc->profile.dialect.has_transactions || (row && is_set(row[3]));
    return rows != NULL;
}

enum {
    FACT_NAME,
    FACT_IDENTITY,
    FACT_GENERATED,
    FACT_TYPE,
    FACT_CODE_PAGE,
    FACT_NULLABLE,
    FACT_EQUALS, /* on PostgreSQL alone */
    FACT_COLLATION,
    FACT_COUNT
};

enum {
    IDENTITY_IMMUTABLE = 2
};

static char **facts_about(const Rows *facts, const char *column)
{
    static char *none[FACT_COUNT];

    for (guint i = 0; i < facts->len; i++) {
        char **row = facts->pdata[i];
        if (g_strcmp0(row[FACT_NAME], column) == 0)
            return row;
    }
    return none;
}

static Equality text_equality(const Profile *profile, char **facts)
{
    const char *collation = profile->tells_collation ? facts[FACT_COLLATION] : NULL;

    if (!collation)
        return EQUALITY_UNKNOWN;
    if (profile->has_mysql_types)
        return mysql_text_equality(facts[FACT_TYPE], collation);
    return g_str_equal(collation, "bytes") ? EQUALITY_BYTES : EQUALITY_FOLDED;
}

static Equality equality_of(const Profile *profile, const Type *type, char **facts)
{
    if (type->kind == TYPE_TEXT)
        return text_equality(profile, facts);
    bool has_one_spelling = type->kind == TYPE_BOOLEAN || type->kind == TYPE_INTEGER ||
                            type->kind == TYPE_DATE || type->kind == TYPE_UUID;

    return has_one_spelling ? EQUALITY_BYTES : EQUALITY_UNKNOWN;
}

static void add_column(const Odbc *odbc, Table *table, char **row, const Rows *all_facts)
{
    enum {
        NAME = 3,
        CODE,
        TYPE_NAME,
        SIZE,
        DIGITS = 8,
        NULLABLE = 10,
        DEFAULT = 12
    };
    Column *column = table_add_column(table, row[NAME]);
    char **facts = facts_about(all_facts, row[NAME]);
    const char *type_name = facts[FACT_TYPE] ? facts[FACT_TYPE] : row[TYPE_NAME];
    TypeFacts type = { catalog_number(row[CODE], 0), type_name ? type_name : "",
                       catalog_number(row[SIZE], 0), catalog_number(row[DIGITS], -1), 0 };

    if (type.code == SQL_CHAR || type.code == SQL_VARCHAR || type.code == SQL_LONGVARCHAR)
        type.code_page = catalog_number(facts[FACT_CODE_PAGE], 0);
    odbc_make_type(&odbc->profile, &type, &column->type);
    if (odbc->profile.has_postgres_types)
        column->type.equals = g_strdup(facts[FACT_EQUALS]);
    column->equality = equality_of(&odbc->profile, &column->type, facts);
    column->not_null = catalog_number(row[NULLABLE], SQL_NULLABLE) == SQL_NO_NULLS ||
                       g_strcmp0(facts[FACT_NULLABLE], "NO") == 0;
    column->generated = is_set(facts[FACT_GENERATED]);
    column->identity = is_set(facts[FACT_IDENTITY]) && !column->generated;
    column->immutable =
        column->identity && catalog_number(facts[FACT_IDENTITY], 0) == IDENTITY_IMMUTABLE;
    column->has_default = (row[DEFAULT] && g_ascii_strcasecmp(row[DEFAULT], "NULL") != 0) ||
                          is_set(facts[FACT_IDENTITY]);
}

/* SQLite's ODBC driver does not list them. */
static void add_generated_columns(const Odbc *odbc, Table *table, const Rows *all_facts)
{
    for (guint i = 0; odbc->profile.has_declared_types && i < all_facts->len; i++) {
        char **facts = all_facts->pdata[i];
        if (!is_set(facts[FACT_GENERATED]) || table_find_column(table, facts[FACT_NAME]) >= 0)
            continue;
        Column *column = table_add_column(table, facts[FACT_NAME]);
        column->generated = true;
        odbc_make_type(&odbc->profile, &(TypeFacts){ .name = facts[FACT_TYPE] }, &column->type);
    }
}

static bool read_columns(Odbc *odbc, Table *table, Fault **fault)
{
    g_autoptr(Rows) facts = ask_facts(odbc, odbc->profile.column_facts, table, fault);
    g_autoptr(Rows) rows = facts ? odbc_list_for(odbc, LIST_COLUMNS, table, fault) : NULL;

    if (!rows)
        return false;
    /* MariaDB's information_schema passes over a table while an ALTER replaces it. */
    if (odbc->profile.has_mysql_types && !table->is_view && (facts->len == 0 || rows->len == 0))
        return fault_set(fault, FAULT_DEADLOCK, "table %s is being altered", QUOTED(table->name));
    for (guint i = 0; i < rows->len; i++)
        add_column(odbc, table, rows->pdata[i], facts);
    add_generated_columns(odbc, table, facts);
    return rows->len > 0 || fault_set(fault, FAULT_UNKNOWN_TABLE,
                                      "the ODBC driver lists no columns of %s", table->sql_name);
}

/* No rows where the driver lacks the function. */
static Rows *list_if_able(Odbc *odbc, CatalogFunction listing, SQLUSMALLINT function,
                          const Table *table, Fault **fault)
{
    SQLUSMALLINT able = SQL_FALSE;

    SQLGetFunctions(odbc->handle, function, &able);
    return able && !table->is_view ? odbc_list_for(odbc, listing, table, fault) : rows_new();
}

static bool read_primary_key(Odbc *odbc, Table *table, Fault **fault)
{
    enum {
        COLUMN = 3,
        SEQUENCE
    };
    g_autoptr(Rows) rows =
        list_if_able(odbc, LIST_PRIMARY_KEY, SQL_API_SQLPRIMARYKEYS, table, fault);
    g_autofree guint *positions = rows ? g_new0(guint, rows->len) : NULL;

    for (guint i = 0; rows && i < rows->len; i++) {
        char **row = rows->pdata[i];
        int position = row[COLUMN] ? table_find_column(table, row[COLUMN]) : -1;
        if (position < 0)
            return true;
        positions[i] = position;
    }
    if (!positions)
        return rows != NULL;
    table_add_key(table, positions, rows->len, true);

    /* ODBC does not tell of identities. A lone integer key may be one, so the server decides. */
    Column *first = &g_array_index(table->columns, Column, positions[0]);
    first->has_default |=
        !odbc->profile.column_facts && rows->len == 1 && first->type.kind == TYPE_INTEGER;
    return true;
}

static void add_unique_key(Table *table, const GArray *positions)
{
    const Key *primary = table->primary_key;

    if (positions->len > 0 &&
        !(primary && primary->count == positions->len &&
          memcmp(primary->columns, positions->data, positions->len * sizeof(guint)) == 0))
        table_add_key(table, (void *)positions->data, positions->len, false);
}

/* Not every driver tells a partial index from a whole one, so with any such, none is trusted. */
static bool read_unique_keys(Odbc *odbc, Table *table, Fault **fault)
{
    enum {
        NON_UNIQUE = 3,
        INDEX = 5,
        COLUMN = 8
    };
    if (table->has_other_exclusions)
        return true;

    g_autoptr(Rows) rows =
        list_if_able(odbc, LIST_UNIQUE_INDEXES, SQL_API_SQLSTATISTICS, table, fault);
    g_autoptr(GArray) positions = g_array_new(false, false, sizeof(guint));
    const char *index = NULL;

    for (guint i = 0; rows && i < rows->len; i++) {
        char **row = rows->pdata[i];
        if (catalog_number(row[NON_UNIQUE], true))
            continue;

        int position = row[COLUMN] ? table_find_column(table, row[COLUMN]) : -1;
        if (g_strcmp0(row[INDEX], index) != 0) {
            add_unique_key(table, positions);
            g_array_set_size(positions, 0);
            index = row[INDEX];
        }
        table->has_other_exclusions |= position < 0;
        if (position < 0)
            return true;
        g_array_append_val(positions, position);
    }
    add_unique_key(table, positions);
    return rows != NULL;
}

static bool read_references(Odbc *odbc, Table *table, Fault **fault)
{
    enum {
        PARENT = 2
    };
    g_autoptr(Rows) parents =
        list_if_able(odbc, LIST_PARENTS, SQL_API_SQLFOREIGNKEYS, table, fault);

    if (!parents)
        return false;
    for (guint i = 0; i < parents->len; i++) {
        const char *parent = rows_at(parents, i)[PARENT];
        if (!parent || g_ptr_array_find_with_equal_func(table->parents, parent, g_str_equal, NULL))
            continue;
        table->references_itself |= g_ascii_strcasecmp(parent, table->name) == 0;
        g_ptr_array_add(table->parents, g_strdup(parent));
    }
    return true;
}

static bool check_snapshot(Odbc *odbc, const Table *table, Fault **fault)
{
    if (!odbc->base.dirty || odbc->in_snapshot)
        return true;

    g_autoptr(Rows) rows = ask_facts(odbc, odbc->profile.changed_since_snapshot, table, fault);
    return rows && (rows->len == 0 || table_fail_changed_since_snapshot(table, fault));
}

/* SHOW waits for an ALTER to end. Failing for a missing table leaves the transaction usable. */
static bool wait_for_alter(Odbc *odbc, const TableName *name, Fault **fault)
{
    const char *database = name->catalog ? name->catalog : name->schema;
    g_autofree char *table = sql_qualified_name(odbc->base.dialect, database, NULL, name->name);
    g_autofree char *sql = g_strconcat("SHOW COLUMNS FROM ", table, NULL);
    OdbcState state = odbc->state;
    g_autoptr(Fault) failure = NULL;
    g_autoptr(Rows) rows = odbc_query(odbc, sql, NULL, 0, &failure);

    if (!rows && failure->code != FAULT_SQL_ERROR)
        return fault_pass(fault, g_steal_pointer(&failure));
    odbc->state = state;
    return true;
}

/* MariaDB's list of tables lacks one for the moment in which an ALTER renames it. */
static Table *find_table(Odbc *odbc, const TableName *name, Fault **fault)
{
    g_autoptr(Fault) failure = NULL;
    Table *table = odbc_find_table(odbc, name, &failure);

    if (table)
        return table;
    if (odbc->profile.has_mysql_types && failure->code == FAULT_UNKNOWN_TABLE)
        return wait_for_alter(odbc, name, fault) ? odbc_find_table(odbc, name, fault) : NULL;
    fault_pass(fault, g_steal_pointer(&failure));
    return NULL;
}

static bool read_stamp(Odbc *odbc, const Table *table, uint64_t *stamp, Fault **fault)
{
    g_autoptr(Rows) rows = ask_facts(odbc, odbc->profile.stamp, table, fault);

    *stamp = rows && rows->len > 0 ? rows_digest(rows) : NO_STAMP;
    return rows;
}

/* A name in another case could come to mean another table without any change to this one. */
static bool is_spelt_exactly(const Odbc *odbc, const Table *table)
{
    return g_str_equal(table->asked_name, table->name) &&
           g_strcmp0(*table->asked_schema ? table->asked_schema : odbc->own_schema,
                     table->schema) == 0;
}

/* Where there is no stamp to read, it differs, so that the table is described again. */
bool odbc_stamp(Connection *connection, const Table *table, uint64_t *stamp, Fault **fault)
{
    Odbc *odbc = odbc_of(connection);

    *stamp = ~table->stamp;
    if (table->stamp == NO_STAMP || connection->dirty)
        return true;
    return odbc_read_own_schema(odbc, fault) &&
           (!is_spelt_exactly(odbc, table) || read_stamp(odbc, table, stamp, fault));
}

static Table *describe_once(Odbc *odbc, const TableName *name, Fault **fault)
{
    g_autoptr(Table) table = find_table(odbc, name, fault);
    bool may_have_parents;

    if (!table || !check_snapshot(odbc, table, fault))
        return NULL;
    table_set_asked(table, name->schema, name->name);
    /* The stamp comes first, so that a change made between these queries outdates it. */
    if (!read_stamp(odbc, table, &table->stamp, fault))
        return NULL;
    if (!read_table_facts(odbc, table, &may_have_parents, fault))
        return NULL;
    if (!read_columns(odbc, table, fault))
        return NULL;
    if (!read_primary_key(odbc, table, fault) || !read_unique_keys(odbc, table, fault))
        return NULL;
    if (may_have_parents && !read_references(odbc, table, fault))
        return NULL;
    return g_steal_pointer(&table);
}

/* MariaDB's catalog has no snapshot, so a table can be altered or dropped between two queries. */
static bool met_ddl(const Odbc *odbc, const Fault *failure)
{
    return odbc->profile.has_mysql_types &&
           (failure->code == FAULT_DEADLOCK || g_str_equal(failure->sqlstate, "42S02"));
}

Table *odbc_describe(Connection *connection, const TableName *name, Fault **fault)
{
    enum {
        MOST_TRIES = 10
    };
    Odbc *odbc = odbc_of(connection);
    OdbcState state = odbc->state;

    for (int tries = 1;; tries++) {
        g_autoptr(Fault) failure = NULL;
        Table *table = describe_once(odbc, name, &failure);
        if (table)
            return table;
        if (tries == MOST_TRIES || !met_ddl(odbc, failure)) {
            fault_pass(fault, g_steal_pointer(&failure));
            return NULL;
        }
        odbc->state = state;
        if (!wait_for_alter(odbc, name, fault))
            return NULL;
    }
}
