/* Writes a group of tables in one transaction of the target. */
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

static bool delete_rows(DatabaseCopy *copy, TableCopy *table, DeletionTime time, Fault **fault)
{
    if (table->deletion != time)
        return true;
    if (!table->difference)
        return empty_target(copy, table, fault);
    return copy_spooled_rows(copy, table, table->difference->deleted.rows, "delete", fault);
}

/* An update may free a unique value that a new row takes. */
static bool write_rows(DatabaseCopy *copy, TableCopy *table, Fault **fault)
{
    const TableDifference *difference = table->difference;

    if (!difference)
        return copy_rows(copy, table, fault);
    return copy_spooled_rows(copy, table, difference->updated.rows, "upsert", fault) &&
           copy_spooled_rows(copy, table, difference->inserted.rows, "upsert", fault);
}

/* Writes the rows, and moves the table's sequences past them. */
static bool fill_target(DatabaseCopy *copy, TableCopy *table, Fault **fault)
{
    if (copy_skips(copy, table))
        return true;
    if (!write_rows(copy, table, fault) || !schema_add_primary_key(copy, table, fault))
        return false;
    if (table->source_rows == 0)
        return true;

    g_autoptr(SessionRequest) request =
        endpoint_request(&copy->to, OPERATION_SEQUENCES, table->name);
    return session_perform(request, fault);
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

static bool change_group(DatabaseCopy *copy, TableGroup group, Fault **fault)
{
    if (!delete_in_group(copy, group, DELETION_FIRST, fault))
        return false;
    for (guint i = 0; i < group.count; i++) {
        if (!fill_target(copy, group.tables[i], fault))
            return table_copy_blame(group.tables[i], fault);
    }
    if (!delete_in_group(copy, group, DELETION_LAST, fault))
        return false;

    /* A cascade, or keys that only the target takes for equal, must not cost a mirror a row. */
    for (guint i = 0; i < group.count; i++) {
        const TableCopy *table = group.tables[i];
        int64_t count;
        if (table->difference &&
            (!endpoint_count(&copy->to, table_copy_target_from(table), &count, fault) ||
             !table_copy_check_count(table, copy->settings->existing, count, fault)))
            return table_copy_blame(table, fault);
    }
    return true;
}

/* `keys` has the foreign keys that are to wait for the last row, or is NULL. */
static bool attempt(DatabaseCopy *copy, TableGroup group, const SchemaCatalog *keys, Fault **fault)
{
    if (!session_begin(endpoint_use(&copy->to), false, fault))
        return false;
    if (keys && !cycles_suspend_keys(copy, group, keys, fault))
        return false;
    if (!change_group(copy, group, fault))
        return false;
    if (keys && !cycles_restore_keys(copy, group, keys, fault))
        return false;
    if (!session_commit(endpoint_use(&copy->to), fault))
        return group.count == 1 && table_copy_blame(group.tables[0], fault);
    *copy->has_committed = true;
    return true;
}

static bool may_blame_order(const DatabaseCopy *copy, TableGroup group, const Fault *fault)
{
    bool has_cycle = false;

    for (guint i = 0; i < group.count; i++)
        has_cycle |= group.tables[i]->is_in_cycle;
    return has_cycle && copy->to.engine &&
           (fault->code == FAULT_CONSTRAINT || g_str_has_prefix(fault->sqlstate, "23"));
}

/* Suspending keys takes privileges and locks, so it is tried only after the plain way has failed.
 */
bool copy_write_group(DatabaseCopy *copy, TableGroup group, Fault **fault)
{
    if (group.count == 1 && copy_skips(copy, group.tables[0]))
        return true;
    if (attempt(copy, group, NULL, fault))
        return true;
    if (!may_blame_order(copy, group, *fault))
        return false;

    fault_clear(fault);
    session_rollback(&copy->to.scope);
    g_autoptr(SchemaCatalog) keys =
        schema_catalog_read(&copy->to, copy->to.schema, 1U << PART_KEYS, fault);
    return keys && attempt(copy, group, keys, fault);
}
