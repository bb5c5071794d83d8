/* The values of a record that Lua has no type for. They are the only userdata that scripts see. */
#pragma once

#include "src/record/record.h"
#include "src/record/script/sandbox.h"

typedef enum {
    OPAQUE_NULL,
    OPAQUE_UNCHANGED,   /* a value that a change event lacks */
    OPAQUE_LONG_NUMBER, /* one that neither of Lua's numbers holds */
    OPAQUE_BYTES,
} OpaqueKind;

typedef struct {
    OpaqueKind kind;
    Value value;
} Opaque;

/* Defines the types, and the globals `null` and `unchanged`. */
void opaque_open(lua_State *lua);

static inline void opaque_push_null(lua_State *lua)
{
    lua_rawgeti(lua, LUA_REGISTRYINDEX, SLOT_NULL);
}

static inline void opaque_push_unchanged(lua_State *lua)
{
    lua_rawgeti(lua, LUA_REGISTRYINDEX, SLOT_UNCHANGED);
}

/* Borrows the value's text. */
void opaque_push(lua_State *lua, OpaqueKind kind, Value value);

/* NULL if the value is one of Lua's own. */
static inline const Opaque *opaque_at(lua_State *lua, int index)
{
    return lua_type(lua, index) == LUA_TUSERDATA ? lua_touserdata(lua, index) : NULL;
}

static inline bool opaque_is(lua_State *lua, int index, OpaqueKind kind)
{
    const Opaque *opaque = opaque_at(lua, index);
    return opaque && opaque->kind == kind;
}

/* The double that is nearest to a number's text. */
double nearest_double(lua_State *lua, Span text);
