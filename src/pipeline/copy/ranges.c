/*
 * Splits a large table among the jobs, by the pages of its PostgreSQL source. Each range commits by
 * itself, so only a table that the copy has created is split, and it has PARTIAL_MARK until all are
 * in. Whoever finds that mark takes the table for empty, and discards its rows.
 */
#include <inttypes.h>

#include "src/pipeline/copy/schema/catalog.h"
#include "src/pipeline/copy/schema/schema.h"

enum {
    MIN_RANGE_BYTES = 8 * 1024 * 1024,
    /* An older server would read the whole table for each range. */
    VERSION_SCANNING_RANGES = 140000,
};

static bool mark(DatabaseCopy *copy, const TableCopy *table, const char *comment, Fault **fault)
{
    g_autofree char *sql =
        g_strdup_printf("COMMENT ON TABLE %s IS '%s'", table->target->sql_name, comment);

    return endpoint_execute(&copy->to, sql, fault);
}

static bool measure(DatabaseCopy *copy, TableCopy *table, int64_t *bytes, Fault **fault)
{
    g_autoptr(Arena) arena = arena_new();
    const char *name = engine_quote_text(copy->from.engine, arena, table->source->sql_name);
    /* A login that may read each column, but not the table, may not read ctid. */
    const char *size = ARENA_TEXT(arena,
                                  "SELECT pg_table_size(%s) AS n WHERE has_table_privilege(%s, "
                                  "'SELECT') AND current_setting('server_version_num')::int >= %d",
                                  name, name, VERSION_SCANNING_RANGES);
    const char *pages = ARENA_TEXT(
        arena, "SELECT pg_relation_size(%s) / current_setting('block_size')::int AS n", name);

    return endpoint_number(&copy->from, size, bytes, fault) &&
           (*bytes < MIN_RANGE_BYTES || endpoint_number(&copy->from, pages, &table->pages, fault));
}

static bool split(DatabaseCopy *copy, TableCopy *table, Fault **fault)
{
    int64_t bytes;

    if (!measure(copy, table, &bytes, fault))
        return false;

    int64_t count = MIN(MIN(copy->settings->jobs, table->pages), bytes / MIN_RANGE_BYTES);
    if (count < 2)
        return true;
    table->range_count = (guint)count;
    return mark(copy, table, PARTIAL_MARK, fault);
}

bool ranges_plan(DatabaseCopy *copy, Fault **fault)
{
    if (!copy->snapshot || !endpoint_is_postgres(&copy->to))
        return true;
    for (guint i = 0; i < copy->tables->len; i++) {
        TableCopy *table = copy->tables->pdata[i];
        /* With keys, ranges in transactions of their own could wait for each other. */
        if (schema_table_is_bare(table) && !table->is_in_cycle && !split(copy, table, fault))
            return table_copy_blame(table, fault);
    }
    return true;
}

/* The last is open at its end, so that each row is in a range whatever the count of pages was. */
char *ranges_select(const TableCopy *table, guint range)
{
    GString *sql = g_string_new(table->select);

    g_string_append_printf(sql, " WHERE ctid >= '(%" PRId64 ",0)'",
                           table->pages * range / table->range_count);
    if (range + 1 < table->range_count)
        g_string_append_printf(sql, " AND ctid < '(%" PRId64 ",0)'",
                               table->pages * (range + 1) / table->range_count);
    return g_string_free(sql, false);
}

bool ranges_mark_whole(DatabaseCopy *copy, const TableCopy *table, Fault **fault)
{
    return mark(copy, table, UNFINISHED_MARK, fault);
}

bool ranges_find_leftovers(DatabaseCopy *copy, TableCopy *table, Fault **fault)
{
    if (!endpoint_is_postgres(&copy->to))
        return true;

    g_autoptr(Arena) arena = arena_new();
    const char *marks =
        ARENA_TEXT(arena,
                   "pg_description WHERE classoid = 'pg_class'::regclass AND objsubid = 0"
                   " AND objoid = %s::regclass AND description = '" PARTIAL_MARK "'",
                   engine_quote_text(copy->to.engine, arena, table->target->sql_name));
    int64_t count = 0;
    bool is_counted = endpoint_count(&copy->to, marks, &count, fault);
    table->has_leftovers = count > 0;
    return is_counted;
}

bool ranges_discard(DatabaseCopy *copy, const TableCopy *table, Fault **fault)
{
    const char *name = table->target->sql_name;
    g_autofree char *sql = g_strdup_printf(
        "TRUNCATE ONLY %s;\nCOMMENT ON TABLE %s IS '" UNFINISHED_MARK "'", name, name);

    return endpoint_execute(&copy->to, sql, fault);
}
