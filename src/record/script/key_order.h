/* One order for a table's keys. Lua's own differs from one state to the next. */
#pragma once

#include "src/record/script/origin.h"

/* In the order in which they come. */
typedef enum {
    KEY_INTEGER,
    KEY_READ,     /* a name that the table was read with, by its position */
    KEY_ASSIGNED, /* one that the script's text assigns to, by where it first does */
    KEY_STRING,
    KEY_FLOAT,
    KEY_BOOLEAN,
} KeyGroup;

typedef struct {
    KeyGroup group;
    lua_Integer rank; /* the integer, the position or the truth */
    lua_Number number;
    Span name;                  /* no data, unless the key is a string */
    const OriginMember *member; /* or NULL */
} TableKey;

typedef struct {
    const Origin *origin; /* or NULL */
    const TableKey *items;
    size_t count;
} TableKeys;

/* The names that a script's text assigns to, for SLOT_ASSIGNED_NAMES. */
GHashTable *find_assigned_names(Span source);

TableKeys table_keys_list(lua_State *lua, int table);

/* Pushes the key's value. */
void table_key_get(lua_State *lua, int table, const TableKey *key);

/* Lua's `next` and `pairs`, in this order. */
int ordered_next(lua_State *lua);
int ordered_pairs(lua_State *lua);
