#include "src/write/plan/schema_check.h"

/* How far the open transaction has used and checked a table. */
typedef enum {
    TABLE_UNUSED,
    TABLE_REQUIRED, /* to be checked before the commit */
    TABLE_WRITTEN,  /* likewise, and it has had whatever check comes before a row */
    TABLE_LOCKED,   /* checked, and it cannot change */
} TableState;

/* The same for the foreign keys that point at it. */
typedef enum {
    REFERENCES_UNUSED,
    REFERENCES_USED, /* to be checked before the commit */
    REFERENCES_CHECKED,
} ReferenceState;

typedef struct {
    char *catalog, *schema, *name; /* as they were asked for */
    Table *planned;
    Table *latest; /* equal to that, but perhaps with a newer stamp */
    guint holders; /* targets that still use it */
    TableState state;
    ReferenceState references;
} CheckedTable;

struct SchemaCheck {
    Connection *connection;
    SchemaCache *cache;
    GHashTable *tables; /* of CheckedTable, by `planned` */
    bool saw_change;
};

static void checked_table_free(void *data)
{
    CheckedTable *table = data;
    g_free(table->catalog);
    g_free(table->schema);
    g_free(table->name);
    table_unref(table->planned);
    table_unref(table->latest);
    g_free(table);
}

SchemaCheck *schema_check_new(Connection *connection, SchemaCache *cache)
{
    SchemaCheck *check = g_new(SchemaCheck, 1);
    *check = (SchemaCheck){ connection, cache,
                            g_hash_table_new_full(NULL, NULL, NULL, checked_table_free) };
    return check;
}

void schema_check_free(SchemaCheck *check)
{
    g_hash_table_unref(check->tables);
    g_free(check);
}

void schema_check_add(SchemaCheck *check, const TableName *name, Table *table, bool is_required)
{
    CheckedTable *found = g_hash_table_lookup(check->tables, table);
    if (!found) {
        found = g_new(CheckedTable, 1);
        *found = (CheckedTable){ g_strdup(name->catalog), g_strdup(name->schema),
                                 g_strdup(name->name), table_ref(table), table_ref(table) };
        g_hash_table_insert(check->tables, table, found);
    }
    found->holders++;
    if (is_required && found->state == TABLE_UNUSED)
        found->state = TABLE_REQUIRED;
}

void schema_check_release(SchemaCheck *check, const Table *table)
{
    CheckedTable *found = g_hash_table_lookup(check->tables, table);
    found->holders--;
}

static Table *describe_again(const SchemaCheck *check, const CheckedTable *table, Fault **fault)
{
    Connection *connection = check->connection;
    const Table *planned = table->planned;

    /* Users' SQL may since have given the name another meaning, but the rows went to this table. */
    if (connection->dirty) {
        TableName place = { planned->catalog, planned->schema, planned->name };
        return connection->driver->describe(connection, &place, fault);
    }
    TableName name = { table->catalog, table->schema, table->name };
    return schema_cache_describe(check->cache, connection, &name, FRESHNESS_REREAD, fault);
}

/* Much that changes a stamp, such as a new partition, makes no difference to a write. */
static bool compare_description(SchemaCheck *check, CheckedTable *table, Fault **fault)
{
    g_autoptr(Fault) failure = NULL;
    g_autoptr(Table) current = describe_again(check, table, &failure);

    if (current && table_equal(current, table->planned)) {
        table_unref(table->latest);
        table->latest = g_steal_pointer(&current);
        return true;
    }
    if (failure && fault_blame(failure) == BLAME_CIRCUMSTANCE)
        return fault_pass(fault, g_steal_pointer(&failure));
    check->saw_change = true;
    return fault_set(fault, FAULT_DEADLOCK, "table %s changed during the write",
                     QUOTED(table->planned->name));
}

/* `read_stamp` may be NULL. */
static bool compare(SchemaCheck *check, CheckedTable *table, StampReader *read_stamp, Fault **fault)
{
    if (!read_stamp)
        return compare_description(check, table, fault);

    uint64_t stamp;
    if (!read_stamp(check->connection, table->latest, &stamp, fault))
        return false;
    return stamp == table->latest->stamp || compare_description(check, table, fault);
}

bool schema_check_table(SchemaCheck *check, const Table *table, Fault **fault)
{
    const Driver *driver = check->connection->driver;
    CheckedTable *found = g_hash_table_lookup(check->tables, table);

    if (found->state == TABLE_WRITTEN || found->state == TABLE_LOCKED)
        return true;
    if (driver->lock_and_stamp) {
        found->state = TABLE_LOCKED;
        return compare(check, found, driver->lock_and_stamp, fault);
    }
    found->state = TABLE_WRITTEN;
    /* The later check comes too late for rows that cannot be rolled back. */
    bool may_stay = table->nontransactional || check->connection->dialect->has_storage_engines;
    return !may_stay || compare(check, found, driver->stamp, fault);
}

