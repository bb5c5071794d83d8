/* The table functions, each charged beforehand for the elements that it will go through. */
#include "src/record/script/standard_function.h"

enum {
    LIST = 1,
    COMPARATOR,
};

/* A __len metamethod could tell us one length, and Lua's function another. */
static lua_Integer list_length(lua_State *lua)
{
    luaL_checktype(lua, LIST, LUA_TTABLE);
    luaL_argcheck(lua, luaL_getmetafield(lua, LIST, "__len") == LUA_TNIL, LIST,
                  "a table without __len expected");
    return (lua_Integer)lua_rawlen(lua, LIST);
}

static int call_for_range(lua_State *lua, lua_Integer first, lua_Integer last)
{
    sandbox_charge_steps(lua, last > first ? (uint64_t)last - (uint64_t)first : 1);
    return call_replaced(lua);
}

/* For a function whose arguments from `index` on are the first and last position, if given. */
static int call_for_optional_range(lua_State *lua, int index)
{
    lua_Integer last = luaL_opt(lua, luaL_checkinteger, index + 1, list_length(lua));

    return call_for_range(lua, luaL_optinteger(lua, index, 1), last);
}

static int table_concat(lua_State *lua)
{
    return call_for_optional_range(lua, 3);
}

static int table_unpack(lua_State *lua)
{
    return call_for_optional_range(lua, 2);
}

static int table_insert(lua_State *lua)
{
    lua_Integer length = list_length(lua);

    return call_for_range(lua, lua_gettop(lua) == 3 ? luaL_checkinteger(lua, 2) : length, length);
}

static int table_remove(lua_State *lua)
{
    lua_Integer length = list_length(lua);

    return call_for_range(lua, luaL_optinteger(lua, 2, length), length);
}

static int table_move(lua_State *lua)
{
    lua_Integer first = luaL_checkinteger(lua, 2);

    return call_for_range(lua, first, luaL_checkinteger(lua, 3));
}

/* The positions are in a copy of the list, which is on top of the stack. */
static bool sorts_before(lua_State *lua, lua_Integer one, lua_Integer other)
{
    int copy = lua_gettop(lua);
    bool has_comparator = !lua_isnil(lua, COMPARATOR);

    sandbox_charge_steps(lua, 1);
    lua_pushvalue(lua, COMPARATOR);
    lua_rawgeti(lua, copy, one);
    lua_rawgeti(lua, copy, other);
    if (has_comparator)
        lua_call(lua, 2, 1);
    bool is_before = has_comparator ? lua_toboolean(lua, -1) : lua_compare(lua, -2, -1, LUA_OPLT);
    lua_settop(lua, copy);
    return is_before;
}

static void merge_sort(lua_State *lua, lua_Integer *positions, lua_Integer *spare, size_t count)
{
    size_t half = count / 2;
    if (half == 0)
        return;
    merge_sort(lua, positions, spare, half);
    merge_sort(lua, positions + half, spare, count - half);

    memcpy(spare, positions, half * sizeof *spare);
    for (size_t left = 0, right = half, merged = 0; left < half; merged++) {
        if (right < count && sorts_before(lua, positions[right], spare[left]))
            positions[merged] = positions[right++];
        else
            positions[merged] = spare[left++];
    }
}

/* Lua's own sort takes its pivots by the clock, so equal elements could come in any order. */
static int table_sort(lua_State *lua)
{
    size_t count = (size_t)list_length(lua);
    lua_Integer *positions = sandbox_alloc(lua, count, sizeof *positions);
    lua_Integer *spare = sandbox_alloc(lua, count / 2, sizeof *spare);

    lua_settop(lua, COMPARATOR);
    if (!lua_isnil(lua, COMPARATOR))
        luaL_checktype(lua, COMPARATOR, LUA_TFUNCTION);
    lua_createtable(lua, (int)count, 0);
    for (size_t i = 0; i < count; i++) {
        positions[i] = (lua_Integer)i + 1;
        lua_geti(lua, LIST, positions[i]);
        lua_rawseti(lua, -2, positions[i]);
    }
    merge_sort(lua, positions, spare, count);
    for (size_t i = 0; i < count; i++) {
        lua_rawgeti(lua, -1, positions[i]);
        lua_seti(lua, LIST, (lua_Integer)i + 1);
    }
    return 0;
}

void table_library_restrict(lua_State *lua)
{
    static const luaL_Reg functions[] = {
        { "concat", table_concat },
        { "insert", table_insert },
        { "move", table_move },
        { "remove", table_remove },
        { "sort", table_sort },
        { "unpack", table_unpack },
        { NULL },
    };
    replace_functions(lua, functions);
}
