/* For putting functions of our own in the place of those of Lua's libraries. */
#pragma once

#include "src/record/script/sandbox.h"

/* In the table on top of the stack. Each gets the function that it replaces as its upvalue. */
static inline void replace_functions(lua_State *lua, const luaL_Reg *functions)
{
    for (; functions->name; functions++) {
        lua_getfield(lua, -1, functions->name);
        lua_pushcclosure(lua, functions->func, 1);
        lua_setfield(lua, -2, functions->name);
    }
}

/* Goes on with the function that the running one has replaced. */
static inline int call_replaced(lua_State *lua)
{
    return lua_tocfunction(lua, lua_upvalueindex(1))(lua);
}

/* Puts its type's name in the place of a value that Lua would show by its address. */
static inline void hide_address(lua_State *lua, int index)
{
    if (!lua_istable(lua, index) && !lua_isfunction(lua, index))
        return;
    if (luaL_getmetafield(lua, index, "__tostring") != LUA_TNIL) {
        lua_pop(lua, 1);
        return;
    }
    lua_pushstring(lua, luaL_typename(lua, index));
    lua_replace(lua, index);
}

/* string_library.c and table_library.c. Each takes its library from the top of the stack. */
void string_library_restrict(lua_State *lua);
void table_library_restrict(lua_State *lua);
