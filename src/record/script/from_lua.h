/* Makes a record's values of Lua's. What has no such form raises an error. */
#pragma once

#include "src/record/script/key_order.h"

/* Refuses a table whose metatable supplies fields, since those would be lost. */
TableKeys list_result_keys(lua_State *lua, int table);

/* Whether a table stands for an array, and not an object. Its keys are then 1 to the count. */
bool table_is_array(lua_State *lua, const TableKeys *keys);

Span check_field_name(lua_State *lua, const TableKey *key);

/*
 * The field whose value is on top of the stack. Its text lasts until the next call, or the end of
 * the run. Tables may be nested `max_depth` deep.
 */
Value read_field(lua_State *lua, const TableKey *key, int max_depth);

/* The value on top of the stack as JSON, which lasts as long. */
Span read_as_json(lua_State *lua, int max_depth);
