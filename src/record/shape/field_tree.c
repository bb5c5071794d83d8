#include "src/record/shape/field_tree.h"

#include "src/core/text.h"

enum {
    /* Of members that nothing asks for, which are remembered only to pass them over sooner. */
    MOST_IDLE_MEMBERS = 1000
};

struct FieldTree {
    const ShapingRules *rules;
    ColumnGuide guide;
    Arena *arena;
    GPtrArray *nodes;
    GArray *routes; /* of PathRoute, for the node that is being made */
    guint idle_members;
};

static void node_clear(void *data)
{
    FieldNode *node = data;
    g_clear_pointer(&node->members, g_hash_table_unref);
    g_clear_pointer(&node->elements, g_hash_table_unref);
    g_clear_pointer(&node->nulls, g_ptr_array_unref);
}

FieldTree *field_tree_new(const ShapingRules *rules, const ColumnGuide *guide)
{
    FieldTree *tree = g_new(FieldTree, 1);
    *tree = (FieldTree){ rules, *guide, arena_new(), g_ptr_array_new_with_free_func(node_clear),
                         g_array_new(false, false, sizeof(PathRoute)) };
    return tree;
}

void field_tree_free(FieldTree *tree)
{
    g_array_unref(tree->routes);
    g_ptr_array_unref(tree->nodes);
    arena_free(tree->arena);
    g_free(tree);
}

size_t field_tree_bytes(const FieldTree *tree)
{
    return arena_used(tree->arena);
}

static void add_route(FieldTree *tree, const PathRule *rule, guint step)
{
    PathRoute route = { rule, step };
    g_array_append_val(tree->routes, route);
}

static void take_route(FieldNode *node, PathRoute route)
{
    const FieldPath *path = route.rule->path;
    bool drops = route.rule->purpose == PATH_DROPS;
    if (route.step == path->count) {
        node->is_dropped |= drops;
        node->is_read |= !drops;
        if (route.rule->purpose == PATH_STEERS)
            node->steers = route.rule;
        return;
    }
    node->drops_inside |= drops;
    node->reads_inside |= !drops;
    int position = field_path_position(path, route.step);
    node->last_position = MAX(node->last_position, position);
    node->has_pairs |= position < 0 && !field_path_is_wildcard(path, route.step);
    node->routes[node->route_count++] = route;
}

/* The node takes the routes that have been added. */
static FieldNode *add_node(FieldTree *tree, FieldOrigin origin)
{
    FieldNode *node = arena_alloc(tree->arena, sizeof *node);
    *node = (FieldNode){ .position = -1, .last_position = -1, .origin = origin };
    node->name = node->pointer = node->column_name = "";
    node->routes = arena_alloc(tree->arena, tree->routes->len * sizeof(PathRoute));
    for (guint i = 0; i < tree->routes->len; i++)
        take_route(node, g_array_index(tree->routes, PathRoute, i));
    g_array_set_size(tree->routes, 0);
    g_ptr_array_add(tree->nodes, node);
    return node;
}

FieldNode *field_tree_root(FieldTree *tree, guint climbs)
{
    for (guint i = 0; i < tree->rules->paths->len; i++) {
        const PathRule *rule = &g_array_index(tree->rules->paths, PathRule, i);
        if (rule->path->climbs == climbs)
            add_route(tree, rule, 0);
    }
    FieldNode *root = add_node(tree, climbs == 0 ? ORIGIN_IN_PLACE : ORIGIN_COPIED);
    root->splits = climbs == 0;
    for (guint i = 0; i < climbs; i++) {
        root->pointer = arena_printf(tree->arena, "%s..", root->name).data;
        root->name = arena_printf(tree->arena, "%s/", root->pointer).data;
    }
    root->column_name = root->name;
    return root;
}

FieldNode *field_tree_root_for(FieldTree *tree, const PathRule *rule)
{
    add_route(tree, rule, 0);
    return add_node(tree, ORIGIN_COPIED);
}

static FieldNode *add_column_node(FieldTree *tree, FieldOrigin origin, const char *column)
{
    FieldNode *node = add_node(tree, origin);
    node->name = node->column_name = column;
    node->pointer = arena_printf(tree->arena, "(%s)", column).data;
    return node;
}

FieldNode *field_tree_set_field(FieldTree *tree, const SetRule *rule)
{
    FieldNode *node = add_column_node(tree, ORIGIN_SET, rule->column);
    node->set = rule;
    return node;
}

static void name_child(FieldTree *tree, FieldNode *child)
{
    const FieldNode *parent = child->parent;
    const char *key = child->key.data;
    bool is_nested = parent->depth > 0;
    child->name = arena_printf(tree->arena, "%s%s%s", parent->name, is_nested ? "." : "", key).data;
    child->column_name =
        arena_printf(tree->arena, "%s%s%s", parent->column_name, is_nested ? "_" : "", key).data;
    g_autoptr(GString) pointer = g_string_new(parent->pointer);
    json_pointer_append(pointer, key);
    child->pointer = arena_copy(tree->arena, (Span){ pointer->str, pointer->len }).data;
}

