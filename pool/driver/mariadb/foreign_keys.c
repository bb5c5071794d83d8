/* The foreign keys that point at a table. */
#include "pool/driver/mariadb/catalog.h"
#include "pool/driver/mariadb/stamp.h"
#include "pool/driver/mariadb/wire.h"

static bool includes_column(const GArray *columns, guint column)
{
    for (guint i = 0; i < columns->len; i++) {
        if (g_array_index(columns, int, i) == (int)column)
            return true;
    }
    return false;
}

static bool include_key(const GArray *columns, const Key *key)
{
    guint found = 0;

    while (found < key->count && includes_column(columns, key->columns[found]))
        found++;
    return found == key->count;
}

static bool include_a_key(const Table *table, const GArray *columns)
{
    for (guint i = 0; i < table->keys->len; i++) {
        if (include_key(columns, table->keys->pdata[i]))
            return true;
    }
    return false;
}

/* This opens every table of the schema. For every schema, it would open every tenant's. */
#define FOREIGN_KEYS                                                                               \
    "SELECT CONSTRAINT_NAME, REFERENCED_COLUMN_NAME, LOWER(REFERENCED_TABLE_NAME),"                \
    " LOWER(TABLE_NAME), REFERENCED_TABLE_NAME FROM information_schema.KEY_COLUMN_USAGE"           \
    " WHERE TABLE_SCHEMA = ? AND REFERENCED_TABLE_SCHEMA = ? ORDER BY CONSTRAINT_NAME"

/* Its columns. Whether the case of names counts is a setting, so the links are in lower case. */
enum {
    FOREIGN_KEY_NAME,
    FOREIGN_KEY_COLUMN,
    FOREIGN_KEY_TO,
    FOREIGN_KEY_FROM,
    FOREIGN_KEY_PARENT,
};

/*
 * InnoDB's own list is complete, but needs the PROCESS privilege. This counts its keys, and the
 * columns of those that point into a schema, which it spells as the name of a directory.
 */
#define COUNT_ALL_FOREIGN_KEYS                                                                     \
    "SELECT COUNT(*), SUM(IF(LOWER(TRIM(TRAILING '@@@' FROM SUBSTRING_INDEX(REF_NAME, '/', 1)))"   \
    " = LOWER(CONVERT(CAST(CONVERT(? USING filename) AS BINARY) USING ascii)), N_COLS, 0))"        \
    " FROM information_schema.INNODB_SYS_FOREIGN"

/* To open a table takes the server about as long as reordering saves on this many rows. */
static const guint ROWS_PER_TABLE = 4;
/* It counts this many foreign keys in less time than reordering saves on one. */
static const guint FOREIGN_KEYS_PER_ROW = 8;

static bool is_own_descendant(const Rows *rows, const char *name)
{
    g_autoptr(GHashTable) descendants = g_hash_table_new(g_str_hash, g_str_equal);

    for (bool grew = true; grew;) {
        grew = false;
        for (guint i = 0; i < rows->len; i++) {
            char **row = rows_at(rows, i);
            if (g_str_equal(row[FOREIGN_KEY_TO], name) ||
                g_hash_table_contains(descendants, row[FOREIGN_KEY_TO]))
                grew |= g_hash_table_add(descendants, row[FOREIGN_KEY_FROM]);
        }
    }
    return g_hash_table_contains(descendants, name);
}

/* From rows of FOREIGN_KEYS. */
static uint32_t seen_children_flags(const Rows *rows, const Table *table)
{
    g_autoptr(GArray) columns = g_array_new(false, false, sizeof(int));
    const Key *primary = table->primary_key;
    uint32_t flags = 0;

    for (guint i = 0; i < rows->len; i++) {
        char **row = rows->pdata[i];
        if (g_ascii_strcasecmp(row[FOREIGN_KEY_PARENT], table->name) != 0)
            continue;
        int position = table_find_column(table, row[FOREIGN_KEY_COLUMN]);

        g_array_append_val(columns, position);
        if (i + 1 < rows->len &&
            g_str_equal(row[FOREIGN_KEY_NAME], rows_at(rows, i + 1)[FOREIGN_KEY_NAME]))
            continue;
        if (!flags && is_own_descendant(rows, row[FOREIGN_KEY_TO]))
            flags |= MARIADB_HAS_TANGLED_CHILDREN;
        flags |= MARIADB_HAS_CHILDREN;
        if (!include_a_key(table, columns))
            flags |= MARIADB_SHARES_CHILDREN;
        if (!primary || primary->count != columns->len || !include_key(columns, primary))
            flags |= MARIADB_HAS_TANGLED_CHILDREN;
        g_array_set_size(columns, 0);
    }
    return flags;
}

