/*
 * What a script can call. Of Lua's libraries it has only what reaches nothing outside, gives the
 * same result each time, and cannot run for long without being charged for it.
 */
#pragma once

#include "src/record/script/sandbox.h"

void library_open(lua_State *lua);
