#include "src/write/ddl/object_census.h"

#include "src/record/declared_type.h"
#include "src/record/shape/members.h"

/* docs/shaping.md states these. */
enum {
    MOST_KEYS = 100,
    MOST_DESCENDANTS = 500,
    LONGEST_KEY = 64,
    SHORTEST_HASH = 16,
};

static void census_free(void *census)
{
    object_census_clear(census);
    g_free(census);
}

void object_census_clear(ObjectCensus *census)
{
    g_clear_pointer(&census->members, g_hash_table_unref);
    g_clear_pointer(&census->struct_path, g_free);
}

void object_census_declare(ObjectCensus *census, const char *path, const CensusContext *context)
{
    const DeclaredField *declared = g_hash_table_lookup(context->declared_types, path);
    if (!declared)
        return;
    census->keys_are_data |= declared->kind == DECLARED_JSON;
    if (declared->kind == DECLARED_STRUCT && !census->struct_path)
        census->struct_path = g_strdup(path);
}

/* A number, date, id, address or path, which no one would choose as a field's name. */
static bool key_is_data(const char *key)
{
    size_t size = strlen(key);
    if (size == 0 || size > LONGEST_KEY || g_ascii_isdigit(key[0]))
        return true;
    bool is_hash = size >= SHORTEST_HASH && strspn(key, "0123456789abcdefABCDEF-") == size;
    return is_hash || strpbrk(key, "/\\") || strchr(key + 1, '@');
}

static ObjectCensus *find_or_add(ObjectCensus *census, const char *key, CensusContext *context)
{
    ObjectCensus *member = (ObjectCensus *)object_census_find(census, key);
    if (member)
        return member;
    if (!census->members)
        census->members = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, census_free);
    if (context->room == 0 || g_hash_table_size(census->members) == MOST_KEYS) {
        census->keys_are_data = true;
        return NULL;
    }
    census->keys_are_data |= key_is_data(key);
    member = g_new0(ObjectCensus, 1);
    g_hash_table_insert(census->members, g_strndup(key, LONGEST_KEY + 1), member);
    census->descendants++;
    context->room--;
    if (census->struct_path) {
        g_autofree char *path = g_strconcat(census->struct_path, ".", key, NULL);
        object_census_declare(member, path, context);
    }
    return member;
}

/* The columns that it adds to its parent's, if that is flattened. */
static guint count_flattened(const ObjectCensus *census)
{
    return census->keys_are_data || census->has_other_values ? 0 : census->descendants;
}

void object_census_add_object(ObjectCensus *census, Value object, CensusContext *context,
                              Arena *scratch)
{
    if (object_is_wrapped_scalar(object.data)) {
        census->has_other_values = true;
        return;
    }
    for (MemberWalk walk = member_walk(object); member_walk_next(&walk);) {
        ObjectCensus *member = find_or_add(census, member_name(&walk.name, scratch), context);
        if (!member)
            continue;
        /* What is under keys that are data must not use up the room that other fields need. */
        if (census->keys_are_data && !member->members) {
            member->keys_are_data = true;
            member->has_other_values |= walk.value.kind != VALUE_NULL;
            continue;
        }
        census->descendants -= count_flattened(member);
        object_census_add(member, value_as_written(&walk.value), context, scratch);
        census->descendants += count_flattened(member);
    }
    census->keys_are_data |= census->descendants > MOST_DESCENDANTS;
}

const ObjectCensus *object_census_find(const ObjectCensus *census, const char *key)
{
    return census->members ? g_hash_table_lookup(census->members, key) : NULL;
}

static bool fills_any(const ObjectCensus *census, const char *column_name, const GPtrArray *columns)
{
    g_autoptr(GPtrArray) folded_columns = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; i < columns->len; i++)
        g_ptr_array_add(folded_columns, field_name_fold(columns->pdata[i]));

    GHashTableIter each;
    g_hash_table_iter_init(&each, census->members);
    for (void *key, *member; g_hash_table_iter_next(&each, &key, &member);) {
        g_autofree char *name = g_strconcat(column_name, "_", key, NULL);
        g_autofree char *folded = field_name_fold(name);
        bool may_nest = !((const ObjectCensus *)member)->has_other_values;
        for (guint i = 0; i < folded_columns->len; i++) {
            const char *column = folded_columns->pdata[i];
            if (may_nest ? g_str_has_prefix(column, folded) : g_str_equal(column, folded))
                return true;
        }
    }
    return false;
}

bool object_census_says_flatten(const ObjectCensus *census, const char *column_name,
                                const GPtrArray *old_columns)
{
    /* A column for the whole object would take the values that the old columns get. */
    if (!census->members)
        return old_columns && !census->has_other_values;
    if (old_columns && fills_any(census, column_name, old_columns))
        return true;
    return !census->has_other_values && !census->keys_are_data;
}
