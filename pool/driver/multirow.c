#include "pool/driver/multirow.h"

bool change_can_merge(const Change *change)
{
    const Table *table = change->table;

    return (change->action == ACTION_UPSERT || change->action == ACTION_INSERT_IGNORE) &&
           !table->has_triggers && !table->has_other_exclusions && !change->returning_count &&
           !change->null_matches_null && change_is_keyed_uniquely(change) &&
           change_fills_required_columns(change);
}

static void append_column(GString *sql, const Dialect *dialect, const char *prefix,
                          const Change *change, guint position)
{
    sql_append_columns(sql, dialect, prefix, &change->columns[position], 1);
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
    if (change->column_count == change->key_count) {
        append_column(sql, dialect, "", change, 0);
        append_column(sql, dialect, " = t.", change, 0);
    }
    for (guint i = change->key_count; i < change->column_count; i++) {
        append_column(sql, dialect, i > change->key_count ? ", " : "", change, i);
        append_column(sql, dialect, " = excluded.", change, i);
    }
    if (change->version != NO_VERSION) {
        append_column(sql, dialect, " WHERE t.", change, change->version);
        append_column(sql, dialect, " IS NULL OR t.", change, change->version);
        append_column(sql, dialect, " <= excluded.", change, change->version);
    }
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