/* A foreign key needs an index to point at, and leads back only to a table that has one itself. */
static uint32_t possible_children_flags(const Table *table)
{
    if (table->native_flags & MARIADB_HAS_SECONDARY_INDEX || table->parents->len > 0)
        return MARIADB_HAS_CHILDREN | MARIADB_HAS_TANGLED_CHILDREN;
    return table->primary_key ? MARIADB_HAS_CHILDREN : 0;
}

static uint32_t children_flags(const Mariadb *maria, const Table *table)
{
    uint32_t flags = seen_children_flags(maria->foreign_keys, table);
    return maria->lacks_foreign_keys ? flags | possible_children_flags(table) : flags;
}

/* FOREIGN_KEYS leaves out other schemas, and the tables on which the account has no privilege. */
static bool look_for_unseen_keys(Mariadb *maria, const char *schema, const Rows *seen,
                                 Fault **fault)
{
    g_autoptr(Fault) refusal = NULL;
    g_autoptr(Rows) counts = mariadb_query(maria, &refusal, COUNT_ALL_FOREIGN_KEYS, schema, NULL);

    if (!counts && refusal->code != FAULT_SQL_ERROR)
        return fault_pass(fault, g_steal_pointer(&refusal));
    maria->lacks_foreign_keys = !counts || catalog_number(rows_at(counts, 0)[1], 0) != seen->len;
    if (counts)
        maria->fewest_to_reorder +=
            (guint)catalog_number(rows_at(counts, 0)[0], 0) / FOREIGN_KEYS_PER_ROW;
    return true;
}

static void forget_foreign_keys(Mariadb *maria)
{
    g_clear_pointer(&maria->foreign_keys, g_ptr_array_unref);
    g_clear_pointer(&maria->foreign_keys_schema, g_free);
}

/* They may be out of date: mariadb_check_references runs before any write that relies on them. */
static bool recall_foreign_keys(Mariadb *maria, const char *schema, Fault **fault)
{
    if (maria->foreign_keys && g_str_equal(maria->foreign_keys_schema, schema))
        return true;
    forget_foreign_keys(maria);
    g_autoptr(Rows) tables = mariadb_query(
        maria, fault,
        "SELECT COUNT(TABLE_NAME) FROM information_schema.TABLES WHERE TABLE_SCHEMA = ?", schema,
        NULL);
    if (!tables)
        return false;
    maria->fewest_to_reorder = (guint)catalog_number(rows_at(tables, 0)[0], 0) * ROWS_PER_TABLE;

    g_autoptr(Rows) seen = mariadb_query(maria, fault, FOREIGN_KEYS, schema, schema, NULL);
    /* Rows for MySQL are never reordered, since its lock timeouts are too long for that. */
    if (!seen || (maria->is_mariadb && !look_for_unseen_keys(maria, schema, seen, fault)))
        return false;
    maria->foreign_keys_schema = g_strdup(schema);
    maria->foreign_keys = g_steal_pointer(&seen);
    return true;
}

bool mariadb_read_children(Mariadb *maria, Table *table, Fault **fault)
{
    if (!recall_foreign_keys(maria, table->schema, fault))
        return false;
    uint32_t flags = children_flags(maria, table);
    table->native_flags |= flags;
    table->fewest_to_reorder = maria->fewest_to_reorder;
    /* InnoDB fires no triggers for what cascades. */
    if (flags == MARIADB_HAS_CHILDREN && !table->is_referenced)
        table->cascades = CASCADES_ORDERED;
    table->is_referenced |= flags != 0;
    /* The cascades of different rows can meet. */
    table->has_other_exclusions |= (flags & MARIADB_SHARES_CHILDREN) != 0;
    return true;
}

bool mariadb_check_references(Connection *connection, const Table *table, bool *unchanged,
                              Fault **fault)
{
    Mariadb *maria = mariadb_of(connection);

    /* Rows for such a table go in order anyway. */
    *unchanged = table_has_opaque_triggers(table);
    if (*unchanged)
        return true;
    forget_foreign_keys(maria);
    if (!recall_foreign_keys(maria, table->schema, fault))
        return false;
    *unchanged = children_flags(maria, table) ==
                 (table->native_flags & ~(MARIADB_UNSTAMPED | MARIADB_HAS_SECONDARY_INDEX));
    return true;
}
