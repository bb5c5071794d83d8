#include "src/write/plan/name_index.h"

#include "src/record/record.h"

/* Both tables hold a position plus one, so that an unknown name reads as zero. */
struct NameIndex {
    GHashTable *exact;
    GHashTable *folded; /* made on the first miss, since folding is slow and seldom needed */
    int count;
};

static int look_up(GHashTable *table, const char *name)
{
    return GPOINTER_TO_INT(g_hash_table_lookup(table, name)) - 1;
}

static void add_folded(void *name, void *entry, void *folded)
{
    char *key = field_name_fold(name);
    bool taken = g_hash_table_contains(folded, key);
    g_hash_table_insert(folded, key, taken ? GINT_TO_POINTER(NAME_AMBIGUOUS + 1) : entry);
}

NameIndex *name_index_new(void)
{
    NameIndex *index = g_new0(NameIndex, 1);
    index->exact = g_hash_table_new(g_str_hash, g_str_equal);
    return index;
}

void name_index_free(NameIndex *index)
{
    g_hash_table_unref(index->exact);
    g_clear_pointer(&index->folded, g_hash_table_unref);
    g_free(index);
}

void name_index_add(NameIndex *index, const char *name)
{
    index->count++;
    if (index->folded)
        add_folded((char *)name, GINT_TO_POINTER(index->count), index->folded);
    g_hash_table_insert(index->exact, (char *)name, GINT_TO_POINTER(index->count));
}

int name_index_find_exact(const NameIndex *index, const char *name)
{
    return look_up(index->exact, name);
}

int name_index_find(NameIndex *index, const char *name)
{
    int position = name_index_find_exact(index, name);
    if (position != NAME_UNKNOWN)
        return position;
    if (!index->folded) {
        index->folded = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
        g_hash_table_foreach(index->exact, add_folded, index->folded);
    }
    g_autofree char *folded = field_name_fold(name);
    return *folded ? look_up(index->folded, folded) : NAME_UNKNOWN;
}
