#include "pool/driver/mariadb/catalog.h"

#include "pool/driver/clock_trigger.h"
#include "pool/driver/mariadb/stamp.h"
#include "pool/driver/mariadb/types.h"
#include "pool/driver/mariadb/wire.h"

static char *find_schema(Mariadb *maria, const TableName *name, bool *is_own, Fault **fault)
{
    const char *wanted = name->schema ? name->schema : name->catalog;

    if (name->schema && name->catalog && g_ascii_strcasecmp(name->schema, name->catalog) != 0) {
        fault_set(fault, FAULT_BAD_REQUEST, "on %s, schema and catalog both name the database",
                  maria->base.dialect->name);
        fault_hint(fault, "give only one of them");
        return NULL;
    }

    g_autoptr(Rows) rows = mariadb_query(maria, fault, "SELECT DATABASE()", NULL);
    if (!rows)
        return NULL;
    const char *own = rows_at(rows, 0)[0];
    if (!wanted && !*own) {
        fault_set(fault, FAULT_BAD_REQUEST, "the pool's URL names no database");
        fault_hint(fault, "add one to the URL, or give the option schema");
        return NULL;
    }

    *is_own = !wanted || g_str_equal(wanted, own);
    if (*is_own)
        return g_strdup(own);

    g_autoptr(Rows) schemas = mariadb_query(maria, fault, "SHOW DATABASES", NULL);
    char **match = catalog_match_name(schemas, 0, wanted, "schema", fault);
    *is_own = match && g_str_equal(match[0], own);
    return match ? g_strdup(match[0]) : NULL;
}

static Rows *query_names(Mariadb *maria, const char *schema, Fault **fault)
{
    return mariadb_query(maria, fault,
                         "SELECT TABLE_NAME FROM information_schema.TABLES WHERE TABLE_SCHEMA = ?"
                         " AND TABLE_TYPE NOT IN ('SEQUENCE', 'TEMPORARY')"
                         " ORDER BY CAST(TABLE_NAME AS BINARY)",
                         schema, NULL);
}

/* Those that `wanted` could mean. Asked for names alone, the server opens no table. */
static Rows *query_candidates(Mariadb *maria, const char *schema, const char *wanted, Fault **fault)
{
    const char *ascii = g_str_is_ascii(wanted) ? wanted : "";

    return mariadb_query(maria, fault,
                         "SELECT TABLE_NAME FROM information_schema.TABLES WHERE TABLE_SCHEMA = ?"
                         " AND (? = '' OR LENGTH(TABLE_NAME) <> CHAR_LENGTH(TABLE_NAME)"
                         "  OR LOWER(TABLE_NAME) = LOWER(?)) ORDER BY CAST(TABLE_NAME AS BINARY)",
                         schema, ascii, ascii, NULL);
}

static Rows *query_table(Mariadb *maria, const char *schema, const char *name, Fault **fault)
{
    return mariadb_query(maria, fault,
                         "SELECT TABLE_NAME, TABLE_TYPE, (SELECT TRANSACTIONS FROM"
                         " information_schema.ENGINES e WHERE e.ENGINE = t.ENGINE)"
                         " FROM information_schema.TABLES t" MARIADB_OF_TABLE,
                         schema, name, NULL);
}

/* The catalog cannot hold characters past U+FFFF, and fails when it is asked about one. */
static bool could_be_a_name(const char *name)
{
    for (const char *c = name; *c; c++) {
        if ((guchar)*c >= 0xF0)
            return false;
    }
    return g_utf8_validate(name, -1, NULL) && g_utf8_strlen(name, -1) <= NAME_CHAR_LEN;
}

static bool fail_missing(const char *name, Fault **fault)
{
    return fault_set(fault, FAULT_UNKNOWN_TABLE, "there is no table %s", QUOTED(name));
}

static bool find_table(Mariadb *maria, Table *table, const char *wanted, Fault **fault)
{
    g_autoptr(Rows) rows =
        query_table(maria, table->schema, could_be_a_name(wanted) ? wanted : "", fault);

    if (rows && (rows->len != 1 || !g_str_equal(rows_at(rows, 0)[0], wanted))) {
        g_autoptr(Rows) candidates = query_candidates(maria, table->schema, wanted, fault);
        char **match = catalog_match_name(candidates, 0, wanted, "table", fault);
        g_ptr_array_unref(rows);
        rows = match ? query_table(maria, table->schema, match[0], fault) : NULL;
    }
    if (!rows)
        return false;
    if (rows->len == 0)
        return fail_missing(wanted, fault);
    table->name = g_strdup(rows_at(rows, 0)[0]);
    table->sql_name = sql_qualified_name(maria->base.dialect, NULL, table->schema, table->name);
    return true;
}

