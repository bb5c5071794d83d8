#include "src/pipeline/copy/dependencies.h"

static const char *sql_name_of(const Reply *description)
{
    return json_find_text(reply_json(description), "sql_name");
}

static const char *list_text(const Reply *description, const char *list, size_t index)
{
    return list_element(description, list, index)->text;
}

static size_t count_descendants_in(const Reply *description, GHashTable *sql_names)
{
    size_t count = 0;

    for (size_t i = 0; i < list_length(description, "descendants"); i++)
        count += g_hash_table_contains(sql_names, list_text(description, "descendants", i));
    return count;
}

static void remove_partitions(GPtrArray *items)
{
    g_autoptr(GHashTable) partitions = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

    for (guint i = 0; i < items->len; i++) {
        const Reply *source = ((TableCopy *)items->pdata[i])->source;
        if (!json_find_boolean(reply_json(source), "is_partitioned"))
            continue;
        for (size_t j = 0; j < list_length(source, "descendants"); j++)
            g_hash_table_add(partitions, g_strdup(list_text(source, "descendants", j)));
    }
    for (guint i = items->len; i-- > 0;) {
        if (g_hash_table_contains(partitions, sql_name_of(((TableCopy *)items->pdata[i])->source)))
            g_ptr_array_remove_index(items, i);
    }
}

/* A parent that is copied without its descendants brings their rows along, as a SELECT does. */
bool separate_sources(GPtrArray *items, Fault **fault)
{
    g_autoptr(GHashTable) copied = g_hash_table_new(g_str_hash, g_str_equal);

    remove_partitions(items);
    for (guint i = 0; i < items->len; i++)
        g_hash_table_add(copied, (char *)sql_name_of(((TableCopy *)items->pdata[i])->source));

    for (guint i = 0; i < items->len; i++) {
        TableCopy *item = items->pdata[i];
        size_t count = count_descendants_in(item->source, copied);
        if (count > 0 && count < list_length(item->source, "descendants")) {
            fault_set(fault, FAULT_BAD_REQUEST,
                      "the copy has only some of the tables that inherit from it, so rows would be "
                      "copied twice or not at all");
            fault_hint(fault, "name all of them, or none");
            return item_blame(item, fault);
        }
        item->source_from = g_strconcat(count ? "ONLY " : "", sql_name_of(item->source), NULL);
    }
    return true;
}

static GHashTable *target_sql_names(const GPtrArray *items)
{
    GHashTable *names = g_hash_table_new(g_str_hash, g_str_equal);

    for (guint i = 0; i < items->len; i++) {
        const TableCopy *item = items->pdata[i];
        if (item->target)
            g_hash_table_add(names, (char *)item_target_name(item));
    }
    return names;
}

void separate_targets(const GPtrArray *items)
{
    g_autoptr(GHashTable) targets = target_sql_names(items);

    for (guint i = 0; i < items->len; i++) {
        TableCopy *item = items->pdata[i];
        if (count_descendants_in(item->target, targets) > 0 &&
            !json_find_boolean(reply_json(item->target), "is_partitioned"))
            item->target_from = g_strconcat("ONLY ", item_target_name(item), NULL);
    }
}

/* Items by the name of their target, for those that are to be emptied. */
static GHashTable *emptied_targets(const GPtrArray *items)
{
    GHashTable *by_name = g_hash_table_new(g_str_hash, g_str_equal);

    for (guint i = 0; i < items->len; i++) {
        TableCopy *item = items->pdata[i];
        if (item->rows_before > 0)
            g_hash_table_insert(by_name, (char *)json_find_text(reply_json(item->target), "name"),
                                item);
    }
    return by_name;
}

static bool check_outsider(const Reply *outsider, GHashTable *emptied, Endpoint *to, Fault **fault)
{
    const TableCopy *parent = NULL;
    int64_t rows;

    for (size_t i = 0; !parent && i < list_length(outsider, "parents"); i++)
        parent = g_hash_table_lookup(emptied, list_text(outsider, "parents", i));
    if (!parent)
        return true;
    if (!endpoint_count(to, sql_name_of(outsider), &rows, fault))
        return false;
    if (rows == 0)
        return true;
    fault_set(fault, FAULT_BAD_REQUEST,
              "emptying it could delete or change rows of %s, which is not in the copy",
              excerpt(span_of(json_find_text(reply_json(outsider), "name"))).text);
    fault_hint(fault, "copy that table too, or use --existing upsert");
    return item_blame(parent, fault);
}

bool check_outside_children(const GPtrArray *items, Endpoint *to, Fault **fault)
{
    g_autoptr(GHashTable) emptied = emptied_targets(items);
    if (g_hash_table_size(emptied) == 0)
        return true;

    g_autoptr(GHashTable) targets = target_sql_names(items);
    g_autoptr(Reply) all = endpoint_describe(to, NULL, fault);
    for (size_t i = 0; i < list_length(all, "tables"); i++) {
        endpoint_keep_alive(to->other);
        g_autoptr(Reply) table = endpoint_describe(to, list_text(all, "tables", i), fault);
        if (!table)
            return false;
        if (!g_hash_table_contains(targets, sql_name_of(table)) &&
            !check_outsider(table, emptied, to, fault))
            return false;
    }
    return all != NULL;
}

typedef struct {
    GHashTable *by_name; /* in lower case, since the two endpoints may spell it differently */
    GHashTable *met;
    GPtrArray *sorted;
} ParentSort;

static void place(ParentSort *sorting, TableCopy *item)
{
    if (!item || !g_hash_table_add(sorting->met, item))
        return;

    const Reply *keys = item->target ? item->target : item->source;
    for (size_t i = 0; i < list_length(keys, "parents"); i++) {
        g_autofree char *parent = g_ascii_strdown(list_text(keys, "parents", i), -1);
        place(sorting, g_hash_table_lookup(sorting->by_name, parent));
    }
    g_ptr_array_add(sorting->sorted, item);
}

void put_parents_first(GPtrArray *items)
{
    g_autoptr(GHashTable) by_name = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) met = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) sorted = g_ptr_array_new();
    ParentSort sorting = { by_name, met, sorted };

    for (guint i = 0; i < items->len; i++) {
        TableCopy *item = items->pdata[i];
        g_hash_table_insert(by_name, g_ascii_strdown(item->name, -1), item);
    }
    for (guint i = 0; i < items->len; i++)
        place(&sorting, items->pdata[i]);
    for (guint i = 0; i < items->len; i++)
        items->pdata[i] = sorted->pdata[i];
}
