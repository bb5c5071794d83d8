#include "src/record/xml/tree.h"

#include "src/core/json.h"

/* An element or an attribute. */
typedef struct XmlNode {
    const char *name;
    Span text;
    size_t text_start; /* in the tree's text, while the element is open */
    bool is_nil;
    bool is_repeat; /* an earlier sibling has its name */
    struct XmlNode *parent;
    struct XmlNode *first_child;
    struct XmlNode *last_child;
    struct XmlNode *next;
    struct XmlNode *next_repeat;
} XmlNode;

struct XmlTree {
    Arena *arena;
    XmlNode *current; /* the innermost open element, and after that the record's */
    int depth;
    size_t node_count;
    GString *text;
    /* The element printed again, so that it needs neither the document's entities nor encoding. */
    GString *source;
    GHashTable *latest_by_name;
};

XmlTree *xml_tree_new(void)
{
    XmlTree *tree = g_new0(XmlTree, 1);
    tree->arena = arena_new();
    tree->text = g_string_new(NULL);
    tree->source = g_string_new(NULL);
    tree->latest_by_name = g_hash_table_new(g_str_hash, g_str_equal);
    return tree;
}

void xml_tree_free(XmlTree *tree)
{
    arena_free(tree->arena);
    g_string_free(tree->text, true);
    g_string_free(tree->source, true);
    g_hash_table_unref(tree->latest_by_name);
    g_free(tree);
}

const char *xml_local_name(const char *name)
{
    const char *colon = strchr(name, ':');
    return colon ? colon + 1 : name;
}

static void append_escaped(GString *xml, Span text, bool in_attribute)
{
    for (size_t i = 0; i < text.size; i++) {
        char c = text.data[i];
        if (c == '&' || c == '<' || c == '>')
            g_string_append(xml, c == '&' ? "&amp;" : c == '<' ? "&lt;" : "&gt;");
        else if (c == '\r' || (in_attribute && (c == '"' || c == '\n' || c == '\t')))
            g_string_append_printf(xml, "&#%d;", c);
        else
            g_string_append_c(xml, c);
    }
}

static XmlNode *add_child(XmlTree *tree, XmlNode *parent, const char *name)
{
    XmlNode *node = arena_alloc(tree->arena, sizeof *node);
    *node =
        (XmlNode){ arena_copy(tree->arena, span_of(xml_local_name(name))).data, .parent = parent };
    tree->node_count++;
    if (parent) {
        *(parent->last_child ? &parent->last_child->next : &parent->first_child) = node;
        parent->last_child = node;
    }
    return node;
}

static void add_attribute(XmlTree *tree, const char *name, const char *value)
{
    g_string_append(g_string_append(g_string_append_c(tree->source, ' '), name), "=\"");
    append_escaped(tree->source, span_of(value), true);
    g_string_append_c(tree->source, '"');

    if (g_str_has_suffix(name, ":nil"))
        tree->current->is_nil = g_str_equal(value, "true") || g_str_equal(value, "1");
    else if (!g_str_equal(name, "xmlns") && !g_str_has_prefix(name, "xmlns:") &&
             !g_str_has_prefix(name, "xsi:") && !g_str_has_prefix(name, "xml:"))
        add_child(tree, tree->current, name)->text = arena_copy(tree->arena, span_of(value));
}

void xml_tree_open(XmlTree *tree, const char *name, const char **attributes)
{
    tree->current = add_child(tree, tree->depth++ > 0 ? tree->current : NULL, name);
    tree->current->text_start = tree->text->len;
    g_string_append(g_string_append_c(tree->source, '<'), name);
    for (; *attributes; attributes += 2)
        add_attribute(tree, attributes[0], attributes[1]);
    g_string_append_c(tree->source, '>');
}

void xml_tree_add_text(XmlTree *tree, Span text)
{
    g_string_append_len(tree->text, text.data, (gssize)text.size);
    append_escaped(tree->source, text, false);
}