static bool read_kind(Mariadb *maria, Table *table, Fault **fault)
{
    g_autoptr(Rows) rows = query_table(maria, table->schema, table->name, fault);

    if (!rows)
        return false;
    if (rows->len == 0)
        return fail_missing(table->name, fault);

    char **row = rows_at(rows, 0);
    table->is_view = g_str_has_suffix(row[1], "VIEW");
    table->nontransactional = g_str_equal(row[2], "NO");
    /* A system-versioned table keeps every state of a row, as an audit trigger would. */
    table->has_triggers = !g_str_equal(row[1], "BASE TABLE");
    return !table->is_view || mariadb_read_view_bases(maria, table, fault);
}

static bool read_columns(Mariadb *maria, Table *table, Fault **fault)
{
    g_autoptr(Rows) rows = mariadb_query(
        maria, fault,
        "SELECT COLUMN_NAME, DATA_TYPE, COLUMN_TYPE, CHARACTER_MAXIMUM_LENGTH,"
        " CHARACTER_OCTET_LENGTH, COLLATION_NAME, IS_NULLABLE = 'NO',"
        " COLUMN_DEFAULT IS NOT NULL /*M! AND COLUMN_DEFAULT <> 'NULL' */,"
        " EXTRA LIKE '%auto_increment%', GENERATION_EXPRESSION <> ''"
        " FROM information_schema.COLUMNS" MARIADB_OF_TABLE " ORDER BY ORDINAL_POSITION",
        table->schema, table->name, NULL);

    for (guint i = 0; rows && i < rows->len; i++) {
        char **row = rows_at(rows, i);
        Column *column = table_add_column(table, row[0]);

        mariadb_declared_type(maria, &(DeclaredType){ row[1], row[2], row[3], row[4], row[5] },
                              column);
        column->not_null = catalog_is_true(row[6]);
        column->identity = catalog_is_true(row[8]);
        column->generated = catalog_is_true(row[9]);
        /* A view does not show all that its table would fill in. */
        column->has_default = catalog_is_true(row[7]) || column->identity || table->is_view;
    }
    /* Prepared statements must still be told apart by the types that they were made for. */
    if (rows && table->native_flags & MARIADB_UNSTAMPED)
        table->stamp = rows_digest(rows);
    return rows;
}

/* MariaDB's JSON is text with a check. */
static bool find_json_columns(Mariadb *maria, Table *table, Fault **fault)
{
    g_autoptr(Rows) rows =
        mariadb_query(maria, fault,
                      "SELECT CHECK_CLAUSE FROM information_schema.CHECK_CONSTRAINTS"
                      " WHERE CONSTRAINT_SCHEMA = ? AND TABLE_NAME = ?",
                      table->schema, table->name, NULL);
    g_autoptr(GPtrArray) checks = rows_column(rows, 0);
    g_autoptr(GString) check = g_string_new(NULL);

    for (guint i = 0; checks && i < table->columns->len; i++) {
        Column *column = &g_array_index(table->columns, Column, i);

        g_string_assign(check, "json_valid(");
        sql_append_name(check, maria->base.dialect, column->name);
        g_string_append_c(check, ')');
        if (column->type.kind == TYPE_TEXT &&
            g_ptr_array_find_with_equal_func(checks, check->str, g_str_equal, NULL)) {
            column->type.kind = TYPE_JSON;
            column->equality = EQUALITY_UNKNOWN;
        }
    }
    return checks;
}

static bool read_keys(Mariadb *maria, Table *table, Fault **fault)
{
    g_autoptr(Rows) rows = mariadb_query(maria, fault,
                                         "SELECT INDEX_NAME, COLUMN_NAME, SUB_PART, NON_UNIQUE FROM"
                                         " information_schema.STATISTICS" MARIADB_OF_TABLE
                                         " ORDER BY INDEX_NAME, SEQ_IN_INDEX",
                                         table->schema, table->name, NULL);
    g_autoptr(GArray) columns = g_array_new(false, false, sizeof(guint));
    bool plain = true;

    for (guint i = 0; rows && i < rows->len; i++) {
        char **row = rows_at(rows, i);
        int position = table_find_column(table, row[1]);
        bool primary = g_str_equal(row[0], "PRIMARY");

        if (!primary)
            table->native_flags |= MARIADB_HAS_SECONDARY_INDEX;
        if (catalog_is_true(row[3]))
            continue;
        /* An index over a prefix also refuses rows whose whole values differ. */
        table->has_other_exclusions |= position < 0 || *row[2];
        plain &= position >= 0;
        g_array_append_val(columns, position);
        if (i + 1 < rows->len && g_str_equal(row[0], rows_at(rows, i + 1)[0]))
            continue;
        if (plain)
            table_add_key(table, (guint *)columns->data, columns->len, primary);
        g_array_set_size(columns, 0);
        plain = true;
    }
    return rows;
}

