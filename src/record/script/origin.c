#include "src/record/script/origin.h"

/* Its address is the key of the Origin in an index of members. */
static const char ORIGIN_KEY;

static LuaIdentity identify(lua_State *lua, int index)
{
    LuaIdentity identity = { lua_type(lua, index) };

    if (identity.type == LUA_TBOOLEAN) {
        identity.bits = (uint64_t)lua_toboolean(lua, index);
    } else if (identity.type != LUA_TNUMBER) {
        identity.bits = (uintptr_t)lua_topointer(lua, index);
    } else if (lua_isinteger(lua, index)) {
        identity.bits = (uint64_t)lua_tointeger(lua, index);
    } else {
        double number = lua_tonumber(lua, index);
        identity.is_float = true;
        memcpy(&identity.bits, &number, sizeof number);
    }
    return identity;
}

Origin *origin_push_new(lua_State *lua, int table, Value json, size_t capacity)
{
    bool is_array = json.kind == VALUE_ARRAY;
    Origin *origin = sandbox_alloc(lua, 1, sizeof *origin + capacity * sizeof(OriginMember));

    *origin = (Origin){ json };
    lua_createtable(lua, is_array ? (int)capacity : 0, is_array ? 1 : (int)capacity + 1);
    lua_pushlightuserdata(lua, origin);
    lua_rawsetp(lua, -2, &ORIGIN_KEY);
    lua_pushvalue(lua, -1);
    sandbox_slot_set(lua, SLOT_ORIGINS, table);
    return origin;
}

void origin_add_member(lua_State *lua, int table, Origin *origin, Value value)
{
    int members = table + 1;
    /* JSON may give a name twice, and the last value wins. */
    const OriginMember *earlier = origin->json.data ? origin_find_member(lua, members, -2) : NULL;
    size_t position = earlier ? earlier->position : origin->count++;

    origin->members[position] = (OriginMember){ value, identify(lua, -1), position };
    lua_pushvalue(lua, -2);
    lua_pushlightuserdata(lua, &origin->members[position]);
    lua_rawset(lua, members);
    lua_rawset(lua, table);
}

const Origin *origin_push(lua_State *lua, int table)
{
    if (sandbox_slot_get(lua, SLOT_ORIGINS, table) == LUA_TNIL)
        return NULL;
    lua_rawgetp(lua, -1, &ORIGIN_KEY);
    const Origin *origin = lua_touserdata(lua, -1);
    lua_pop(lua, 1);
    return origin;
}

const OriginMember *origin_find_member(lua_State *lua, int members, int key)
{
    if (lua_isnil(lua, members))
        return NULL;
    lua_pushvalue(lua, key);
    lua_rawget(lua, members);
    const OriginMember *member = lua_touserdata(lua, -1);
    lua_pop(lua, 1);
    return member;
}

bool origin_member_is(lua_State *lua, const OriginMember *member, int index)
{
    if (!member)
        return false;
    LuaIdentity identity = identify(lua, index);
    return identity.type == member->identity.type && identity.bits == member->identity.bits &&
           identity.is_float == member->identity.is_float;
}

/* It looks at every member, so that its cost does not depend on the order of Lua's keys. */
bool origin_is_intact(lua_State *lua, int table)
{
    luaL_checkstack(lua, LUA_MINSTACK, NULL);
    const Origin *origin = origin_push(lua, table);
    int members = lua_gettop(lua);
    size_t count = 0;
    size_t intact = 0;

    if (!origin || !origin->json.data) {
        lua_pop(lua, 1);
        return false;
    }
    for (lua_pushnil(lua); lua_next(lua, table); lua_pop(lua, 1)) {
        count++;
        intact += origin_member_is(lua, origin_find_member(lua, members, -2), -1) &&
                  (!lua_istable(lua, -1) || origin_is_intact(lua, lua_gettop(lua)));
    }
    lua_pop(lua, 1);
    sandbox_charge_steps(lua, count);
    return intact == count && count == origin->count;
}
