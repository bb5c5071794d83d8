#include "src/record/script/from_lua.h"

#include <math.h>

#include "src/core/json.h"
#include "src/core/text.h"
#include "src/record/script/opaque.h"
#include "src/record/script/to_lua.h"

typedef struct {
    lua_State *lua;
    const TableKey *field; /* for messages; NULL in json.encode */
    GString *json;
    int depth_left;
} ValueReader;

G_NORETURN static void refuse(const ValueReader *reader, const char *what)
{
    if (reader->field)
        luaL_error(reader->lua, "the field %s holds %s", excerpt(reader->field->name).text, what);
    luaL_error(reader->lua, "JSON cannot hold %s", what);
    g_assert_not_reached();
}

/* Converts a copy, since Lua would turn a number into a string in its place. */
static Span top_text(lua_State *lua)
{
    Span text;

    lua_pushvalue(lua, -1);
    text.data = lua_tolstring(lua, -1, &text.size);
    lua_pop(lua, 1);
    return text;
}

static Value read_number(const ValueReader *reader)
{
    lua_State *lua = reader->lua;
    if (lua_isinteger(lua, -1))
        return value_of(top_text(lua), VALUE_NUMBER);
    const Value *spelling = find_spelling(lua, -1);
    if (spelling)
        return *spelling;

    double number = lua_tonumber(lua, -1);
    NumberText buffer;
    if (!isfinite(number))
        refuse(reader, "a number that is not finite");
    Span text = span_of(real_format(number, false, &buffer));
    return value_of(arena_copy(sandbox_arena(lua), text), VALUE_NUMBER);
}

static Span check_text(const ValueReader *reader, Span text)
{
    sandbox_charge_steps(reader->lua, text.size / BYTES_PER_STEP);
    if (!utf8_is_valid(text))
        refuse(reader, "a string that is not UTF-8; cut text at utf8.offset, or pass it to bytes");
    return text;
}

static Value read_scalar(const ValueReader *reader, const OriginMember *member)
{
    lua_State *lua = reader->lua;

    if (origin_member_is(lua, member, -1))
        return member->value;
    switch (lua_type(lua, -1)) {
    case LUA_TNIL:
        return (Value){ .kind = VALUE_NULL };
    case LUA_TBOOLEAN:
        return value_of(span_of(lua_toboolean(lua, -1) ? "true" : "false"), VALUE_BOOLEAN);
    case LUA_TNUMBER:
        return read_number(reader);
    case LUA_TSTRING:
        return value_of(check_text(reader, top_text(lua)), find_string_kind(lua, -1));
    case LUA_TUSERDATA:
        if (opaque_is(lua, -1, OPAQUE_UNCHANGED))
            refuse(reader, "a value that the event lacks, since it did not change");
        return opaque_at(lua, -1)->value;
    default:
        refuse(reader, "a function");
    }
}

TableKeys list_result_keys(lua_State *lua, int table)
{
    if (luaL_getmetafield(lua, table, "__index") != LUA_TNIL ||
        luaL_getmetafield(lua, table, "__pairs") != LUA_TNIL)
        luaL_error(lua, "a table with __index or __pairs may have fields that are not its own; "
                        "copy them into a plain table");
    return table_keys_list(lua, table);
}

bool table_is_array(lua_State *lua, const TableKeys *keys)
{
    if (keys->count == 0)
        return keys->origin && keys->origin->json.kind == VALUE_ARRAY;

    const TableKey *first = &keys->items[0];
    const TableKey *last = &keys->items[keys->count - 1];
    if (first->name.data && last->name.data)
        return false;
    if (first->group != KEY_INTEGER || last->group != KEY_INTEGER)
        luaL_error(lua, "a table must have only strings as keys, or be a list");
    if (first->rank != 1 || last->rank != (lua_Integer)keys->count)
        luaL_error(lua, "a list must count from 1, and have null where it has no value");
    return true;
}

/* Escapes may make the text longer, so that part is charged afterwards. */
static void append_value(ValueReader *reader, Value value)
{
    size_t expected = reader->json->len + value.size;

    sandbox_charge_memory(reader->lua, value.size + strlen(",:"));
    if (value.kind == VALUE_OBJECT || value.kind == VALUE_ARRAY)
        g_string_append_len(reader->json, value.data, value.size);
    else
        value_append_json(reader->json, value);
    sandbox_charge_memory(reader->lua, reader->json->len - MIN(expected, reader->json->len));
}

static void append_json(ValueReader *reader, const OriginMember *member);

static void append_members(ValueReader *reader, int table)
{
    lua_State *lua = reader->lua;
    TableKeys keys = list_result_keys(lua, table);
    bool is_array = table_is_array(lua, &keys);

    g_string_append_c(reader->json, is_array ? '[' : '{');
    for (const TableKey *key = keys.items; key < keys.items + keys.count; key++) {
        if (key > keys.items)
            g_string_append_c(reader->json, ',');
        if (!is_array) {
            append_value(reader, value_of(check_text(reader, key->name), VALUE_STRING));
            g_string_append_c(reader->json, ':');
        }
        table_key_get(lua, table, key);
        append_json(reader, key->member);
        lua_pop(lua, 1);
    }
    g_string_append_c(reader->json, is_array ? ']' : '}');
}

static void append_json(ValueReader *reader, const OriginMember *member)
{
    lua_State *lua = reader->lua;
    int table = lua_gettop(lua);

    luaL_checkstack(lua, LUA_MINSTACK, NULL);
    if (!lua_istable(lua, table)) {
        append_value(reader, read_scalar(reader, member));
    } else if (origin_is_intact(lua, table)) {
        append_value(reader, origin_push(lua, table)->json);
        lua_pop(lua, 1);
    } else {
        if (reader->depth_left-- <= 0)
            refuse(reader, "a table that is nested too deep, or holds itself");
        append_members(reader, table);
        reader->depth_left++;
    }
}

/* Text that is given back as it was read may have been put deeper than it was. */
static Value read_json(ValueReader *reader)
{
    JsonToken token;

    reader->json = sandbox_text_buffer(reader->lua);
    append_json(reader, NULL);
    Span text = { reader->json->str, reader->json->len };
    if (!json_parse(text, reader->depth_left, &token, NULL))
        refuse(reader, "a table that is nested too deep");
    return value_of(text, token.kind);
}

Span check_field_name(lua_State *lua, const TableKey *key)
{
    if (!key->member && !utf8_is_valid(key->name))
        luaL_error(lua, "the field name %s is not UTF-8", excerpt(key->name).text);
    return key->name;
}

Value read_field(lua_State *lua, const TableKey *key, int max_depth)
{
    ValueReader reader = { lua, key, .depth_left = max_depth };

    return lua_istable(lua, -1) ? read_json(&reader) : read_scalar(&reader, key->member);
}

Span read_as_json(lua_State *lua, int max_depth)
{
    return value_span(read_json(&(ValueReader){ lua, .depth_left = max_depth }));
}
