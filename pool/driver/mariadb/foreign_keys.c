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

static bool include_a_key(const Table *table, const GArray *columns)
{
    for (guint i = 0; i < table->keys->len; i++) {
        const Key *key = table->keys->pdata[i];
        guint found = 0;
        while (found < key->count && includes_column(columns, key->columns[found]))
            found++;
        if (found == key->count)
            return true;
    }
    return false;
}

/* This opens every table of the schema. For every schema, it would open every tenant's. */
#define FOREIGN_KEYS                                                                               \
    "SELECT CONSTRAINT_NAME, REFERENCED_COLUMN_NAME, REFERENCED_TABLE_NAME"                        \
    " FROM information_schema.KEY_COLUMN_USAGE WHERE TABLE_SCHEMA = ?"                             \
    " AND REFERENCED_TABLE_SCHEMA = ?"
#define BY_CONSTRAINT " ORDER BY CONSTRAINT_NAME"

/* From rows of FOREIGN_KEYS. */
static uint32_t children_flags(const Rows *rows, const Table *table)
{
    g_autoptr(GArray) columns = g_array_new(false, false, sizeof(int));
    uint32_t flags = 0;

    for (guint i = 0; i < rows->len; i++) {
        char **row = rows->pdata[i];
        if (g_ascii_strcasecmp(row[2], table->name) != 0)
            continue;
        int position = table_find_column(table, row[1]);

        g_array_append_val(columns, position);
        if (i + 1 < rows->len && g_str_equal(row[0], rows_at(rows, i + 1)[0]))
            continue;
        flags |= MARIADB_HAS_CHILDREN;
        if (!include_a_key(table, columns))
            flags |= MARIADB_SHARES_CHILDREN;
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
    maria->foreign_keys_schema = g_strdup(schema);
    maria->foreign_keys =
        mariadb_query(maria, fault, FOREIGN_KEYS BY_CONSTRAINT, schema, schema, NULL);
    return maria->foreign_keys;
}

bool mariadb_read_children(Mariadb *maria, Table *table, Fault **fault)
{
    const Rows *rows = recall_foreign_keys(maria, table->schema, fault);

    if (!rows)
        return false;
    uint32_t flags = children_flags(rows, table);
    table->native_flags |= flags;
    table->is_referenced |= flags != 0;
    /* The cascades of different rows can meet. */
    table->has_other_exclusions |= (flags & MARIADB_SHARES_CHILDREN) != 0;
    return true;
}

bool mariadb_check_references(Connection *connection, const Table *table, bool *unchanged,
                              Fault **fault)
{
    Mariadb *maria = mariadb_of(connection);

    /* Rows for a table with triggers go in order anyway. */
    *unchanged = table->has_triggers;
    if (*unchanged)
        return true;
    g_autoptr(Rows) rows =
        mariadb_query(maria, fault, FOREIGN_KEYS " AND REFERENCED_TABLE_NAME = ?" BY_CONSTRAINT,
                      table->schema, table->schema, table->name, NULL);
    if (!rows)
        return false;
    uint32_t described = table->native_flags & (MARIADB_HAS_CHILDREN | MARIADB_SHARES_CHILDREN);
    *unchanged = children_flags(rows, table) == described;
    if (!*unchanged)
        forget_foreign_keys(maria);
    return true;
}
