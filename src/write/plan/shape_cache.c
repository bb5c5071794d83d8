#include "src/write/plan/shape_cache.h"

struct ShapeCache {
    const WriteOptions *options;
    GHashTable *by_signature;
    GPtrArray *by_position; /* in the current chunk; NULL where not yet seen */
    size_t fields_kept;
};

void cached_shape_free(CachedShape *cached)
{
    g_clear_pointer(&cached->template_plan, plan_free);
    g_ptr_array_unref(cached->table_plans);
    g_free(cached->roles);
    g_free(cached);
}

static int assign_role(CachedShape *cached, const Shape *shape, NameIndex *fields, const char *name,
                       FieldRole role)
{
    int position = name ? shape_find_field(shape, fields, name) : NAME_UNKNOWN;
    if (position >= 0 && shape_origin(shape, (guint)position) != ORIGIN_SET)
        cached->roles[position] = role;
    return position;
}

static FieldRole first_role(const Shape *shape, guint field, const char *const *optional)
{
    FieldOrigin origin = shape_origin(shape, field);
    if (origin == ORIGIN_COPIED || origin == ORIGIN_UNDER_NULL)
        return FIELD_CONTROL;
    return optional && g_strv_contains(optional, shape->names[field]) ? FIELD_OPTIONAL : FIELD_DATA;
}

void cached_shape_find_roles(CachedShape *cached, const Shape *shape, const WriteOptions *options)
{
    const char *const *optional = input_optional_fields(&options->input);
    for (guint i = 0; i < shape->count; i++)
        cached->roles[i] = first_role(shape, i, optional);
    bool names_any = options->type_field || options->table_field || options->database_field ||
                     options->sql_field || options->drop;
    g_autoptr(NameIndex) fields = names_any ? shape_index(shape) : NULL;
    cached->type_field = assign_role(cached, shape, fields, options->type_field, FIELD_CONTROL);
    cached->table_field = assign_role(cached, shape, fields, options->table_field, FIELD_CONTROL);
    cached->sql_field = assign_role(cached, shape, fields, options->sql_field, FIELD_CONTROL);
    assign_role(cached, shape, fields, options->database_field, FIELD_CONTROL);
    g_auto(GStrv) dropped = options->drop ? split_list(options->drop) : NULL;
    for (char **name = dropped; name && *name; name++)
        assign_role(cached, shape, fields, *name, FIELD_DROPPED);
}

CachedShape *cached_shape_new(const Shape *shape, const WriteOptions *options)
{
    CachedShape *cached = g_new0(CachedShape, 1);
    cached->roles = g_new(FieldRole, shape->count);
    cached->table_plans = g_ptr_array_new_with_free_func((GDestroyNotify)plan_free);
    cached_shape_find_roles(cached, shape, options);
    return cached;
}

ShapeCache *shape_cache_new(const WriteOptions *options)
{
    ShapeCache *shapes = g_new0(ShapeCache, 1);
    shapes->options = options;
    shapes->by_signature =
        g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref,
                              (GDestroyNotify)cached_shape_free);
    shapes->by_position = g_ptr_array_new();
    return shapes;
}

void shape_cache_free(ShapeCache *shapes)
{
    g_hash_table_unref(shapes->by_signature);
    g_ptr_array_unref(shapes->by_position);
    g_free(shapes);
}

void shape_cache_start_chunk(ShapeCache *shapes)
{
    g_ptr_array_set_size(shapes->by_position, 0);
}

CachedShape *shape_cache_find(ShapeCache *shapes, const Shape *shape)
{
    if (shape->position >= shapes->by_position->len)
        g_ptr_array_set_size(shapes->by_position, (gint)shape->position + 1);
    void **known = &shapes->by_position->pdata[shape->position];
    if (*known)
        return *known;

    g_autoptr(GBytes) signature = g_bytes_new(shape->signature.data, shape->signature.size);
    *known = g_hash_table_lookup(shapes->by_signature, signature);
    if (!*known) {
        *known = cached_shape_new(shape, shapes->options);
        g_hash_table_insert(shapes->by_signature, g_bytes_ref(signature), *known);
        shapes->fields_kept += shape->count;
    }
    return *known;
}

bool shape_cache_is_full(const ShapeCache *shapes)
{
    return shapes->fields_kept > MOST_FIELDS_KEPT;
}

void shape_cache_clear(ShapeCache *shapes)
{
    shape_cache_start_chunk(shapes);
    g_hash_table_remove_all(shapes->by_signature);
    shapes->fields_kept = 0;
}
