#include "src/record/parquet/declared_types.h"

#include "src/record/declared_type.h"

/* Far longer than a column's name can be. Without it, deep structs would repeat long names. */
enum {
    MAX_PATH_SIZE = 256
};

static DeclaredField declare_column(const ParquetType *type)
{
    static const DeclaredKind kinds[] = {
        [MEANING_BYTES] = DECLARED_BYTES,      [MEANING_BOOLEAN] = DECLARED_BOOLEAN,
        [MEANING_SIGNED] = DECLARED_SIGNED,    [MEANING_UNSIGNED] = DECLARED_UNSIGNED,
        [MEANING_DECIMAL] = DECLARED_DECIMAL,  [MEANING_REAL] = DECLARED_FLOAT,
        [MEANING_TEXT] = DECLARED_TEXT,        [MEANING_JSON] = DECLARED_JSON,
        [MEANING_UUID] = DECLARED_UUID,        [MEANING_DATE] = DECLARED_DATE,
        [MEANING_TIME] = DECLARED_TIME,        [MEANING_TIMESTAMP] = DECLARED_TIMESTAMP,
        [MEANING_INTERVAL] = DECLARED_NOTHING, [MEANING_UNKNOWN] = DECLARED_NOTHING,
    };
    bool is_instant = type->meaning == MEANING_TIMESTAMP && type->is_utc;
    return (DeclaredField){ is_instant ? DECLARED_INSTANT : kinds[type->meaning], type->precision,
                            type->scale };
}

static DeclaredField declare_node(const SchemaNode *node)
{
    if (node->kind == NODE_COLUMN)
        return declare_column(&node->type);
    return (DeclaredField){ node->kind == NODE_STRUCT ? DECLARED_STRUCT : DECLARED_JSON };
}

/* Members go in first, so that a field whose own name has a dot replaces one of theirs. */
static void add_members(GHashTable *types, const SchemaNode *parent, const char *prefix)
{
    for (size_t i = 0; i < parent->child_count; i++) {
        const SchemaNode *member = &parent->children[i];
        if (member->kind == NODE_STRUCT && strlen(prefix) + member->name.size < MAX_PATH_SIZE) {
            g_autofree char *longer = g_strconcat(prefix, member->name.data, ".", NULL);
            add_members(types, member, longer);
        }
    }
    for (size_t i = 0; i < parent->child_count; i++) {
        const SchemaNode *member = &parent->children[i];
        DeclaredField type = declare_node(member);
        g_hash_table_insert(types, g_strconcat(prefix, member->name.data, NULL),
                            g_memdup2(&type, sizeof type));
    }
}

GHashTable *parquet_declared_types(const ParquetSchema *schema)
{
    GHashTable *types = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    add_members(types, &schema->root, "");
    return types;
}
