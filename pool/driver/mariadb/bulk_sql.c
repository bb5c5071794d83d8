/* The statements that change many rows at once. */
#include "pool/driver/mariadb/bulk.h"
#include "pool/driver/multirow.h"

enum {
    MYSQL_WITH_ALIASES = 80020
};

/*
 * The server updates whichever row the new one collides with, on any unique index, even one that
 * was added a moment ago. So the first assignment, which changes nothing, overflows BIGINT UNSIGNED
 * unless that row has the same key.
 */
static void append_on_duplicate(GString *sql, const Mariadb *maria, const Change *change)
{
    const Dialect *dialect = maria->base.dialect;
    /* MySQL warns of VALUES(), and a warning fails the statement. */
    bool aliased =
        !maria->is_mariadb && mysql_get_server_version(maria->mysql) >= MYSQL_WITH_ALIASES;

    g_string_append(sql, aliased ? " AS penstock_new" : "");
    sql_append_each(sql, dialect, change, 0, 1, " ON DUPLICATE KEY UPDATE @.# = IF(~0 + (NOT (",
                    "");
    sql_append_each(sql, dialect, change, 0, change->key_count,
                    aliased ? "@.# <=> (penstock_new.#)" : "@.# <=> VALUES(#)", " AND ");
    sql_append_each(sql, dialect, change, 0, 1, ")), @.#, NULL)", "");
    if (change->action == ACTION_UPSERT)
        sql_append_each(sql, dialect, change, change->key_count, change->column_count,
                        aliased ? ", @.# = (penstock_new.#)" : ", @.# = VALUES(#)", "");
}

static void append_insert(GString *sql, const Mariadb *maria, const Change *change, size_t count)
{
    g_string_append_printf(sql, "INSERT INTO %s (", change->table->sql_name);
    sql_append_columns(sql, maria->base.dialect, "", change->columns, change->column_count);
    g_string_append(sql, ") VALUES ");
    sql_append_row_lists(sql, change->column_count, count);
    if (change->action != ACTION_INSERT)
        append_on_duplicate(sql, maria, change);
}

/* The optimizer is held to the index, since a scan would wait for other writers' rows. */
static void append_delete(GString *sql, const Mariadb *maria, const Change *change, size_t count)
{
    g_string_append_printf(sql, "SET STATEMENT sql_safe_updates = 1 FOR DELETE FROM %s WHERE (",
                           change->table->sql_name);
    sql_append_columns(sql, maria->base.dialect, "", change->columns, change->key_count);
    g_string_append(sql, ") IN (");
    sql_append_row_lists(sql, change->key_count, count);
    g_string_append_c(sql, ')');
}

Statement *mariadb_bulk_statement(const Mariadb *maria, const Change *change, size_t count)
{
    bool deletes = change->action == ACTION_DELETE;

    if (change->action == ACTION_UPDATE || (deletes && count == 1))
        return sql_for_step(maria->base.dialect, change, deletes ? STEP_DELETE : STEP_UPDATE);

    g_autoptr(GString) sql = g_string_new(NULL);
    (deletes ? append_delete : append_insert)(sql, maria, change, count);
    Statement *statement = statement_for_change(change, sql->str);
    statement->parameter_count = deletes ? change->key_count : change->column_count;
    return statement;
}

/* Appends `before` and the step's SQL, and the cells that it takes to `sources`. */
static void append_step(GString *sql, GArray *sources, const Mariadb *maria, const Change *change,
                        const char *before, SqlStep step)
{
    g_autoptr(Statement) statement = sql_for_step(maria->base.dialect, change, step);

    g_string_append(g_string_append(sql, before), statement->sql);
    g_array_append_vals(sources, statement->sources, statement->parameter_count);
}

Statement *mariadb_probing_upsert(const Mariadb *maria, const Change *change)
{
    GString *sql = g_string_new(NULL);
    GArray *sources = g_array_new(false, false, sizeof(guint));

    append_step(sql, sources, maria, change, "IF NOT EXISTS (", STEP_PROBE);
    append_step(sql, sources, maria, change, ") THEN ", STEP_INSERT);
    if (change->action == ACTION_UPSERT)
        append_step(sql, sources, maria, change, "; ELSE ", STEP_UPDATE);
    g_string_append(sql, "; END IF");
    return statement_with_sources(change, sql, sources);
}