static bool compare_references(SchemaCheck *check, CheckedTable *table, Fault **fault)
{
    Connection *connection = check->connection;
    bool unchanged;

    table->references = REFERENCES_CHECKED;
    if (!connection->driver->check_references(connection, table->latest, &unchanged, fault))
        return false;
    return unchanged || compare_description(check, table, fault);
}

static bool goes_to_table(const Row *row)
{
    return row->plan && !row->plan->template;
}

bool schema_check_rows(SchemaCheck *check, const Row *rows, size_t count, Fault **fault)
{
    const Table *previous = NULL;

    for (const Row *row = rows; row < rows + count; row++) {
        if (!goes_to_table(row) || row->plan->change.table == previous)
            continue;
        previous = row->plan->change.table;
        if (!schema_check_table(check, previous, fault))
            return false;
    }
    return true;
}

bool schema_check_references(SchemaCheck *check, const Row *rows, size_t count, Fault **fault)
{
    const Driver *driver = check->connection->driver;
    const Plan *previous = NULL;

    for (const Row *row = rows; driver->check_references && row < rows + count; row++) {
        if (!goes_to_table(row) || row->plan == previous)
            continue;
        previous = row->plan;
        CheckedTable *table = g_hash_table_lookup(check->tables, previous->change.table);
        if (table->references != REFERENCES_UNUSED)
            continue;
        if (driver->lock_and_stamp && !compare_references(check, table, fault))
            return false;
        if (!driver->lock_and_stamp && plan_deletes(previous))
            table->references = REFERENCES_USED;
    }
    return true;
}

void schema_check_forget_locks(SchemaCheck *check)
{
    GHashTableIter each;
    g_hash_table_iter_init(&each, check->tables);
    for (void *value; g_hash_table_iter_next(&each, NULL, &value);) {
        CheckedTable *table = value;
        if (table->state == TABLE_LOCKED)
            table->state = TABLE_REQUIRED;
        if (table->references == REFERENCES_CHECKED)
            table->references = REFERENCES_UNUSED;
    }
}

static gboolean is_due(G_GNUC_UNUSED void *key, void *value, G_GNUC_UNUSED void *unused)
{
    const CheckedTable *table = value;
    return table->state == TABLE_REQUIRED || table->state == TABLE_WRITTEN;
}

bool schema_check_finish(SchemaCheck *check, Fault **fault)
{
    GHashTableIter each;
    g_hash_table_iter_init(&each, check->tables);
    for (void *value; g_hash_table_iter_next(&each, NULL, &value);) {
        CheckedTable *table = value;
        if (is_due(NULL, table, NULL) &&
            !compare(check, table, check->connection->driver->stamp, fault))
            return false;
        if (table->references == REFERENCES_USED && !compare_references(check, table, fault))
            return false;
        table->state = TABLE_UNUSED;
        table->references = REFERENCES_UNUSED;
        if (table->holders == 0)
            g_hash_table_iter_remove(&each);
    }
    return true;
}

bool schema_check_commit(SchemaCheck *check, bool may_defer, Fault **fault)
{
    Connection *connection = check->connection;
    const Driver *driver = connection->driver;
    CheckedTable *last = NULL;

    if (may_defer && driver->commit_if_unchanged)
        last = g_hash_table_find(check->tables, is_due, NULL);
    g_autoptr(Table) trusted = last ? table_ref(last->latest) : NULL;
    if (last)
        last->state = TABLE_UNUSED;
    if (!schema_check_finish(check, fault))
        return false;
    return trusted ? driver->commit_if_unchanged(connection, trusted, fault)
                   : driver->commit(connection, fault);
}

bool schema_check_saw_change(const SchemaCheck *check)
{
    return check->saw_change;
}

bool schema_check_finds_change(SchemaCheck *check)
{
    GHashTableIter each;
    g_hash_table_iter_init(&each, check->tables);
    for (void *value; g_hash_table_iter_next(&each, NULL, &value);) {
        CheckedTable *table = value;
        if (!compare(check, table, check->connection->driver->stamp, NULL))
            return check->saw_change;
        /* It may have been changed, and changed back. */
        if (table->latest->stamp != table->planned->stamp)
            return true;
    }
    return false;
}
