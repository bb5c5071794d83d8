#include "src/write/plan/field_map.h"

bool field_map_init(FieldMap *map, const WriteOptions *options, Fault **fault)
{
    *map = (FieldMap){ options };
    if (!options->map)
        return true;
    map->pairs = split_pairs("map", options->map, fault);
    map->fields = name_index_new();
    for (char **pair = map->pairs; pair && *pair; pair += 2)
        name_index_add(map->fields, *pair);
    return map->pairs != NULL;
}

void field_map_clear(FieldMap *map)
{
    g_clear_pointer(&map->fields, name_index_free);
    g_strfreev(map->pairs);
}

int field_map_match(const FieldMap *map, NameIndex *names, const char *name)
{
    return map->options->translate_field_names ? name_index_find(names, name)
                                               : name_index_find_exact(names, name);
}

int field_map_find_pair(const FieldMap *map, const char *field, const FieldNode *node)
{
    if (!map->pairs || (node && node->depth == 0))
        return NAME_UNKNOWN;
    int pair = node ? name_index_find_exact(map->fields, node->pointer) : NAME_UNKNOWN;
    return pair >= 0 ? pair : field_map_match(map, map->fields, field);
}

static ColumnMatch match_by_name(const FieldMap *map, NameIndex *columns, const char *field,
                                 const FieldNode *node)
{
    bool is_nested = node && node->depth > 1;
    ColumnMatch match = { is_nested ? name_index_find_exact(columns, node->name)
                                    : field_map_match(map, columns, field),
                          is_nested ? CLAIM_LOOSE : CLAIM_BY_NAME,
                          node ? node->column_name : field };
    if (match.position != NAME_UNKNOWN)
        return match;
    match.claim = CLAIM_LOOSE;
    match.position = map->options->translate_field_names
                         ? name_index_find_loosely(columns, match.name)
                         : name_index_find_exact(columns, match.name);
    return match;
}

static ColumnMatch match_stated(NameIndex *columns, const char *name, ColumnClaim claim)
{
    return (ColumnMatch){ name_index_find_loosely(columns, name), claim, name };
}

ColumnMatch field_map_find_column(const FieldMap *map, NameIndex *columns, const char *field,
                                  const FieldNode *node)
{
    if (node && node->origin == ORIGIN_UNDER_NULL)
        return match_stated(columns, node->column_name, CLAIM_UNDER_NULL);
    if (node && node->origin == ORIGIN_SET)
        return match_stated(columns, node->column_name, CLAIM_SET);
    int pair = field_map_find_pair(map, field, node);
    if (pair >= 0)
        return match_stated(columns, map->pairs[2 * pair + 1], CLAIM_MAPPED);
    return pair == NAME_AMBIGUOUS ? (ColumnMatch){ pair, CLAIM_MAPPED, field }
                                  : match_by_name(map, columns, field, node);
}

/* The pair whose field is the same path, with dots for slashes or the other way round. */
static int find_respelt_pair(const FieldMap *map, const char *dotted)
{
    for (int i = 0; map->pairs && map->pairs[i]; i += 2) {
        g_autofree char *other = field_path_dotted(map->pairs[i]);
        if (g_str_equal(other, dotted))
            return i / 2;
    }
    return NAME_UNKNOWN;
}

int field_map_find_named(const FieldMap *map, NameIndex *columns, const char *name)
{
    int position = name_index_find(columns, name);
    if (position != NAME_UNKNOWN)
        return position;
    g_autofree char *dotted = field_path_dotted(name);
    int pair = field_map_find_pair(map, name, NULL);
    if (pair == NAME_UNKNOWN)
        pair = find_respelt_pair(map, dotted);
    if (pair == NAME_AMBIGUOUS)
        return pair;
    return name_index_find_loosely(columns, pair >= 0 ? map->pairs[2 * pair + 1]
                                                      : g_strdelimit(dotted, ".", '_'));
}

static void add_folded(GHashTable *fields, const char *name)
{
    if (name)
        g_hash_table_add(fields, field_name_fold(name));
}

GHashTable *field_map_expected_fields(const FieldMap *map, const Table *table)
{
    const WriteOptions *options = map->options;
    GHashTable *fields = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    add_folded(fields, options->type_field);
    add_folded(fields, options->table_field);
    add_folded(fields, options->database_field);
    add_folded(fields, options->sql_field);
    g_auto(GStrv) dropped = split_list(options->drop ? options->drop : "");
    for (char **name = dropped; *name; name++)
        add_folded(fields, *name);
    for (guint i = 0; table && i < table->columns->len; i++)
        add_folded(fields, table_column(table, i)->name);
    for (char **pair = map->pairs; pair && *pair; pair += 2)
        add_folded(fields, *pair);
    return fields;
}

NameIndex *shape_index(const Shape *shape)
{
    NameIndex *index = name_index_new();
    for (guint i = 0; i < shape->count; i++)
        name_index_add(index, shape->names[i]);
    return index;
}

int shape_find_field(const Shape *shape, NameIndex *names, const char *path)
{
    int position = name_index_find(names, path);
    for (guint i = 0; position == NAME_UNKNOWN && shape->nodes && i < shape->count; i++) {
        if (g_str_equal(shape->nodes[i]->pointer, path))
            position = (int)i;
    }
    return position;
}
