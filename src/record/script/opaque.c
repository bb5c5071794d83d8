#include "src/record/script/opaque.h"

double nearest_double(lua_State *lua, Span text)
{
    char *copy = sandbox_alloc(lua, text.size + 1, 1);

    memcpy(copy, text.data, text.size);
    copy[text.size] = '\0';
    return g_ascii_strtod(copy, NULL);
}

/* Lua calls the metamethods below only with a value of their type, as one operand at least. */
static int opaque_tostring(lua_State *lua)
{
    const Opaque *opaque = opaque_at(lua, 1);

    if (opaque->kind == OPAQUE_UNCHANGED)
        return luaL_error(lua, "the event lacks this value, which did not change");
    if (opaque->kind == OPAQUE_NULL)
        lua_pushliteral(lua, "null");
    else
        lua_pushlstring(lua, opaque->value.data, opaque->value.size);
    return 1;
}

static int opaque_length(lua_State *lua)
{
    lua_pushinteger(lua, opaque_at(lua, 1)->value.size);
    return 1;
}

static int opaque_equal(lua_State *lua)
{
    const Opaque *a = opaque_at(lua, 1);
    const Opaque *b = opaque_at(lua, 2);

    lua_pushboolean(lua,
                    a->kind == b->kind && span_equal(value_span(a->value), value_span(b->value)));
    return 1;
}

static int opaque_concatenate(lua_State *lua)
{
    for (int operand = 1; operand <= 2; operand++) {
        if (opaque_is(lua, operand, OPAQUE_LONG_NUMBER) || opaque_is(lua, operand, OPAQUE_BYTES))
            luaL_tolstring(lua, operand, NULL);
        else
            lua_pushvalue(lua, operand);
    }
    lua_concat(lua, 2);
    return 1;
}

static double round_operand(lua_State *lua, int operand)
{
    if (opaque_is(lua, operand, OPAQUE_LONG_NUMBER))
        return nearest_double(lua, value_span(opaque_at(lua, operand)->value));
    if (lua_type(lua, operand) != LUA_TNUMBER)
        luaL_error(lua, "attempt to compare a number with a %s", luaL_typename(lua, operand));
    return lua_tonumber(lua, operand);
}

/* Rounding keeps the order of numbers, unless it makes them equal. */
static int compare_long_numbers(lua_State *lua, bool or_equal)
{
    double a = round_operand(lua, 1);
    double b = round_operand(lua, 2);

    if (a == b && !lua_compare(lua, 1, 2, LUA_OPEQ))
        return luaL_error(lua, "the numbers differ by less than Lua can tell");
    lua_pushboolean(lua, or_equal ? a <= b : a < b);
    return 1;
}

static int long_number_less(lua_State *lua)
{
    return compare_long_numbers(lua, false);
}

static int long_number_at_most(lua_State *lua)
{
    return compare_long_numbers(lua, true);
}

#define METHODS(...) ((const luaL_Reg[]){ __VA_ARGS__, { NULL } })

static const struct {
    const char *name; /* in Lua's messages */
    const luaL_Reg *methods;
} opaque_types[] = {
    [OPAQUE_NULL] = { "null", METHODS({ "__tostring", opaque_tostring }) },
    [OPAQUE_UNCHANGED] = { "placeholder", METHODS({ "__tostring", opaque_tostring }) },
    [OPAQUE_LONG_NUMBER] = { "long number",
                             METHODS({ "__tostring", opaque_tostring }, { "__eq", opaque_equal },
                                     { "__concat", opaque_concatenate },
                                     { "__lt", long_number_less },
                                     { "__le", long_number_at_most }) },
    [OPAQUE_BYTES] = { "bytes",
                       METHODS({ "__tostring", opaque_tostring }, { "__eq", opaque_equal },
                               { "__concat", opaque_concatenate }, { "__len", opaque_length }) },
};

void opaque_open(lua_State *lua)
{
    lua_createtable(lua, G_N_ELEMENTS(opaque_types), 0);
    for (size_t kind = 0; kind < G_N_ELEMENTS(opaque_types); kind++) {
        lua_newtable(lua);
        luaL_setfuncs(lua, opaque_types[kind].methods, 0);
        lua_pushstring(lua, opaque_types[kind].name);
        lua_setfield(lua, -2, "__name");
        /* So that no script can take a metamethod out, and call it with other values. */
        lua_pushstring(lua, opaque_types[kind].name);
        lua_setfield(lua, -2, "__metatable");
        lua_rawseti(lua, -2, (lua_Integer)kind + 1);
    }
    lua_rawseti(lua, LUA_REGISTRYINDEX, SLOT_OPAQUE_TYPES);

    opaque_push(lua, OPAQUE_NULL, (Value){ .kind = VALUE_NULL });
    lua_rawseti(lua, LUA_REGISTRYINDEX, SLOT_NULL);
    opaque_push_null(lua);
    lua_setglobal(lua, "null");
    opaque_push(lua, OPAQUE_UNCHANGED, (Value){ .kind = VALUE_NULL });
    lua_rawseti(lua, LUA_REGISTRYINDEX, SLOT_UNCHANGED);
    opaque_push_unchanged(lua);
    lua_setglobal(lua, "unchanged");
}

void opaque_push(lua_State *lua, OpaqueKind kind, Value value)
{
    Opaque *opaque = lua_newuserdatauv(lua, sizeof *opaque, 0);

    *opaque = (Opaque){ kind, value };
    lua_rawgeti(lua, LUA_REGISTRYINDEX, SLOT_OPAQUE_TYPES);
    lua_rawgeti(lua, -1, (lua_Integer)kind + 1);
    lua_setmetatable(lua, -3);
    lua_pop(lua, 1);
}