static void link_repeats(XmlTree *tree, const XmlNode *parent)
{
    g_hash_table_remove_all(tree->latest_by_name);
    for (XmlNode *child = parent->first_child; child; child = child->next) {
        XmlNode *earlier = g_hash_table_lookup(tree->latest_by_name, child->name);
        child->is_repeat = earlier;
        if (earlier)
            earlier->next_repeat = child;
        g_hash_table_insert(tree->latest_by_name, (char *)child->name, child);
    }
}

void xml_tree_close(XmlTree *tree, const char *name)
{
    XmlNode *node = tree->current;
    Span text = span_of(tree->text->str + node->text_start);
    node->text = arena_copy(tree->arena, text);
    if (node->first_child) {
        /* Text beside children or attributes becomes the member "value", unless it is blank. */
        if (strspn(text.data, " \t\r\n") < text.size)
            add_child(tree, node, "value")->text = node->text;
        link_repeats(tree, node);
    }
    g_string_truncate(tree->text, node->text_start);
    g_string_append_c(g_string_append(g_string_append(tree->source, "</"), name), '>');
    if (--tree->depth > 0)
        tree->current = node->parent;
}

int xml_tree_depth(const XmlTree *tree)
{
    return tree->depth;
}

size_t xml_tree_size(const XmlTree *tree)
{
    return tree->source->len;
}

size_t xml_tree_overhead(const XmlTree *tree)
{
    return tree->node_count * sizeof(XmlNode);
}

static void append_with_repeats(GString *json, const XmlNode *node);

static void append_node(GString *json, const XmlNode *node)
{
    if (node->is_nil) {
        g_string_append(json, "null");
    } else if (!node->first_child) {
        json_append_string(json, node->text);
    } else {
        g_string_append_c(json, '{');
        for (const XmlNode *child = node->first_child; child; child = child->next) {
            if (child->is_repeat)
                continue;
            json_add_key(json, child->name);
            append_with_repeats(json, child);
        }
        g_string_append_c(json, '}');
    }
}

static void append_with_repeats(GString *json, const XmlNode *node)
{
    if (!node->next_repeat) {
        append_node(json, node);
        return;
    }
    g_string_append_c(json, '[');
    for (; node; node = node->next_repeat) {
        json_append_separator(json);
        append_node(json, node);
    }
    g_string_append_c(json, ']');
}

static void add_field(XmlTree *tree, const XmlNode *node, RecordBuilder *builder,
                      const InputOptions *options)
{
    Span name = arena_copy(builder->arena, span_of(node->name));
    if (node->next_repeat || (node->first_child && !node->is_nil)) {
        append_with_repeats(tree->text, node);
        builder_add(builder, name, arena_copy(builder->arena, span_of(tree->text->str)),
                    node->next_repeat ? VALUE_ARRAY : VALUE_OBJECT);
        g_string_truncate(tree->text, 0);
    } else if (node->is_nil) {
        builder_add(builder, name, (Span){ 0 }, VALUE_NULL);
    } else {
        builder_add_unquoted(builder, name, arena_copy(builder->arena, node->text), options);
    }
}

void xml_tree_take(XmlTree *tree, RecordBuilder *builder, int64_t line, const InputOptions *options)
{
    const XmlNode *record = tree->current;
    builder_begin(builder, (Span){ tree->source->str, tree->source->len }, line);
    if (!record->first_child) {
        fault_set(&builder->fault, FAULT_BAD_INPUT, "the element %s has no children or attributes",
                  QUOTED(record->name));
        fault_hint(&builder->fault, "set record_element to the name of the records' element");
    }
    for (const XmlNode *child = record->first_child; child; child = child->next) {
        if (!child->is_repeat)
            add_field(tree, child, builder, options);
    }
    g_string_truncate(tree->source, 0);
    tree->node_count = 0;
    arena_clear(tree->arena);
}
