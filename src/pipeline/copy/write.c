/* Writes a group of tables, or a range of one, in one transaction of the target. */
#include "src/pipeline/copy/cycles.h"
#include "src/pipeline/copy/schema/schema.h"

bool copy_skips(const DatabaseCopy *copy, const TableCopy *table)
{
    return copy->settings->existing == EXISTING_SKIP && table->rows_before > 0;
}

static bool empty_target(DatabaseCopy *copy, const TableCopy *table, Fault **fault)
{
    g_autofree char *sql = g_strconcat("DELETE FROM ", table_copy_target_from(table), NULL);

    return endpoint_execute(&copy->to, sql, fault);
}

static void start_writing(TableCopy *table)
{
    table->written = 0;
    table->activity = ACTIVITY_WRITING;
}

static bool delete_rows(DatabaseCopy *copy, TableCopy *table, DeletionTime time, Fault **fault)
{
    if (table->deletion != time)
        return true;
    if (!table->difference)
        return empty_target(copy, table, fault);

    start_writing(table);
    bool is_deleted =
        copy_spooled_rows(copy, table, table->difference->deleted.rows, "delete", fault);
    table->activity = ACTIVITY_NONE;
    return is_deleted;
}

/* An update may free a unique value that a new row takes. */
static bool write_rows(DatabaseCopy *copy, TableCopy *table, TableWrite *write, Fault **fault)
{
    const TableDifference *difference = table->difference;

    if (!difference)
        return copy_rows(copy, table, write, fault);
    return copy_spooled_rows(copy, table, difference->updated.rows, "upsert", fault) &&
           copy_spooled_rows(copy, table, difference->inserted.rows, "upsert", fault);
}

/* Adds the primary key, and moves the table's sequences past its rows. */
static bool follow_rows(DatabaseCopy *copy, const TableCopy *table, Fault **fault)
{
    if (!schema_add_primary_key(copy, table, fault))
        return false;
    if (table->source_rows == 0)
        return true;

    g_autoptr(SessionRequest) request =
        endpoint_request(&copy->to, OPERATION_SEQUENCES, table->name);
    return session_perform(request, fault);
}

static bool fill_target(DatabaseCopy *copy, TableCopy *table, TableWrite *write, Fault **fault)
{
    if (copy_skips(copy, table))
        return true;

    start_writing(table);
    bool is_written = write_rows(copy, table, write, fault);
    table->activity = ACTIVITY_NONE;
    return is_written && follow_rows(copy, table, fault);
}

static bool check_count(DatabaseCopy *copy, const TableCopy *table, Fault **fault)
{
    int64_t count;

    return endpoint_count(&copy->to, table_copy_target_from(table), &count, fault) &&
           table_copy_check_count(table, copy->settings->existing, count, fault);
}

/* Children lose their rows before their parents, and get them afterwards. */
static bool delete_in_group(DatabaseCopy *copy, TableGroup group, DeletionTime time, Fault **fault)
{
    for (guint i = group.count; i-- > 0;) {
        if (!delete_rows(copy, group.tables[i], time, fault))
            return table_copy_blame(group.tables[i], fault);
    }
    return true;
}

static bool change_group(DatabaseCopy *copy, TableWrite *write, Fault **fault)
{
    TableGroup group = write->group;

    if (!delete_in_group(copy, group, DELETION_FIRST, fault))
        return false;
    for (guint i = 0; i < group.count; i++) {
        if (!fill_target(copy, group.tables[i], write, fault))
            return table_copy_blame(group.tables[i], fault);
    }
    if (!delete_in_group(copy, group, DELETION_LAST, fault))
        return false;

    /* A cascade, or keys that only the target takes for equal, must not cost a mirror a row. */
    for (guint i = 0; i < group.count; i++) {
        if (group.tables[i]->difference && !check_count(copy, group.tables[i], fault))
            return table_copy_blame(group.tables[i], fault);
    }
    return true;
}

