#include "src/write/ddl/inferred_table.h"

static void new_column_free(void *data)
{
    NewColumn *column = data;
    object_census_clear(&column->census);
    g_free(column->name);
    g_free(column);
}

void inferred_table_free(InferredTable *inferred)
{
    g_clear_pointer(&inferred->guide, table_guide_free);
    name_index_free(inferred->names);
    g_ptr_array_unref(inferred->columns);
    g_clear_pointer(&inferred->existing, table_unref);
    g_free(inferred->likely_data_path);
    g_free(inferred->name);
    g_free(inferred);
}

bool inferred_table_may_grow(const InferredTable *inferred, const WriteOptions *options)
{
    return inferred->existing ? options->add_columns : options->create_table;
}

static NewColumn *add_column(InferredTable *inferred, const char *name)
{
    NewColumn *column = g_new0(NewColumn, 1);
    column->name = g_strdup(name);
    g_ptr_array_add(inferred->columns, column);
    name_index_add(inferred->names, column->name);
    return column;
}

static void add_json_column(InferredTable *inferred, Converter *converter, const char *name)
{
    if (name && name_index_find(inferred->names, name) == NAME_UNKNOWN)
        type_guess_add(&add_column(inferred, name)->guess, converter,
                       (Value){ "{}", 2, VALUE_OBJECT }, NULL);
}

static void add_tenant_column(InferredTable *inferred, const char *setting)
{
    g_autofree char *name = tenant_column_name(setting);
    int position = name_index_find(inferred->names, name);
    NewColumn *column =
        position >= 0 ? inferred->columns->pdata[position] : add_column(inferred, name);

    if (!column->stated)
        column->stated = &tenant_column_definition;
    inferred->tenant = column;
}

InferredTable *inferred_table_new(const DdlContext *ddl, Converter *converter, const char *name,
                                  Table *existing)
{
    InferredTable *inferred = g_new(InferredTable, 1);
    *inferred =
        (InferredTable){ g_strdup(name), existing, g_ptr_array_new_with_free_func(new_column_free),
                         name_index_new() };
    for (guint i = 0; existing && i < existing->columns->len; i++)
        name_index_add(inferred->names, table_column(existing, i)->name);
    if (!inferred_table_may_grow(inferred, ddl->options))
        return inferred;

    if (existing)
        inferred->guide = table_guide_new(existing, &ddl->map, inferred->names);
    for (guint i = 0; i < ddl->stated->columns->len; i++) {
        const Column *stated = table_column(ddl->stated, i);
        if (!existing || field_map_match(&ddl->map, inferred->names, stated->name) == NAME_UNKNOWN)
            add_column(inferred, stated->name)->stated = stated;
    }
    const char *tenant_column = schema_cache_settings(ddl->cache)->tenant_column;
    if (tenant_column && !existing)
        add_tenant_column(inferred, tenant_column);
    add_json_column(inferred, converter, ddl->options->rest_column);
    add_json_column(inferred, converter, ddl->options->record_column);
    return inferred;
}

/* NULL for one that the table has. */
static NewColumn *new_column_at(const InferredTable *inferred, int position)
{
    int old_count = inferred->existing ? (int)inferred->existing->columns->len : 0;
    return position < old_count ? NULL : inferred->columns->pdata[position - old_count];
}

static bool shape_has_name(const Shape *shape, const char *name)
{
    for (guint i = 0; i < shape->count; i++) {
        if (g_str_equal(shape->names[i], name))
            return true;
    }
    return false;
}

static NewColumn *column_for(InferredTable *inferred, const DdlContext *ddl, const Shape *shape,
                             ColumnMatch match)
{
    if (match.position == NAME_UNKNOWN)
        return add_column(inferred, match.name);
    if (match.position == NAME_AMBIGUOUS)
        return NULL;

    NewColumn *column = new_column_at(inferred, match.position);
    const char *found =
        column ? column->name : table_column(inferred->existing, (guint)match.position)->name;
    if (g_str_equal(found, match.name))
        return column;
    if (column && !ddl->options->translate_field_names)
        return add_column(inferred, match.name);
    /* In a record that also has a field a_b, a field ab needs a column of its own. */
    bool is_taken = match.claim < CLAIM_MAPPED && shape_has_name(shape, found);
    return is_taken ? add_column(inferred, match.name) : column;
}

