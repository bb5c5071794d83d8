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

/* To open a table takes the server about as long as reordering saves on this many rows. */
static const guint ROWS_PER_TABLE = 4;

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
static uint32_t children_flags(const Rows *rows, const Table *table)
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

static void forget_foreign_keys(Mariadb *maria)
{
    g_clear_pointer(&maria->foreign_keys, g_ptr_array_unref);
    g_clear_pointer(&maria->foreign_keys_schema, g_free);
}

/* They may be out of date: mariadb_check_references runs before any write that relies on them. */
static const Rows *recall_foreign_keys(Mariadb *maria, const char *schema, Fault **fault)
{
    if (maria->foreign_keys && g_str_equal(maria->foreign_keys_schema, schema))
        return maria->foreign_keys;
    forget_foreign_keys(maria);
    g_autoptr(Rows) tables = mariadb_query(
        maria, fault,
        "SELECT COUNT(TABLE_NAME) FROM information_schema.TABLES WHERE TABLE_SCHEMA = ?", schema,
        NULL);
    if (!tables)
        return NULL;
    maria->tables_in_schema = (guint)catalog_number(rows_at(tables, 0)[0], 0);
    maria->foreign_keys_schema = g_strdup(schema);
    maria->foreign_keys = mariadb_query(maria, fault, FOREIGN_KEYS, schema, schema, NULL);
    return maria->foreign_keys;
}

bool mariadb_read_children(Mariadb *maria, Table *table, Fault **fault)
{
    const Rows *rows = recall_foreign_keys(maria, table->schema, fault);

    if (!rows)
        return false;
    uint32_t flags = children_flags(rows, table);
    table->native_flags |= flags;
    table->fewest_to_reorder = maria->tables_in_schema * ROWS_PER_TABLE;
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
    const Rows *rows = recall_foreign_keys(maria, table->schema, fault);
    if (!rows)
        return false;
    *unchanged = children_flags(rows, table) == (table->native_flags & ~MARIADB_UNSTAMPED);
    return true;
}
