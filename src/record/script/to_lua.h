/* Makes Lua's values of a record's, and notes what from_lua.h needs to give them back exactly. */
#pragma once

#include "src/record/record.h"
#include "src/record/script/sandbox.h"

/* These two borrow the text for the rest of the run. Objects and arrays must be valid JSON. */
void push_record(lua_State *lua, const Record *record);
void push_json(lua_State *lua, const JsonToken *token);

/* The text that the float at `index` was read from, in any field; or NULL. */
const Value *find_spelling(lua_State *lua, int index);

/* VALUE_UNTYPED in a record that has such text, unless the string was read as a string. */
ValueKind find_string_kind(lua_State *lua, int index);
