#include "pool/driver/hive/catalog.h"

#include "pool/driver/hive/nested_type.h"
#include "pool/driver/hive/statement.h"
#include "pool/driver/hive/types.h"

GPtrArray *hive_show_tables(Hive *hive, const char *database, const char *pattern, Fault **fault)
{
    g_autoptr(GString) sql = g_string_new("SHOW TABLES IN ");

    sql_append_name(sql, hive->base.dialect, database);
    if (pattern)
        g_string_append_printf(sql, " LIKE '%s'", pattern);
    g_autoptr(Rows) rows = hive_query(hive, sql->str, fault);
    /* Spark gives the database first. */
    return rows_column(rows, hive->is_spark ? 1 : 0);
}

static const char *database_of(const Hive *hive, const TableName *name, Fault **fault)
{
    if (!name->catalog)
        return name->schema ? name->schema : hive->database;
    fault_set(fault, FAULT_BAD_REQUEST, "Hive has no catalogs");
    fault_hint(fault, "name another database with schema");
    return NULL;
}

static int by_name(const void *left, const void *right)
{
    return g_strcmp0(*(char *const *)left, *(char *const *)right);
}

GPtrArray *hive_list_tables(Connection *connection, const TableName *place, Fault **fault)
{
    Hive *hive = hive_of(connection);
    const char *database = database_of(hive, place, fault);
    GPtrArray *names = database ? hive_show_tables(hive, database, NULL, fault) : NULL;

    if (!names)
        return NULL;
    for (guint i = names->len; i-- > 0;) {
        if (!names->pdata[i] || g_str_has_prefix(names->pdata[i], HIVE_STAGING_PREFIX))
            g_ptr_array_remove_index_fast(names, i);
    }
    g_ptr_array_sort(names, by_name);
    return names;
}

/* As Hive reads the setting: a byte's number, or a character. Hive prints it with escapes. */
static guchar read_delimiter(const char *text)
{
    if (g_ascii_isdigit(*text) || (*text == '-' && g_ascii_isdigit(text[1])))
        return (guchar)g_ascii_strtoll(text, NULL, 10);
    if (g_str_has_prefix(text, "\\u"))
        return (guchar)g_ascii_strtoll(text + 2, NULL, 16);
    return g_str_has_prefix(text, "\\t") ? '\t' : *text ? *text : ' ';
}

static const char *find_setting(const char *details, const char *name)
{
    const char *found = strstr(details, name);

    return found ? found + strlen(name) : NULL;
}

/* `details` has each setting as NAME=VALUE, and so do the lists in which Spark gives them. */
static uint32_t read_storage(const char *details)
{
    const char *delimiter = find_setting(details, "field.delim=");
    if (!delimiter)
        delimiter = find_setting(details, "serialization.format=");
    uint32_t flags = (uint32_t)(delimiter ? read_delimiter(delimiter) : 1)
                     << STORED_DELIMITER_SHIFT;

    if (strstr(details, ".orc.OrcSerde") || strstr(details, "\nProvider=orc\n"))
        flags |= STORED_AS_ORC;
    else if (strstr(details, ".ParquetHiveSerDe") || strstr(details, "\nProvider=parquet\n"))
        flags |= STORED_AS_PARQUET;
    /* Spark names this SerDe for its own formats too, such as CSV and JSON. */
    else if (strstr(details, ".LazySimpleSerDe") && !strstr(details, "escape.delim=") &&
             !strstr(details, "serialization.encoding=") &&
             (!strstr(details, "\nProvider=") || strstr(details, "\nProvider=hive\n")))
        flags |= STORED_AS_TEXT;
    if (strstr(details, "skip.header.line.count=") || strstr(details, "skip.footer.line.count="))
        flags |= STORED_WITH_HEADERS;
    if (strstr(details, "\n# Column Default Values") || strstr(details, "\n# Default Constraints"))
        flags |= STORED_WITH_DEFAULTS;
    if (strstr(details, "serialization.null.format="))
        flags |= STORED_WITH_OWN_NULL;
    if (g_regex_match_simple("\\btransactional=true", details, G_REGEX_CASELESS | G_REGEX_RAW, 0))
        flags |= STORED_AS_ACID;
    return flags;
}

static void add_column(const Hive *hive, Table *table, const char *name, const char *type,
                       bool is_partition)
{
    /* Spark lists a partition column among the others too. */
    if (table_find_column(table, name) < 0)
        table_add_column(table, name)->type = hive_type_named(type, hive->is_spark);
    table->native_id += is_partition;
}

static const char *text_at(char **row, guint position)
{
    return row[position] ? g_strchomp(row[position]) : "";
}

static void read_description(const Hive *hive, const Rows *rows, Table *table, GString *details)
{
    const char *section = NULL;

    for (guint i = 0; i < rows->len; i++) {
        char **row = rows_at(rows, i);
        const char *name = text_at(row, 0), *value = text_at(row, 1);
        if (*name == '#' && !g_str_equal(name, "# col_name"))
            section = name;
        bool is_partition = g_strcmp0(section, "# Partition Information") == 0;
        if (section && !is_partition)
            g_string_append_printf(details, "%s=%s\n", *name ? name : value,
                                   *name ? value : text_at(row, 2));
        else if (*name && *name != '#' && *value)
            add_column(hive, table, name, value, is_partition);
    }
    table->native_flags = read_storage(details->str);
    table->only_inserts = hive->is_spark || !(table->native_flags & STORED_AS_ACID) ||
                          strstr(details->str, "transactional_properties=insert_only");
    table->is_view = g_regex_match_simple("^(Table )?Type:?=\\w*VIEW$", details->str,
                                          G_REGEX_MULTILINE | G_REGEX_RAW, 0);
}