/* `keys` has the foreign keys that are to wait for the last row, or is NULL. */
static bool attempt(DatabaseCopy *copy, TableWrite *write, const SchemaCatalog *keys, Fault **fault)
{
    TableGroup group = write->group;

    if (!endpoint_begin(&copy->to, fault))
        return false;
    if (keys && !cycles_suspend_keys(copy, group, keys, fault))
        return false;
    if (!change_group(copy, write, fault))
        return false;
    if (keys && !cycles_restore_keys(copy, group, keys, fault))
        return false;
    if (!session_commit(endpoint_use(&copy->to), fault))
        return group.count == 1 && table_copy_blame(group.tables[0], fault);
    *copy->has_committed = true;
    return true;
}

/* Suspending keys takes privileges and locks, so it is tried only after the plain way has failed.
 */
static bool write_group(DatabaseCopy *copy, TableWrite *write, Fault **fault)
{
    if (attempt(copy, write, NULL, fault))
        return true;
    if (!write->has_cycle || !copy->to.engine ||
        ((*fault)->code != FAULT_CONSTRAINT && !g_str_has_prefix((*fault)->sqlstate, "23")))
        return false;

    fault_clear(fault);
    session_rollback(&copy->to.scope);
    g_autoptr(SchemaCatalog) keys =
        schema_catalog_read(&copy->to, copy->to.schema, 1U << PART_KEYS, fault);
    return keys && attempt(copy, write, keys, fault);
}

static bool write_range(DatabaseCopy *copy, TableWrite *write, Fault **fault)
{
    TableCopy *table = write->group.tables[0];

    table->activity = ACTIVITY_WRITING;
    write->written = 0;
    if (endpoint_begin(&copy->to, fault) && copy_rows(copy, table, write, fault) &&
        session_commit(endpoint_use(&copy->to), fault))
        return true;
    table->written -= write->written;
    (*fault)->record = 0; /* its place in a range is no help */
    return table_copy_blame(table, fault);
}

/* Records have the last word on rows that failed unparsed, and tell which row and column it was. */
static bool falls_back(DatabaseCopy *copy, TableWrite *write, Fault **fault)
{
    if (!write->was_raw || fault_blame(*fault) == BLAME_CIRCUMSTANCE ||
        (*fault)->code == FAULT_COMMIT_UNKNOWN)
        return false;
    fault_clear(fault);
    session_rollback(&copy->to.scope);
    write->avoids_raw = true;
    write->was_raw = false;
    return true;
}

bool copy_write_group(DatabaseCopy *copy, TableGroup group, Fault **fault)
{
    TableWrite write = { group };

    if (group.count == 1 && copy_skips(copy, group.tables[0]))
        return true;
    for (guint i = 0; i < group.count; i++)
        write.has_cycle |= group.tables[i]->is_in_cycle;
    return write_group(copy, &write, fault) ||
           (falls_back(copy, &write, fault) && write_group(copy, &write, fault));
}

bool copy_write_range(DatabaseCopy *copy, TableGroup table, guint range, Fault **fault)
{
    TableWrite write = { table, range };

    return write_range(copy, &write, fault) ||
           (falls_back(copy, &write, fault) && write_range(copy, &write, fault));
}

/* It is counted, since another copy may have taken the ranges for leftovers. */
bool copy_complete_table(DatabaseCopy *copy, TableCopy *table, Fault **fault)
{
    table->activity = ACTIVITY_INDEXING;
    if (!table_copy_check_arrival(table, table->written, fault) ||
        !endpoint_begin(&copy->to, fault) || !ranges_mark_whole(copy, table, fault) ||
        !follow_rows(copy, table, fault) || !check_count(copy, table, fault) ||
        !session_commit(endpoint_use(&copy->to), fault))
        return table_copy_blame(table, fault);
    *copy->has_committed = true;
    return true;
}
