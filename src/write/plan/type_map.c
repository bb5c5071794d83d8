#include "src/write/plan/type_map.h"

typedef struct {
    const char *word;
    StatementType type;
} TypeMapEntry;

struct TypeMap {
    GStrv pairs;
    GArray *entries;
};

static bool is_word(Span text, const char *word)
{
    return strlen(word) == text.size && g_ascii_strncasecmp(text.data, word, text.size) == 0;
}

static bool find_named_type(Span name, StatementType *type)
{
    static const TypeMapEntry letters[] = {
        { "c", STATEMENT_UPSERT },
        { "r", STATEMENT_UPSERT },
        { "u", STATEMENT_UPSERT },
        { "d", STATEMENT_DELETE },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(letters); i++) {
        *type = letters[i].type;
        if (is_word(name, letters[i].word))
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
    map->entries = g_array_new(false, false, sizeof(TypeMapEntry));
    if (!option)
        return g_steal_pointer(&map);

    map->pairs = split_pairs("type_map", option, fault);
    if (!map->pairs)
        return NULL;
    for (char **pair = map->pairs; *pair; pair += 2) {
        TypeMapEntry entry = { .word = pair[0] };
        if (!find_named_type(span_of(pair[1]), &entry.type)) {
            fault_set(fault, FAULT_BAD_REQUEST, "type_map names %s, which is no statement type",
                      excerpt(span_of(pair[1])).text);
            return NULL;
        }
        g_array_append_val(map->entries, entry);
    }
    return g_steal_pointer(&map);
}

void type_map_free(TypeMap *map)
{
    g_strfreev(map->pairs);
    g_array_unref(map->entries);
    g_free(map);
}

static bool find_entry(const TypeMap *map, Span text, bool any_case, StatementType *type)
{
    for (guint i = 0; i < map->entries->len; i++) {
        const TypeMapEntry *entry = &g_array_index(map->entries, TypeMapEntry, i);
        *type = entry->type;
        if (any_case ? is_word(text, entry->word) : span_equal(text, span_of(entry->word)))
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
