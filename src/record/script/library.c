#include "src/record/script/library.h"

#include <lualib.h>

#include "src/record/builder.h"
#include "src/record/script/from_lua.h"
#include "src/record/script/opaque.h"
#include "src/record/script/standard_function.h"
#include "src/record/script/to_lua.h"

static int base_tostring(lua_State *lua)
{
    hide_address(lua, 1);
    return call_replaced(lua);
}

static int base_tonumber(lua_State *lua)
{
    if (opaque_is(lua, 1, OPAQUE_UNCHANGED))
        luaL_tolstring(lua, 1, NULL); /* raises the error that says why it has no value */
    if (!opaque_is(lua, 1, OPAQUE_LONG_NUMBER))
        return call_replaced(lua);
    lua_pushnumber(lua, nearest_double(lua, value_span(opaque_at(lua, 1)->value)));
    return 1;
}

static int make_array(lua_State *lua)
{
    if (lua_isnoneornil(lua, 1)) {
        lua_settop(lua, 0);
        lua_newtable(lua);
    }
    luaL_checktype(lua, 1, LUA_TTABLE);
    const Origin *origin = origin_push(lua, 1);
    if (!origin || origin->json.kind != VALUE_ARRAY)
        origin_push_new(lua, 1, (Value){ .kind = VALUE_ARRAY }, 0);
    lua_settop(lua, 1);
    return 1;
}

static int make_bytes(lua_State *lua)
{
    size_t size;
    const char *data = luaL_checklstring(lua, 1, &size);

    opaque_push(lua, OPAQUE_BYTES, (Value){ data, (uint32_t)size, VALUE_BYTES });
    return 1;
}

static int decode_json(lua_State *lua)
{
    Span text;
    JsonToken token;
    Fault *fault = NULL;

    text.data = luaL_checklstring(lua, 1, &text.size);
    sandbox_charge_steps(lua, text.size / BYTES_PER_STEP);
    if (!check_utf8(text, 0, &fault) || !json_parse(text, JSON_MAX_DEPTH, &token, &fault))
        sandbox_raise(lua, fault);
    push_json(lua, &token);
    return 1;
}

static int encode_json(lua_State *lua)
{
    luaL_checkany(lua, 1);
    lua_settop(lua, 1);
    Span json = read_as_json(lua, JSON_MAX_DEPTH);
    lua_pushlstring(lua, json.data, json.size);
    return 1;
}

static void remove_functions(lua_State *lua, const char *const *names)
{
    for (; *names; names++) {
        lua_pushnil(lua);
        lua_setfield(lua, -2, *names);
    }
}

static void restrict_base(lua_State *lua)
{
    static const char *const removed[] = { "collectgarbage", "dofile", "load", "loadfile",
                                           "print",          "warn",   NULL };
    static const luaL_Reg replaced[] = {
        { "next", ordered_next },
        { "pairs", ordered_pairs },
        { "tonumber", base_tonumber },
        { "tostring", base_tostring },
        { NULL },
    };
    remove_functions(lua, removed);
    replace_functions(lua, replaced);
}

void library_open(lua_State *lua)
{
    static const luaL_Reg json_functions[] = {
        { "decode", decode_json },
        { "encode", encode_json },
        { NULL },
    };
    int top = lua_gettop(lua);

    luaL_requiref(lua, LUA_GNAME, luaopen_base, true);
    restrict_base(lua);
    luaL_requiref(lua, LUA_STRLIBNAME, luaopen_string, true);
    remove_functions(lua, (const char *const[]){ "dump", NULL });
    string_library_restrict(lua);
    luaL_requiref(lua, LUA_TABLIBNAME, luaopen_table, true);
    table_library_restrict(lua);
    luaL_requiref(lua, LUA_MATHLIBNAME, luaopen_math, true);
    remove_functions(lua, (const char *const[]){ "random", "randomseed", NULL });
    luaL_requiref(lua, LUA_UTF8LIBNAME, luaopen_utf8, true);

    luaL_newlib(lua, json_functions);
    lua_setglobal(lua, "json");
    lua_register(lua, "array", make_array);
    lua_register(lua, "bytes", make_bytes);
    opaque_open(lua);
    lua_settop(lua, top);
}
