/* Accounts for the ties between a copy's tables: inheritance, partitions and foreign keys. */
#include "src/pipeline/copy/internal.h"

static guint count_descendants_in(const TableDescription *table, GHashTable *sql_names)
{
    guint count = 0;

    for (char **descendant = table->descendants; *descendant; descendant++)
        count += g_hash_table_contains(sql_names, *descendant);
    return count;
}

static void remove_partitions(GPtrArray *tables)
{
    g_autoptr(GHashTable) partitions = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

    for (guint i = 0; i < tables->len; i++) {
        const TableDescription *source = ((TableCopy *)tables->pdata[i])->source;
        for (char **name = source->descendants; source->is_partitioned && *name; name++)
            g_hash_table_add(partitions, g_strdup(*name));
    }
    for (guint i = tables->len; i-- > 0;) {
        if (g_hash_table_contains(partitions, ((TableCopy *)tables->pdata[i])->source->sql_name))
            g_ptr_array_remove_index(tables, i);
    }
}

/* A parent that is copied without its descendants brings their rows along, as a SELECT does. */
bool dependencies_separate_sources(GPtrArray *tables, Fault **fault)
{
    g_autoptr(GHashTable) copied = g_hash_table_new(g_str_hash, g_str_equal);

    remove_partitions(tables);
    for (guint i = 0; i < tables->len; i++)
        g_hash_table_add(copied, (char *)((TableCopy *)tables->pdata[i])->source->sql_name);

    for (guint i = 0; i < tables->len; i++) {
        TableCopy *table = tables->pdata[i];
        guint count = count_descendants_in(table->source, copied);
        if (count > 0 && count < g_strv_length(table->source->descendants)) {
            fault_set(fault, FAULT_BAD_REQUEST,
                      "the copy has only some of the tables that inherit from it, so rows would be "
                      "copied twice or not at all");
            fault_hint(fault, "name all of them, or none");
            return table_copy_blame(table, fault);
        }
        table->source_from = g_strconcat(count ? "ONLY " : "", table->source->sql_name, NULL);
    }
    return true;
}

static GHashTable *target_sql_names(const GPtrArray *tables)
{
    GHashTable *names = g_hash_table_new(g_str_hash, g_str_equal);

    for (guint i = 0; i < tables->len; i++) {
        const TableCopy *table = tables->pdata[i];
        if (table->target)
            g_hash_table_add(names, (char *)table->target->sql_name);
    }
    return names;
}

void dependencies_separate_targets(const GPtrArray *tables)
{
    g_autoptr(GHashTable) targets = target_sql_names(tables);

    for (guint i = 0; i < tables->len; i++) {
        TableCopy *table = tables->pdata[i];
        const TableDescription *target = table->target;
        if (target && !target->is_partitioned && count_descendants_in(target, targets) > 0)
            table->target_only = g_strconcat("ONLY ", target->sql_name, NULL);
    }
}

/* `emptied` holds the tables whose targets are to be emptied, by the target's name. */
static bool check_outsider(const TableDescription *outsider, GHashTable *emptied, Endpoint *to,
                           Fault **fault)
{
    const TableCopy *parent = NULL;
    int64_t rows;

    for (char **name = outsider->parents; !parent && *name; name++)
        parent = g_hash_table_lookup(emptied, *name);
    if (!parent)
        return true;
    if (!endpoint_count(to, outsider->sql_name, &rows, fault))
        return false;
    if (rows == 0)
        return true;
    fault_set(fault, FAULT_BAD_REQUEST,
              "emptying it could delete or change rows of %s, which is not in the copy",
              QUOTED(outsider->name));
    fault_hint(fault, "copy that table too, or use --existing upsert");
    return table_copy_blame(parent, fault);
}

bool dependencies_check_outside_children(const GPtrArray *tables, Endpoint *to, Fault **fault)
{
    g_autoptr(GHashTable) emptied = g_hash_table_new(g_str_hash, g_str_equal);

    for (guint i = 0; i < tables->len; i++) {
        TableCopy *table = tables->pdata[i];
        if (table->rows_before > 0)
            g_hash_table_insert(emptied, (char *)table->target->name, table);
    }
    if (g_hash_table_size(emptied) == 0)
        return true;

    g_autoptr(GHashTable) targets = target_sql_names(tables);
    g_auto(GStrv) names = session_list_tables(endpoint_use(to), to->schema, fault);
    if (!names)
        return false;
    for (char **name = names; *name; name++) {
        g_autoptr(TableDescription) table =
            session_describe(endpoint_use(to), to->schema, *name, fault);
        if (!table)
            return false;
        if (!g_hash_table_contains(targets, table->sql_name) &&
            !check_outsider(table, emptied, to, fault))
            return false;
    }
    return true;
}

/* `by_name` is in lower case, since the two databases may spell a name differently. */
static void add_after_parents(GPtrArray *sorted, GHashTable *by_name, TableCopy *table)
{
    if (!table || table->is_sorted)
        return;
    table->is_sorted = true;

    const TableDescription *description = table->target ? table->target : table->source;
    for (char **name = description->parents; *name; name++) {
        g_autofree char *parent = g_ascii_strdown(*name, -1);
        add_after_parents(sorted, by_name, g_hash_table_lookup(by_name, parent));
    }
    g_ptr_array_add(sorted, table);
}

void dependencies_sort(GPtrArray *tables)
{
    g_autoptr(GHashTable) by_name = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GPtrArray) sorted = g_ptr_array_new();

    for (guint i = 0; i < tables->len; i++) {
        TableCopy *table = tables->pdata[i];
        g_hash_table_insert(by_name, g_ascii_strdown(table->name, -1), table);
    }
    for (guint i = 0; i < tables->len; i++)
        add_after_parents(sorted, by_name, tables->pdata[i]);
    for (guint i = 0; i < tables->len; i++)
        tables->pdata[i] = sorted->pdata[i];
}
