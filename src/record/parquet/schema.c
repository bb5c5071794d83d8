#include "src/record/parquet/schema.h"

#include "src/core/text.h"
#include "src/record/input_limits.h"

enum {
    MAX_ELEMENTS = 50000
};

/* The footer lists the tree depth first, with a count of children for each group. */
typedef struct {
    ParquetSchema *schema;
    ParquetProducer producer;
    const InputLimits *limits;
    SchemaElement *elements;
    Span *names;
    size_t count;
    size_t next;
    size_t unclaimed; /* the elements that no group has counted among its children yet */
} SchemaBuilder;

typedef struct {
    int definition;
    int repetition;
    int depth; /* as JSON */
} NodeLevels;

static bool fail_for_shape(Fault **fault)
{
    return parquet_fail_damaged("its schema is not a tree", fault);
}

static bool read_name(SchemaBuilder *builder, RangeReader *range, size_t index, Fault **fault)
{
    g_autoptr(GString) name = g_string_new(NULL);
    if (!thrift_read_text(range, builder->elements[index].name, MAX_NAMES_SIZE, name, fault))
        return false;
    builder->names[index] = arena_copy(builder->schema->arena, (Span){ name->str, name->len });
    if (arena_used(builder->schema->arena) > MAX_NAMES_SIZE)
        return fault_set(fault, FAULT_TOO_LARGE,
                         "the names in the Parquet schema are over %d bytes together",
                         MAX_NAMES_SIZE);
    return utf8_is_valid(builder->names[index]) ||
           parquet_fail_damaged("a name in its schema is not UTF-8", fault);
}

static bool read_elements(SchemaBuilder *builder, RangeReader *range, Fault **fault)
{
    for (size_t i = 0; i < builder->count; i++) {
        if (!schema_element_read(range, &builder->elements[i], fault) ||
            !read_name(builder, range, i, fault))
            return false;
    }
    return true;
}

/* Steps into the next element, and returns how many children it has; 0 if it cannot have those. */
static size_t enter_group(SchemaBuilder *builder)
{
    uint64_t count = (uint64_t)builder->elements[builder->next++].child_count;
    if (count > builder->unclaimed)
        return 0;
    builder->unclaimed -= count;
    return count;
}

static void allocate_children(SchemaBuilder *builder, SchemaNode *node, SchemaNodeKind kind,
                              size_t count)
{
    size_t size = count * sizeof *node->children;
    node->kind = kind;
    node->child_count = count;
    node->children = memset(arena_alloc(builder->schema->arena, size), 0, size);
}

static void start_node(const SchemaBuilder *builder, SchemaNode *node, NodeLevels levels)
{
    node->name = builder->names[builder->next];
    node->definition = levels.definition;
    node->repetition = levels.repetition;
    node->first_column = builder->schema->columns->len;
}

static void end_node(const SchemaBuilder *builder, SchemaNode *node)
{
    node->column_count = builder->schema->columns->len - node->first_column;
}

static NodeLevels item_levels(NodeLevels list)
{
    return (NodeLevels){ list.definition + 1, list.repetition + 1, list.depth };
}

static bool build_field(SchemaBuilder *builder, SchemaNode *node, NodeLevels levels, Fault **fault);
static bool build_node(SchemaBuilder *builder, SchemaNode *node, NodeLevels levels, Fault **fault);

/* Makes the next element's fields the node's children. */
static bool build_children(SchemaBuilder *builder, SchemaNode *node, SchemaNodeKind kind,
                           NodeLevels levels, Fault **fault)
{
    allocate_children(builder, node, kind, enter_group(builder));
    if (node->child_count == 0)
        return fail_for_shape(fault);
    for (size_t i = 0; i < node->child_count; i++) {
        if (!build_field(builder, &node->children[i], levels, fault))
            return false;
    }
    return true;
}

/* Makes the next element, which is repeated, the item of a list. */
static bool build_item(SchemaBuilder *builder, SchemaNode *list, NodeLevels levels, Fault **fault)
{
    allocate_children(builder, list, NODE_LIST, 1);
    return build_node(builder, list->children, item_levels(levels), fault);
}

/* The format's rules for older lists, whose repeated field is the item and no wrapper around it. */
static bool is_list_item(const SchemaBuilder *builder, Span list_name)
{
    const SchemaElement *repeated = &builder->elements[builder->next];
    if (repeated->child_count != 1 || builder->unclaimed == 0 ||
        repeated[1].repetition == REPETITION_REPEATED)
        return true;
    g_autofree char *tuple = g_strconcat(list_name.data, "_tuple", NULL);
    Span name = builder->names[builder->next];
    return span_equal(name, span_of("array")) || span_equal(name, span_of(tuple));
}

static bool build_list(SchemaBuilder *builder, SchemaNode *node, NodeLevels levels, Fault **fault)
{
    enter_group(builder);
    if (is_list_item(builder, node->name))
        return build_item(builder, node, levels, fault);
    return build_children(builder, node, NODE_LIST, item_levels(levels), fault);
}