static bool is_missing(const Fault *failure)
{
    return failure->code == FAULT_SQL_ERROR &&
           (g_str_equal(failure->sqlstate, "42S02") || g_str_equal(failure->sqlstate, "42P01") ||
            strstr(failure->message, "TABLE_OR_VIEW_NOT_FOUND"));
}

static Table *describe(Connection *connection, const TableName *name, GString *details,
                       Fault **fault)
{
    Hive *hive = hive_of(connection);
    const char *database = database_of(hive, name, fault);
    if (!database)
        return NULL;

    g_autoptr(Table) table = table_new();
    table->schema = g_ascii_strdown(database, -1);
    table->name = g_ascii_strdown(name->name, -1);
    table->sql_name = sql_qualified_name(connection->dialect, NULL, table->schema, table->name);
    table->in_own_schema = g_ascii_strcasecmp(database, hive->database) == 0;
    /* Hive splits a name at a dot even within quotes, which would lead to another database. */
    if (strpbrk(table->name, ".`$") || strpbrk(table->schema, ".`$")) {
        fault_set(fault, FAULT_BAD_REQUEST, "Hive takes no dot, backtick or $ in the name %s",
                  QUOTED(table->sql_name));
        return NULL;
    }

    g_autofree char *sql = g_strconcat("DESCRIBE FORMATTED ", table->sql_name, NULL);
    g_autoptr(Fault) failure = NULL;
    g_autoptr(Rows) rows = hive_query(hive, sql, &failure);
    if (rows) {
        read_description(hive, rows, table, g_string_assign(details, "\n"));
        return g_steal_pointer(&table);
    }
    if (is_missing(failure))
        fault_set(fault, FAULT_UNKNOWN_TABLE, "there is no table %s", QUOTED(name->name));
    else
        fault_pass(fault, g_steal_pointer(&failure));
    return NULL;
}

Table *hive_describe(Connection *connection, const TableName *name, Fault **fault)
{
    g_autoptr(GString) details = g_string_new(NULL);

    return describe(connection, name, details, fault);
}

bool hive_keeps_values(const Table *table)
{
    uint32_t flags = table->native_flags;
    bool is_plain_text =
        flags & STORED_AS_TEXT && !(flags & (STORED_WITH_HEADERS | STORED_WITH_OWN_NULL));

    return !table->is_view && (is_plain_text || flags & (STORED_AS_ORC | STORED_AS_PARQUET));
}

/* Returns whether any of them is nested. */
static bool append_columns(const Hive *hive, GString *sql, const Table *table, guint first,
                           guint end)
{
    bool has_nested = false;

    for (guint i = first; i < end; i++) {
        const Column *column = table_column(table, i);
        g_autoptr(NestedType) type = nested_type_parse(column->type.name, hive->is_spark);
        sql_append_name(g_string_append(sql, i == first ? "(" : ", "), hive->base.dialect,
                        column->name);
        g_string_append_c(sql, ' ');
        if (type)
            nested_type_append(sql, type, STRINGS_NONE);
        else if (g_regex_match_simple("^(?:\\w+|[<>,: ]|\\([\\d,]+\\))*+$", column->type.name,
                                      G_REGEX_RAW, 0))
            g_string_append(sql, column->type.name);
        else /* A field's name could pass for SQL. Quoted, the type is only refused. */
            sql_append_name(sql, hive->base.dialect, column->type.name);
        has_nested |= column->type.kind == TYPE_JSON;
    }
    g_string_append_c(sql, ')');
    return has_nested;
}

static void append_buckets(GString *sql, const char *details)
{
    g_autoptr(GRegex) pattern = g_regex_new(
        "\\nNum Buckets:?=([1-9]\\d*)\\nBucket Columns:?=\\[([\\w`, ]+)\\]", G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;

    if (!g_regex_match(pattern, details, 0, &match))
        return;
    g_autofree char *count = g_match_info_fetch(match, 1);
    g_autofree char *list = g_match_info_fetch(match, 2);
    g_autoptr(GString) names = g_string_new(list);
    g_string_replace(names, "`", "", 0);
    g_string_replace(names, ", ", "`, `", 0);
    g_string_append_printf(sql, " CLUSTERED BY (`%s`) INTO %s BUCKETS", names->str, count);
}

char *hive_define_table(Connection *connection, const Table *table, Fault **fault)
{
    const Hive *hive = hive_of(connection);
    g_autoptr(GString) details = g_string_new(NULL);
    g_autoptr(Table) again =
        describe(connection, &(TableName){ NULL, table->schema, table->name }, details, fault);
    if (!again)
        return NULL;

    GString *sql = g_string_new(NULL);
    guint count = table->columns->len, first_partition = count - table->native_id;
    guint delimiter = table->native_flags >> STORED_DELIMITER_SHIFT;
    bool has_nested = append_columns(hive, sql, table, 0, first_partition);
    if (first_partition < count)
        append_columns(hive, g_string_append(sql, " PARTITIONED BY "), table, first_partition,
                       count);
    append_buckets(sql, details->str);
    if (table->native_flags & STORED_AS_TEXT && hive_keeps_values(table) && !has_nested &&
        delimiter <= INT8_MAX)
        g_string_append_printf(
            sql, " ROW FORMAT DELIMITED FIELDS TERMINATED BY '\\%03o' STORED AS TEXTFILE",
            delimiter);
    else
        g_string_append(sql, table->native_flags & STORED_AS_PARQUET ? " STORED AS PARQUET"
                                                                     : " STORED AS ORC");
    return g_string_free(sql, false);
}
