#include "pool/driver/multirow.h"

bool change_can_merge(const Change *change)
{
    const Table *table = change->table;

    return (change->action == ACTION_UPSERT || change->action == ACTION_INSERT_IGNORE) &&
           !table->has_triggers && !table->has_other_exclusions && !change->returning_count &&
           !change->null_matches_null && change_is_keyed_uniquely(change) &&
           change_fills_required_columns(change);
}

void sql_append_each(GString *sql, const Dialect *dialect, const Change *change, guint first,
                     guint end, const char *pattern, const char *separator)
{
    for (guint i = first; i < end; i++) {
        g_string_append(sql, i > first ? separator : "");
        for (const char *c = pattern; *c; c++) {
            if (*c == '#')
                sql_append_name(sql, dialect, change->columns[i]->name);
            else if (*c == '%')
                g_string_append_printf(sql, "%u", i);
            else if (*c == '@')
                g_string_append(sql, change->table->sql_name);
            else
                g_string_append_c(sql, *c);
        }
    }
}

void sql_append_version(GString *sql, const Dialect *dialect, const Change *change,
                        const char *pattern)
{
    if (change->version != NO_VERSION)
        sql_append_each(sql, dialect, change, change->version, change->version + 1, pattern, "");
}

void sql_append_on_conflict(GString *sql, const Dialect *dialect, const Change *change)
{
    g_string_append(sql, " ON CONFLICT (");
    sql_append_columns(sql, dialect, "", change->columns, change->key_count);
    if (change->action == ACTION_INSERT_IGNORE) {
        g_string_append(sql, ") DO NOTHING");
        return;
    }

    g_string_append(sql, ") DO UPDATE SET ");
    if (change->column_count == change->key_count)
        sql_append_each(sql, dialect, change, 0, 1, "# = t.#", "");
    sql_append_each(sql, dialect, change, change->key_count, change->column_count, "# = excluded.#",
                    ", ");
    sql_append_version(sql, dialect, change, " WHERE t.# IS NULL OR t.# <= excluded.#");
}

void sql_append_row_lists(GString *sql, guint width, size_t count)
{
    for (size_t row = 0; row < count; row++) {
        g_string_append(sql, row ? ",(" : "(");
        for (guint i = 0; i < width; i++)
            g_string_append(sql, i ? ",?" : "?");
        g_string_append_c(sql, ')');
    }
}

char *sql_insert_rows(const Dialect *dialect, const Change *change, const char *verb, size_t rows)
{
    GString *sql = g_string_new(NULL);

    sql_append_identity_permit(sql, dialect, change);
    g_string_append_printf(sql, "%s INTO %s %s(", verb, change->table->sql_name,
                           change->action == ACTION_INSERT ? "" : "AS t ");
    sql_append_columns(sql, dialect, "", change->columns, change->column_count);
    g_string_append_c(sql, ')');
    sql_append_identity_override(sql, dialect, change);
    g_string_append(sql, " VALUES ");
    sql_append_row_lists(sql, change->column_count, rows);
    if (change->action != ACTION_INSERT)
        sql_append_on_conflict(sql, dialect, change);
    return g_string_free(sql, false);
}
