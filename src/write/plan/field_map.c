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

int field_map_find(const FieldMap *map, NameIndex *columns, const char *field,
                   const char **mapped_to)
{
    int pair = map->pairs ? field_map_match(map, map->fields, field) : NAME_UNKNOWN;
    *mapped_to = pair >= 0 ? map->pairs[2 * pair + 1] : NULL;
    if (*mapped_to)
        return name_index_find(columns, *mapped_to);
    return pair == NAME_AMBIGUOUS ? pair : field_map_match(map, columns, field);
}

int field_map_find_named(const FieldMap *map, NameIndex *columns, const char *name)
{
    const char *mapped_to;
    int position = name_index_find(columns, name);
    return position == NAME_UNKNOWN ? field_map_find(map, columns, name, &mapped_to) : position;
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
