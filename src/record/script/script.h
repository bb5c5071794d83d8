/* An operator's Lua script, checked. Any number of threads may use one at once. */
#pragma once

#include "src/core/fault.h"

typedef struct Script Script;
typedef struct Sandbox Sandbox;

/* Compiles the text and runs its top level, which must define `transform`. */
Script *script_new(const char *name, Span text, Fault **fault);
void script_free(Script *script);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Script, script_free)

const char *script_name(const Script *script);
const char *script_text(const Script *script);

/* A sandbox that has the function in SLOT_TRANSFORM. One that is given back is used again. */
Sandbox *script_take_sandbox(Script *script, Fault **fault);
void script_give_back(Script *script, Sandbox *sandbox);