/* In a record that also has a field user_id, user.id keeps its dot. `taken` has folded names. */
static NewColumn *column_for_nested(InferredTable *inferred, const DdlContext *ddl,
                                    const Shape *shape, const FieldNode *node, ColumnMatch match,
                                    GHashTable *taken)
{
    int dotted = name_index_find_exact(inferred->names, node->name);
    if (dotted >= 0)
        return new_column_at(inferred, dotted);
    if (!g_hash_table_add(taken, field_name_fold(node->column_name)))
        return add_column(inferred, node->name);
    return column_for(inferred, ddl, shape, match);
}

static bool needs_column(FieldRole role, const FieldNode *node, ColumnMatch match)
{
    if (role == FIELD_DROPPED || (node && node->splits))
        return false;
    return role != FIELD_CONTROL || match.claim == CLAIM_MAPPED;
}

static GHashTable *fold_own_names(const Shape *shape, const FieldRole *roles)
{
    GHashTable *names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint i = 0; i < shape->count; i++) {
        const FieldNode *node = shape->nodes[i];
        if (node->depth <= 1 && roles[i] != FIELD_DROPPED)
            g_hash_table_add(names, field_name_fold(node->column_name));
    }
    return names;
}

void inferred_table_assign(InferredTable *inferred, const DdlContext *ddl, const Shape *shape,
                           const FieldRole *roles, NewColumn **columns)
{
    g_autoptr(GHashTable) taken = shape->nodes ? fold_own_names(shape, roles) : NULL;
    for (guint i = 0; i < shape->count; i++) {
        const FieldNode *node = shape_node(shape, i);
        ColumnMatch match =
            field_map_find_column(&ddl->map, inferred->names, shape->names[i], node);
        if (!needs_column(roles[i], node, match))
            columns[i] = NULL;
        else if (node && node->depth > 1 && match.claim == CLAIM_LOOSE)
            columns[i] = column_for_nested(inferred, ddl, shape, node, match, taken);
        else
            columns[i] = column_for(inferred, ddl, shape, match);
    }
}

static bool is_flattened(const InferredTable *inferred, const ObjectCensus *census,
                         const char *name)
{
    const GPtrArray *old_columns =
        inferred->guide ? table_guide_find_columns_under(inferred->guide, name) : NULL;
    return object_census_says_flatten(census, name, old_columns);
}

bool inferred_table_flattens_any(const InferredTable *inferred)
{
    for (guint i = 0; i < inferred->columns->len; i++) {
        const NewColumn *column = inferred->columns->pdata[i];
        if (!column->stated && is_flattened(inferred, &column->census, column->name))
            return true;
    }
    return false;
}

static const ObjectCensus *find_census(const InferredTable *inferred, const DdlContext *ddl,
                                       const FieldNode *field)
{
    if (field->depth > 1) {
        const ObjectCensus *parent = find_census(inferred, ddl, field->parent);
        return parent ? object_census_find(parent, field->key.data) : NULL;
    }
    int position = field_map_find_column(&ddl->map, inferred->names, field->name, field).position;
    const NewColumn *column = position >= 0 ? new_column_at(inferred, position) : NULL;
    return column ? &column->census : NULL;
}

FieldUse inferred_table_find_use(const InferredTable *inferred, const DdlContext *ddl,
                                 const FieldNode *field)
{
    int position = field_map_find_column(&ddl->map, inferred->names, field->name, field).position;
    const NewColumn *column = position >= 0 ? new_column_at(inferred, position) : NULL;
    if (position != NAME_UNKNOWN && (!column || column->stated))
        return USE_WHOLE;
    const ObjectCensus *census = find_census(inferred, ddl, field);
    return census && is_flattened(inferred, census, field->column_name) ? USE_MEMBERS : USE_WHOLE;
}
