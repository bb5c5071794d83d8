/*
 * What a table was read from. Scripts get ordinary tables, which have no order and do not say how a
 * value was spelt or whether they are arrays. That is kept here, out of the script's sight.
 */
#pragma once

#include "src/record/record.h"
#include "src/record/script/sandbox.h"

/* Equal only for one and the same Lua value. */
typedef struct {
    int type;
    bool is_float;
    uint64_t bits;
} LuaIdentity;

typedef struct {
    Value value;
    LuaIdentity identity; /* of what it became in Lua */
    size_t position;
} OriginMember;

typedef struct {
    Value json;   /* an object or an array; without text, unless it was read from JSON */
    size_t count; /* of distinct members */
    OriginMember members[];
} Origin;

/* Gives the table at `table` an origin with room for members, and pushes the index of those. */
Origin *origin_push_new(lua_State *lua, int table, Value json, size_t capacity);

/* Pops a key and its value into the table, whose index of members is just above it on the stack. */
void origin_add_member(lua_State *lua, int table, Origin *origin, Value value);

/* Pushes the index of the table's members. For a table without an origin: NULL, and nil. */
const Origin *origin_push(lua_State *lua, int table);

/* What was read under the key at `key`, by the index at `members`; or NULL. */
const OriginMember *origin_find_member(lua_State *lua, int members, int key);

/* Whether the value at `index` is what the member became. Accepts NULL. */
bool origin_member_is(lua_State *lua, const OriginMember *member, int index);

/* Whether the table, and each table in it, has just what it was read with. */
bool origin_is_intact(lua_State *lua, int table);
