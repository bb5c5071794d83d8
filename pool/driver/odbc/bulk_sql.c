/* An upsert, or an insert that skips rows which are there, as MERGE. */
#include "pool/driver/multirow.h"
#include "pool/driver/odbc/bulk.h"

static void append_parameters(GString *sql, const Change *change)
{
    for (guint i = 0; i < change->column_count; i++) {
        const Type *type = &change->columns[i]->type;
        g_string_append(sql, i ? ", " : "");
        if (type_compares_by_cast(type))
            g_string_append_printf(sql, "CAST(? AS %s)", type->name);
        else
            g_string_append_c(sql, '?');
    }
}

static bool append_casts(GString *sql, const Dialect *dialect, const Change *change)
{
    for (guint i = 0; i < change->column_count; i++) {
        g_string_append(sql, i ? ", CAST(? AS " : "CAST(? AS ");
        if (!odbc_append_type(dialect, sql, &change->columns[i]->type, false))
            return false;
        g_string_append_c(sql, ')');
    }
    return true;
}

static bool append_source(GString *sql, const Profile *profile, const Change *change, size_t rows)
{
    const Dialect *dialect = &profile->dialect;
    guint count = change->column_count;

    for (size_t row = 0; row < rows; row++) {
        if (profile->merge == MERGE_FROM_DUAL) {
            g_string_append(sql, row ? " UNION ALL SELECT " : "(SELECT ");
            sql_append_each(sql, dialect, change, 0, count, "? #", ", ");
            g_string_append(sql, " FROM DUAL");
            continue;
        }
        g_string_append(sql, row ? ", (" : "(VALUES (");
        if (profile->merge == MERGE_LOCKED_VALUES)
            append_parameters(sql, change);
        else if (!append_casts(sql, dialect, change))
            return false;
        g_string_append_c(sql, ')');
    }
    g_string_append(sql, ") s");
    if (profile->merge != MERGE_FROM_DUAL) {
        g_string_append(sql, " (");
        sql_append_each(sql, dialect, change, 0, count, "#", ", ");
        g_string_append_c(sql, ')');
    }
    return true;
}

static void append_update(GString *sql, const Profile *profile, const Change *change)
{
    const Dialect *dialect = &profile->dialect;
    bool checks_last = profile->merge == MERGE_FROM_DUAL;

    g_string_append(sql, " WHEN MATCHED");
    if (!checks_last)
        sql_append_version(sql, dialect, change, " AND (t.# IS NULL OR t.# <= s.#)");
    g_string_append(sql, " THEN UPDATE SET ");
    sql_append_each(sql, dialect, change, change->key_count, change->column_count, "# = s.#", ", ");
    if (checks_last)
        sql_append_version(sql, dialect, change, " WHERE t.# IS NULL OR t.# <= s.#");
}

char *odbc_merge_sql(const Profile *profile, const Change *change, size_t rows)
{
    const Dialect *dialect = &profile->dialect;
    bool is_sqlserver = profile->merge == MERGE_LOCKED_VALUES;
    g_autoptr(GString) sql = g_string_new(NULL);

    /* With only keys there is nothing to set, and a row that matched would not be counted. */
    if (change->action == ACTION_UPSERT && change->column_count == change->key_count)
        return NULL;

    sql_append_identity_permit(sql, dialect, change);
    /* Without the hint, two MERGEs may both find a key missing. */
    g_string_append_printf(sql, "MERGE INTO %s %st USING ", change->table->sql_name,
                           is_sqlserver ? "WITH (HOLDLOCK) AS " : "");
    if (!append_source(sql, profile, change, rows))
        return NULL;
    g_string_append(sql, " ON (");
    sql_append_each(sql, dialect, change, 0, change->key_count, "t.# = s.#", " AND ");
    g_string_append_c(sql, ')');
    if (change->action == ACTION_UPSERT)
        append_update(sql, profile, change);
    g_string_append(sql, " WHEN NOT MATCHED THEN INSERT (");
    sql_append_each(sql, dialect, change, 0, change->column_count, "#", ", ");
    g_string_append(sql, ") VALUES (");
    sql_append_each(sql, dialect, change, 0, change->column_count, "s.#", ", ");
    g_string_append(sql, is_sqlserver ? ");" : ")");
    return g_strdup(sql->str);
}
