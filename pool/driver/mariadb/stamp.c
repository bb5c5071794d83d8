/*
 * A table's stamp is a digest of its definition and its triggers. Once a statement has opened the
 * table, its transaction holds a metadata lock that every change to those must wait for.
 */
#include "pool/driver/mariadb/stamp.h"

#include "pool/driver/mariadb/wire.h"

static void append_stamp_queries(GString *sql, const Mariadb *maria, const Table *table)
{
    g_string_append_printf(sql, "SHOW CREATE TABLE %s;", table->sql_name);
    mariadb_append_query(sql, MARIADB_TRIGGERS, table->schema, table->name, NULL);

    /* MySQL shows triggers only to those who may make them. */
    if (!maria->is_mariadb)
        g_string_append(sql, ";SHOW GRANTS");

    /* A name in another case holds until something has exactly that name. */
    if (!g_str_equal(table->asked_name, table->name))
        mariadb_append_query(sql,
                             ";SELECT TABLE_NAME FROM information_schema.TABLES"
                             " WHERE TABLE_SCHEMA = ? AND TABLE_NAME = ?",
                             table->schema, table->asked_name, NULL);
    if (*table->asked_schema && !g_str_equal(table->asked_schema, table->schema))
        mariadb_append_query(
            sql, ";SELECT SCHEMA_NAME FROM information_schema.SCHEMATA WHERE SCHEMA_NAME = ?",
            table->asked_schema, NULL);
}

/* The next number to be generated is among the options that follow the columns. */
static void drop_counter(char *definition)
{
    static const char counter[] = " AUTO_INCREMENT=";
    char *options = strstr(definition, "\n) ");
    char *skipped = options ? strstr(options, counter) : NULL;

    if (!skipped)
        return;
    const char *rest = skipped + strlen(counter);
    rest += strspn(rest, "0123456789");
    memmove(skipped, rest, strlen(rest) + 1);
}

static uint64_t stamp_of(Rows *rows)
{
    char **definition = rows->len > 0 ? rows->pdata[0] : NULL;
    /* That of a view has more columns, and says nothing of the tables behind it. */
    bool is_table = definition && definition[1] && !definition[2];

    if (!is_table)
        return NO_STAMP;
    drop_counter(definition[1]);
    return rows_digest(rows);
}

bool mariadb_stamp(Connection *connection, const Table *table, uint64_t *stamp, Fault **fault)
{
    Mariadb *maria = mariadb_of(connection);

    *stamp = NO_STAMP;
    if (table->native_flags & MARIADB_UNSTAMPED)
        return true;

    g_autoptr(GString) sql = g_string_new(NULL);
    g_autoptr(Fault) refusal = NULL;
    append_stamp_queries(sql, maria, table);
    g_autoptr(Rows) rows = mariadb_fetch(maria, sql->str, &refusal);
    if (rows)
        *stamp = stamp_of(rows);
    /* It is gone, or the account may not see how it is defined. */
    if (rows || refusal->code == FAULT_SQL_ERROR)
        return true;
    return fault_pass(fault, g_steal_pointer(&refusal));
}

/* For an account that may only insert. */
static GString *lock_by_insert(const Dialect *dialect, const Table *table)
{
    GString *sql = g_string_new(NULL);
    g_autoptr(GString) nulls = g_string_new(NULL);

    g_string_printf(sql, "INSERT INTO %s (", table->sql_name);
    for (guint i = 0; i < table->columns->len; i++) {
        if (table_column(table, i)->generated)
            continue;
        g_string_append(sql, nulls->len ? ", " : "");
        sql_append_name(sql, dialect, table_column(table, i)->name);
        g_string_append(nulls, nulls->len ? ", NULL" : "NULL");
    }
    g_string_append_printf(sql, ") SELECT %s FROM DUAL WHERE FALSE", nulls->str);
    return sql;
}

/* Takes `lock`. */
static bool stamp_under(Mariadb *maria, GString *lock, const Table *table, uint64_t *stamp,
                        Fault **fault)
{
    g_autoptr(GString) sql = lock;

    if (!(table->native_flags & MARIADB_UNSTAMPED))
        append_stamp_queries(g_string_append_c(sql, ';'), maria, table);
    g_autoptr(Rows) rows = mariadb_fetch(maria, sql->str, fault);
    if (!rows) {
        mariadb_ask_status(maria);
        return false;
    }
    *stamp = stamp_of(rows);
    return true;
}

bool mariadb_lock_and_stamp(Connection *connection, const Table *table, uint64_t *stamp,
                            Fault **fault)
{
    Mariadb *maria = mariadb_of(connection);
    GString *lock = g_string_new(NULL);
    g_autoptr(Fault) refusal = NULL;

    /* A read lock would have to be upgraded, and so could deadlock with a waiting ALTER. */
    g_string_printf(lock, "SELECT 1 FROM %s WHERE FALSE FOR UPDATE", table->sql_name);
    if (stamp_under(maria, lock, table, stamp, &refusal))
        return true;
    if (refusal->code != FAULT_SQL_ERROR)
        return fault_pass(fault, g_steal_pointer(&refusal));
    return stamp_under(maria, lock_by_insert(connection->dialect, table), table, stamp, fault);
}
