#include "src/write/plan/type_map.h"

struct TypeMap {
    GStrv pairs;          /* value, type, value, type...; NULL without the option */
    StatementType *types; /* one for each pair */
};

static bool is_word(Span text, const char *word)
{
    return strlen(word) == text.size && g_ascii_strncasecmp(text.data, word, text.size) == 0;
}

static bool find_named_type(Span name, StatementType *type)
{
    if (is_word(name, "c") || is_word(name, "r") || is_word(name, "u") || is_word(name, "d")) {
        *type = is_word(name, "d") ? STATEMENT_DELETE : STATEMENT_UPSERT;
        return true;
    }
    for (*type = 0; statement_type_names[*type]; (*type)++) {
        if (is_word(name, statement_type_names[*type]))
            return true;
    }
    return false;
}

TypeMap *type_map_new(const char *option, Fault **fault)
{
    g_autoptr(TypeMap) map = g_new0(TypeMap, 1);
    if (!option)
        return g_steal_pointer(&map);

    map->pairs = split_pairs("type_map", option, fault);
    if (!map->pairs)
        return NULL;
    map->types = g_new(StatementType, g_strv_length(map->pairs) / 2);
    for (char **pair = map->pairs; *pair; pair += 2) {
        if (!find_named_type(span_of(pair[1]), &map->types[(pair - map->pairs) / 2])) {
            fault_set(fault, FAULT_BAD_REQUEST, "type_map names %s, which is no statement type",
                      QUOTED(pair[1]));
            return NULL;
        }
    }
    return g_steal_pointer(&map);
}

void type_map_free(TypeMap *map)
{
    g_strfreev(map->pairs);
    g_free(map->types);
    g_free(map);
}

static bool find_entry(const TypeMap *map, Span text, bool any_case, StatementType *type)
{
    for (size_t i = 0; map->pairs[2 * i]; i++) {
        const char *word = map->pairs[2 * i];
        *type = map->types[i];
        if (any_case ? is_word(text, word) : span_equal(text, span_of(word)))
            return true;
    }
    return false;
}

bool type_map_find(const TypeMap *map, Value value, StatementType *type)
{
    Span text = value.kind == VALUE_NULL ? span_of("null") : value_span(value);
    while (text.size > 0 && text.data[0] == ' ')
        text = (Span){ text.data + 1, text.size - 1 };
    while (text.size > 0 && text.data[text.size - 1] == ' ')
        text.size--;

    if (!map->pairs)
        return find_named_type(text, type);
    return find_entry(map, text, false, type) || find_entry(map, text, true, type) ||
           find_entry(map, span_of("*"), false, type);
}
