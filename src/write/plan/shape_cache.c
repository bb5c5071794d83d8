#include "src/write/plan/shape_cache.h"

enum {
    MOST_FIELDS_KEPT = 20000
};

struct Layouts {
    const WriteOptions *options;
    GHashTable *by_signature;
    GPtrArray *by_position; /* in the current chunk; NULL where not yet seen */
    size_t fields_kept;
};

static void layout_free(void *data)
{
    Layout *layout = data;
    g_clear_pointer(&layout->template_plan, plan_free);
    g_ptr_array_unref(layout->table_plans);
    g_free(layout->roles);
    g_free(layout);
}

NameIndex *shape_index(const Shape *shape)
{
    NameIndex *index = name_index_new();
    for (guint i = 0; i < shape->count; i++)
        name_index_add(index, shape->names[i]);
    return index;
}

static int give_role(Layout *layout, const Shape *shape, const char *name, FieldRole role)
{
    if (!name)
        return NAME_UNKNOWN;
    g_autoptr(NameIndex) index = shape_index(shape);
    int position = name_index_find(index, name);
    if (position >= 0)
        layout->roles[position] = role;
    return position;
}

static void mark_dropped(Layout *layout, const Shape *shape, const char *list)
{
    g_autoptr(NameIndex) index = shape_index(shape);
    g_auto(GStrv) names = split_list(list);
    for (char **name = names; *name; name++) {
        int position = name_index_find(index, *name);
        if (position >= 0)
            layout->roles[position] = FIELD_DROPPED;
    }
}

void layout_find_roles(Layout *layout, const Shape *shape, const WriteOptions *options)
{
    const char *const *optional = input_optional_fields(&options->input);
    for (guint i = 0; i < shape->count; i++) {
        bool is_optional = optional && g_strv_contains(optional, shape->names[i]);
        layout->roles[i] = is_optional ? FIELD_OPTIONAL : FIELD_DATA;
    }
    layout->type_field = give_role(layout, shape, options->type_field, FIELD_CONTROL);
    layout->table_field = give_role(layout, shape, options->table_field, FIELD_CONTROL);
    layout->sql_field = give_role(layout, shape, options->sql_field, FIELD_CONTROL);
    if (options->drop)
        mark_dropped(layout, shape, options->drop);
}

static Layout *layout_new(const Shape *shape, const WriteOptions *options)
{
    Layout *layout = g_new0(Layout, 1);
    layout->roles = g_new(FieldRole, shape->count);
    layout->table_plans = g_ptr_array_new_with_free_func((GDestroyNotify)plan_free);
    layout_find_roles(layout, shape, options);
    return layout;
}

Layouts *layouts_new(const WriteOptions *options)
{
    Layouts *layouts = g_new0(Layouts, 1);
    layouts->options = options;
    layouts->by_signature = g_hash_table_new_full(g_bytes_hash, g_bytes_equal,
                                                  (GDestroyNotify)g_bytes_unref, layout_free);
    layouts->by_position = g_ptr_array_new();
    return layouts;
}

void layouts_free(Layouts *layouts)
{
    g_hash_table_unref(layouts->by_signature);
    g_ptr_array_unref(layouts->by_position);
    g_free(layouts);
}

void layouts_start_chunk(Layouts *layouts)
{
    g_ptr_array_set_size(layouts->by_position, 0);
}

Layout *layouts_find(Layouts *layouts, const Shape *shape)
{
    if (shape->position >= layouts->by_position->len)
        g_ptr_array_set_size(layouts->by_position, (gint)shape->position + 1);
    void **known = &layouts->by_position->pdata[shape->position];
    if (*known)
        return *known;

    g_autoptr(GBytes) signature = g_bytes_new(shape->signature.data, shape->signature.size);
    *known = g_hash_table_lookup(layouts->by_signature, signature);
    if (!*known) {
        *known = layout_new(shape, layouts->options);
        g_hash_table_insert(layouts->by_signature, g_bytes_ref(signature), *known);
        layouts->fields_kept += shape->count;
    }
    return *known;
}

bool layouts_are_many(const Layouts *layouts)
{
    return layouts->fields_kept > MOST_FIELDS_KEPT;
}

void layouts_forget(Layouts *layouts)
{
    layouts_start_chunk(layouts);
    g_hash_table_remove_all(layouts->by_signature);
    layouts->fields_kept = 0;
}