static bool read_parents(Mariadb *maria, Table *table, Fault **fault)
{
    g_autoptr(Rows) rows =
        mariadb_query(maria, fault,
                      "SELECT REFERENCED_TABLE_SCHEMA, REFERENCED_TABLE_NAME FROM"
                      " information_schema.KEY_COLUMN_USAGE" MARIADB_OF_TABLE
                      " AND REFERENCED_TABLE_NAME IS NOT NULL",
                      table->schema, table->name, NULL);

    for (guint i = 0; rows && i < rows->len; i++) {
        char **row = rows_at(rows, i);

        /* Children are looked for only in this schema, and a parent elsewhere may also be one. */
        if (!g_str_equal(row[0], table->schema))
            table->is_referenced = true;
        else if (g_str_equal(row[1], table->name))
            table->references_itself = true;
        if (!g_ptr_array_find_with_equal_func(table->parents, row[1], g_str_equal, NULL))
            g_ptr_array_add(table->parents, g_strdup(row[1]));
    }
    return rows;
}

static bool read_triggers(Mariadb *maria, Table *table, Fault **fault)
{
    g_autoptr(Rows) rows =
        mariadb_query(maria, fault, MARIADB_TRIGGERS, table->schema, table->name, NULL);

    for (guint i = 0; rows && i < rows->len; i++) {
        char **row = rows_at(rows, i);
        bool is_clock =
            g_str_equal(row[0], "BEFORE") &&
            clock_trigger_read(table, SYNTAX_MYSQL, row[2], !g_str_equal(row[1], "UPDATE"));
        table_add_trigger(table, is_clock ? TRIGGERS_CLOCK : TRIGGERS_ROW);
    }
    return rows;
}

/* From GRANT SELECT, TRIGGER ON `shop\_%`.* TO `app`@`%`. */
static bool grants_triggers(const char *grant, const Table *table)
{
    g_auto(GStrv) parts = g_regex_split_simple(
        "^GRANT (?:ALL PRIVILEGES|[A-Z, ]*TRIGGER[A-Z, ]*) ON `?(.+?)`?\\.`?(.+?)`? TO ", grant,
        G_REGEX_RAW, 0);

    if (g_strv_length(parts) < 3)
        return false;
    g_autoptr(GString) schemas = g_string_new(g_strdelimit(parts[1], "%", '*'));
    g_string_replace(schemas, "\\", "", 0);
    return g_pattern_match_simple(schemas->str, table->schema) &&
           g_pattern_match_simple(parts[2], table->name);
}

/* MySQL shows triggers only to those who may make them. */
static bool suspect_hidden_triggers(Mariadb *maria, Table *table, Fault **fault)
{
    g_autoptr(Rows) grants = mariadb_fetch(maria, "SHOW GRANTS", fault);
    bool would_see = false;

    for (guint i = 0; grants && i < grants->len && !would_see; i++)
        would_see = grants_triggers(rows_at(grants, i)[0], table);
    table->has_triggers |= !would_see;
    return grants;
}

static bool read_definition(Mariadb *maria, Table *table, Fault **fault)
{
    if (!read_kind(maria, table, fault) || !read_columns(maria, table, fault))
        return false;
    if (maria->is_mariadb ? !find_json_columns(maria, table, fault)
                          : !suspect_hidden_triggers(maria, table, fault))
        return false;
    if (!read_keys(maria, table, fault) || !read_parents(maria, table, fault))
        return false;
    return read_triggers(maria, table, fault) && mariadb_read_children(maria, table, fault);
}

static Table *describe_once(Connection *connection, const TableName *name, Fault **fault)
{
    Mariadb *maria = mariadb_of(connection);
    g_autoptr(Table) table = table_new();

    table_set_asked(table, name->schema ? name->schema : name->catalog, name->name);
    table->schema = find_schema(maria, name, &table->in_own_schema, fault);
    if (!table->schema || !find_table(maria, table, name->name, fault) ||
        !mariadb_stamp(connection, table, &table->stamp, fault))
        return NULL;
    if (table->stamp == NO_STAMP)
        table->native_flags = MARIADB_UNSTAMPED;

    uint64_t stamp_after;
    if (!read_definition(maria, table, fault) ||
        !mariadb_stamp(connection, table, &stamp_after, fault))
        return NULL;
    if (!(table->native_flags & MARIADB_UNSTAMPED))
        catalog_confirm_stamp(table, stamp_after);
    return g_steal_pointer(&table);
}

/*
 * The catalog has no snapshot, so a table that is dropped between two queries seems to have no
 * columns. So does one whose columns the account may not see, which is why this gives up.
 */
Table *mariadb_describe(Connection *connection, const TableName *name, Fault **fault)
{
    enum {
        MOST_TRIES = 10
    };

    for (int tries = 1;; tries++) {
        Table *table = describe_once(connection, name, fault);
        if (!table || table->columns->len > 0 || table->is_view || tries == MOST_TRIES)
            return table;
        table_unref(table);
    }
}

GPtrArray *mariadb_list_tables(Connection *connection, const TableName *place, Fault **fault)
{
    Mariadb *maria = mariadb_of(connection);
    bool is_own;
    g_autofree char *schema = find_schema(maria, place, &is_own, fault);
    g_autoptr(Rows) rows = schema ? query_names(maria, schema, fault) : NULL;

    return rows_column(rows, 0);
}
