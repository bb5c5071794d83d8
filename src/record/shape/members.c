#include "src/record/shape/members.h"

bool member_walk_next(MemberWalk *walk)
{
    return member_walk_enter(walk) && json_scan(&walk->cursor, &walk->value, NULL);
}

const char *member_name(const JsonToken *name, Arena *arena)
{
    g_autoptr(Fault) invalid = NULL;
    Span text = json_text(name, arena, &invalid);
    bool is_plain = !invalid && !memchr(text.data, '\0', text.size);
    return arena_copy(arena, is_plain ? text : name->text).data;
}

static JsonToken find_from_step(const JsonToken *container, const FieldPath *path, guint step,
                                Arena *scratch)
{
    JsonToken found = { 0 };
    guint most_steps = 0;
    if (!value_is_nested(value_as_written(container)))
        return found;
    for (MemberWalk walk = member_walk(value_as_written(container)); member_walk_next(&walk);) {
        guint steps = walk.is_array ? field_path_position(path, step) == walk.position
                                    : field_path_match(path, step, member_name(&walk.name, scratch),
                                                       SPELLING_EXACT);
        if (steps <= most_steps)
            continue;
        JsonToken value = step + steps == path->count
                              ? walk.value
                              : find_from_step(&walk.value, path, step + steps, scratch);
        if (value.text.data) {
            found = value;
            most_steps = steps;
        }
    }
    return found;
}

JsonToken member_find(const JsonToken *container, const FieldPath *path, Arena *scratch)
{
    return path->climbs == 0 && path->count > 0 ? find_from_step(container, path, 0, scratch)
                                                : (JsonToken){ 0 };
}

static bool is_word(const JsonToken *name, const char *word)
{
    return name->text.size == strlen(word) &&
           g_ascii_strncasecmp(name->text.data, word, name->text.size) == 0;
}

bool member_walk_open_pair(MemberWalk *walk)
{
    if (walk->value.kind != VALUE_OBJECT)
        return false;
    JsonToken key = { 0 };
    JsonToken value = { 0 };
    for (MemberWalk pair = member_walk(value_as_written(&walk->value)); member_walk_next(&pair);) {
        if (!key.text.data && (is_word(&pair.name, "key") || is_word(&pair.name, "name")))
            key = pair.value;
        else if (!value.text.data && is_word(&pair.name, "value"))
            value = pair.value;
        else
            return false;
    }
    if (key.kind != VALUE_STRING || !value.text.data)
        return false;
    walk->name = key;
    walk->value = value;
    return true;
}

bool value_holds_nothing(Value value)
{
    if (value.kind != VALUE_OBJECT)
        return value.kind == VALUE_NULL;
    for (MemberWalk walk = member_walk(value); member_walk_next(&walk);) {
        if (!value_holds_nothing(value_as_written(&walk.value)))
            return false;
    }
    return true;
}
