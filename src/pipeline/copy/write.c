/* Writes a group of tables, or a range of one, in one transaction of the target. */
#include "src/pipeline/copy/cycles.h"
#include "src/pipeline/copy/schema/schema.h"

bool copy_skips(const DatabaseCopy *copy, const TableCopy *table)
{
    return copy->settings->existing == EXISTING_SKIP && table->rows_before > 0;
}

static bool breaks_constraint(const Fault *fault)
{
    return fault->code == FAULT_CONSTRAINT || g_str_has_prefix(fault->sqlstate, "23");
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

static bool has_parent_deleting_early(const TableCopy *table)
{
    for (guint i = 0; i < table->parents->len; i++) {
        if (((TableCopy *)table->parents->pdata[i])->deletion == DELETION_EARLY)
            return true;
    }
    return false;
}

/* A cascade must not take a row that is to stay: its other columns and children would be lost. */
static bool check_early_deletions(DatabaseCopy *copy, TableGroup group, Fault **fault)
{
    for (guint i = 0; i < group.count; i++) {
        const TableCopy *table = group.tables[i];
        int64_t count;
        if (!has_parent_deleting_early(table) || !table->difference)
            continue;
        if (!endpoint_count(&copy->to, table_copy_target_from(table), &count, fault))
            return false;
        if (count != table->rows_before - table->difference->deleted.count)
            return fault_set(fault, FAULT_BAD_REQUEST,
                             "a foreign key deleted rows that are to stay");
    }
    return true;
}

/* Undoes what the actions of foreign keys did. The first difference is kept for the report. */
static bool mirror_again(DatabaseCopy *copy, TableCopy *table, TableWrite *write, Fault **fault)
{
    TableDifference *first = g_steal_pointer(&table->difference);
    DeletionTime deletion = table->deletion;
    bool is_written = mirror_compare(copy, table, fault) &&
                      delete_rows(copy, table, DELETION_FIRST, fault) &&
                      write_rows(copy, table, write, fault);

    g_clear_pointer(&table->difference, table_difference_free);
    table->difference = first;
    table->deletion = deletion;
    return is_written;
}

/* A cascade, or keys that only the target takes for equal, must not cost a mirror a row. */
static bool finish_table(DatabaseCopy *copy, TableCopy *table, TableWrite *write, Fault **fault)
{
    /* Hive has neither, and cannot count rows before their commit. */
    if (copy->settings->existing != EXISTING_MIRROR || copy->to.hive != HIVE_NONE)
        return true;
    return check_count(copy, table, fault) &&
           (!table->is_compared_again ||
            (mirror_again(copy, table, write, fault) && check_count(copy, table, fault)));
}

static bool change_group(DatabaseCopy *copy, TableWrite *write, Fault **fault)
{
    TableGroup group = write->group;

    if (!delete_in_group(copy, group, DELETION_FIRST, fault) ||
        !delete_in_group(copy, group, DELETION_EARLY, fault) ||
        !check_early_deletions(copy, group, fault))
        return false;
    for (guint i = 0; i < group.count; i++) {
        if (!fill_target(copy, group.tables[i], write, fault))
            return table_copy_blame(group.tables[i], fault);
    }
    if (!delete_in_group(copy, group, DELETION_LAST, fault))
        return false;
    for (guint i = 0; i < group.count; i++) {
        if (!finish_table(copy, group.tables[i], write, fault))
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

/* Suspending keys takes privileges and locks, so the plain way is tried first. */
static bool write_group(DatabaseCopy *copy, TableWrite *write, Fault **fault)
{
    if (attempt(copy, write, NULL, fault))
        return true;
    if (!write->has_cycle || !copy->to.engine || !breaks_constraint(*fault))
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

/* Returns whether any had been put off. */
static bool bring_deletions_forward(TableGroup all)
{
    bool has_changed = false;

    for (guint i = 0; i < all.count; i++) {
        if (all.tables[i]->deletion == DELETION_LAST) {
            all.tables[i]->deletion = DELETION_EARLY;
            has_changed = true;
        }
    }
    return has_changed;
}

bool copy_write_mirror(DatabaseCopy *copy, TableGroup all, Fault **fault)
{
    if (!mirror_plan(copy, fault))
        return false;
    if (copy_write_group(copy, all, fault))
        return true;
    if (!breaks_constraint(*fault))
        return false;

    /* A row that waited to be deleted may hold a unique value that a new row needs. */
    if (bring_deletions_forward(all)) {
        g_autoptr(Fault) first = g_steal_pointer(fault);
        session_rollback(&copy->to.scope);
        if (copy_write_group(copy, all, fault))
            return true;
        if (fault_blame(*fault) == BLAME_CIRCUMSTANCE || (*fault)->code == FAULT_COMMIT_UNKNOWN)
            return false;
        fault_clear(fault);
        fault_pass(fault, g_steal_pointer(&first));
    }
    return !(*fault)->hint &&
           fault_hint(fault, "if rows have swapped unique values, use --existing replace");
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