static void decide_use(FieldTree *tree, FieldNode *field)
{
    bool is_in_place = field->origin == ORIGIN_IN_PLACE;
    /* Of a record's own fields, the plan drops only the one that is spelt most like the option. */
    field->is_shown = field->is_read || (is_in_place && (!field->is_dropped || field->depth == 1));
    if (!is_in_place || field->is_read || field->is_dropped || !tree->guide.find_use)
        return;
    FieldUse use = tree->guide.find_use(tree->guide.context, field);
    field->splits = use == USE_MEMBERS || (use == USE_NONE && field->reads_inside);
}

static FieldNode *add_child(FieldTree *tree, FieldNode *parent, Span key, bool is_in_place)
{
    bool is_asked_for = is_in_place || tree->routes->len > 0;
    FieldNode *child = add_node(tree, is_in_place ? ORIGIN_IN_PLACE : ORIGIN_COPIED);
    child->parent = parent;
    child->depth = parent->depth + 1;
    child->key = arena_copy(tree->arena, key);
    if (is_asked_for) {
        name_child(tree, child);
        decide_use(tree, child);
    }
    return child;
}

FieldNode *field_tree_member(FieldTree *tree, FieldNode *object, Span key)
{
    if (!object->members)
        object->members = span_table_new();
    FieldNode *member = g_hash_table_lookup(object->members, &key);
    if (member)
        return member;

    g_autofree char *name = g_strndup(key.data, key.size);
    for (guint i = 0; i < object->route_count; i++) {
        PathRoute route = object->routes[i];
        guint steps = field_path_match(route.rule->path, route.step, name, SPELLING_ANY_CASE);
        if (steps > 0)
            add_route(tree, route.rule, route.step + steps);
    }
    if (!object->splits && tree->routes->len == 0) {
        if (tree->idle_members == MOST_IDLE_MEMBERS)
            return NULL;
        tree->idle_members++;
    }
    member = add_child(tree, object, key, object->splits);
    g_hash_table_insert(object->members, &member->key, member);
    return member;
}

static FieldNode *add_element(FieldTree *tree, FieldNode *array, int position, bool is_in_place)
{
    for (guint i = 0; i < array->route_count; i++) {
        PathRoute route = array->routes[i];
        const FieldPath *path = route.rule->path;
        bool drops_each =
            route.rule->purpose == PATH_DROPS && field_path_is_wildcard(path, route.step);
        if (drops_each || field_path_position(path, route.step) == position)
            add_route(tree, route.rule, route.step + 1);
    }
    char key[16];
    g_snprintf(key, sizeof key, "%d", position);
    FieldNode *element = add_child(tree, array, span_of(key), is_in_place);
    element->position = position;
    return element;
}

static bool names_position(const FieldNode *array, int position)
{
    for (guint i = 0; position <= array->last_position && i < array->route_count; i++) {
        if (field_path_position(array->routes[i].rule->path, array->routes[i].step) == position)
            return true;
    }
    return false;
}

FieldNode *field_tree_element(FieldTree *tree, FieldNode *array, int position)
{
    bool is_in_place = array->splits && array->reads_inside;
    /* Elements that no path singles out share a node, unless each is to be a field. */
    if (!is_in_place && !names_position(array, position))
        position = G_MAXINT;
    if (!array->elements)
        array->elements = g_hash_table_new(NULL, NULL);
    FieldNode *element = g_hash_table_lookup(array->elements, GINT_TO_POINTER(position));
    if (!element) {
        element = add_element(tree, array, position, is_in_place);
        g_hash_table_insert(array->elements, GINT_TO_POINTER(position), element);
    }
    return element;
}

static void add_null_paths(FieldTree *tree, FieldNode *field)
{
    for (guint i = 0; i < field->route_count; i++) {
        PathRoute route = field->routes[i];
        FieldNode *end = field;
        if (route.rule->purpose == PATH_DROPS)
            continue;
        for (char **step = route.rule->path->steps + route.step; *step; step++)
            end = field_tree_member(tree, end, span_of(*step));
        if (!g_ptr_array_find(field->nulls, end, NULL))
            g_ptr_array_add(field->nulls, end);
    }
}

const GPtrArray *field_tree_nulls(FieldTree *tree, FieldNode *field)
{
    if (field->nulls)
        return field->nulls;
    field->nulls = g_ptr_array_new();
    if (tree->rules->nested == NESTED_NONE)
        return field->nulls;

    add_null_paths(tree, field);
    const ColumnGuide *guide = &tree->guide;
    const GPtrArray *columns = field->splits && guide->find_columns_under
                                   ? guide->find_columns_under(guide->context, field)
                                   : NULL;
    for (guint i = 0; columns && i < columns->len; i++) {
        FieldNode *null = add_column_node(tree, ORIGIN_UNDER_NULL, columns->pdata[i]);
        null->name = null->pointer =
            arena_printf(tree->arena, "%s (%s)", field->name, null->column_name).data;
        g_ptr_array_add(field->nulls, null);
    }
    return field->nulls;
}