/* A map without values is a list of its keys. */
static bool build_map(SchemaBuilder *builder, SchemaNode *node, NodeLevels levels, Fault **fault)
{
    enter_group(builder);
    bool has_values = builder->elements[builder->next].child_count == 2;
    return build_children(builder, node, has_values ? NODE_MAP : NODE_LIST, item_levels(levels),
                          fault);
}

/* A group that does not have its annotation's shape is read as a struct, which loses nothing. */
static bool build_group(SchemaBuilder *builder, SchemaNode *node, NodeLevels levels, Fault **fault)
{
    const SchemaElement *group = &builder->elements[builder->next];
    GroupAnnotation annotation = schema_element_group(group);
    if (annotation == GROUP_VARIANT) {
        fault_set(fault, FAULT_BAD_INPUT, "Parquet's VARIANT type is not supported");
        return fault_hint(fault, "write the column as JSON");
    }
    if (!check_depth(++levels.depth, builder->limits, fault))
        return false;

    bool has_items = group->child_count == 1 && builder->unclaimed > 0 &&
                     group[1].repetition == REPETITION_REPEATED;
    if (has_items && annotation == GROUP_LIST)
        return build_list(builder, node, levels, fault);
    if (has_items && annotation == GROUP_MAP &&
        (group[1].child_count == 1 || group[1].child_count == 2))
        return build_map(builder, node, levels, fault);
    return build_children(builder, node, NODE_STRUCT, levels, fault);
}

static bool build_column(SchemaBuilder *builder, SchemaNode *node, NodeLevels levels, Fault **fault)
{
    const SchemaElement *element = &builder->elements[builder->next++];
    if (!schema_element_type(element, builder->producer, &node->type, fault))
        return false;
    node->kind = NODE_COLUMN;
    node->type.max_depth = limits_max_depth(builder->limits) - levels.depth;
    g_ptr_array_add(builder->schema->columns, node);
    return true;
}

/* Builds the next element, whose own repetition the levels already count. */
static bool build_node(SchemaBuilder *builder, SchemaNode *node, NodeLevels levels, Fault **fault)
{
    bool is_group = builder->elements[builder->next].child_count > 0;
    start_node(builder, node, levels);
    if (!(is_group ? build_group : build_column)(builder, node, levels, fault))
        return false;
    end_node(builder, node);
    return true;
}

/* A repeated field with no list or map around it is a list all the same. */
static bool build_bare_list(SchemaBuilder *builder, SchemaNode *node, NodeLevels levels,
                            Fault **fault)
{
    start_node(builder, node, levels);
    if (!check_depth(++levels.depth, builder->limits, fault) ||
        !build_item(builder, node, levels, fault))
        return false;
    end_node(builder, node);
    return true;
}

static bool build_field(SchemaBuilder *builder, SchemaNode *node, NodeLevels levels, Fault **fault)
{
    int64_t repetition = builder->elements[builder->next].repetition;
    if (repetition == REPETITION_REPEATED)
        return build_bare_list(builder, node, levels, fault);
    node->is_optional = repetition == REPETITION_OPTIONAL;
    levels.definition += node->is_optional;
    return build_node(builder, node, levels, fault);
}

static bool build_root(SchemaBuilder *builder, Fault **fault)
{
    SchemaNode *root = &builder->schema->root;
    allocate_children(builder, root, NODE_STRUCT, enter_group(builder));
    if (!check_field_count(root->child_count, builder->limits, fault))
        return false;
    for (size_t i = 0; i < root->child_count; i++) {
        if (!build_field(builder, &root->children[i], (NodeLevels){ .depth = 1 }, fault))
            return schema_node_blame(&root->children[i], fault);
    }
    return builder->unclaimed == 0 || fail_for_shape(fault);
}

static bool check_element_count(int64_t count, Fault **fault)
{
    if (count == 0)
        return parquet_fail_damaged("it has no schema", fault);
    return count <= MAX_ELEMENTS ||
           fault_set(fault, FAULT_TOO_LARGE, "the Parquet schema has over %d columns and groups",
                     MAX_ELEMENTS);
}

ParquetSchema *parquet_schema_read(RangeReader *range, ThriftExtent elements,
                                   ParquetProducer producer, const InputLimits *limits,
                                   Fault **fault)
{
    if (!check_element_count(elements.count, fault) || !range_seek(range, elements.offset, fault))
        return NULL;
    size_t count = (size_t)elements.count;
    ParquetSchema *schema = g_new(ParquetSchema, 1);
    *schema = (ParquetSchema){ .columns = g_ptr_array_new(), .arena = arena_new() };
    g_autofree SchemaElement *listed = g_new(SchemaElement, count);
    g_autofree Span *names = g_new(Span, count);
    SchemaBuilder builder = { schema, producer, limits, listed, names, count, 0, count - 1 };

    if (read_elements(&builder, range, fault) && build_root(&builder, fault))
        return schema;
    parquet_schema_free(schema);
    return NULL;
}

void parquet_schema_free(ParquetSchema *schema)
{
    if (!schema)
        return;
    g_ptr_array_unref(schema->columns);
    arena_free(schema->arena);
    g_free(schema);
}

bool schema_node_blame(const SchemaNode *field, Fault **fault)
{
    return fault_prefix(fault, "in the field %s, ", excerpt(field->name).text);
}
