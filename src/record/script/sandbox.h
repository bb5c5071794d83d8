/*
 * A Lua state whose every run starts from the same memory, and has a budget. One thread at a time.
 *
 * Nothing is collected during a run, so C code may keep pointers to Lua's objects until it ends.
 * Any call here or into Lua may end the run by longjmp, so such code owns no memory of its own.
 */
#pragma once

#include <lauxlib.h>
#include <stdatomic.h>

#include "src/core/json_scan.h"
#include "src/record/memory_budget.h"

/* The name that Lua's messages must give the script, so that their lines are found. */
#define SANDBOX_CHUNK_NAME "script"

/* Work on this many bytes of a string costs a step, as an instruction does. */
enum {
    BYTES_PER_STEP = 8
};

/* Places in Lua's registry. */
typedef enum {
    SLOT_TRANSFORM = LUA_RIDX_LAST + 1,
    SLOT_ASSIGNED_NAMES,
    SLOT_NULL,
    SLOT_UNCHANGED,
    SLOT_OPAQUE_TYPES,
    SLOT_ORIGINS,
    SLOT_SPELLINGS,
    SLOT_TYPED_STRINGS,
    SLOT_PATTERNS,
} RegistrySlot;

typedef struct Sandbox Sandbox;

typedef struct {
    lua_CFunction function; /* gets `argument` as a light userdata */
    void *argument;
    size_t input_size; /* a larger input has a larger budget */
    const atomic_bool *cancelled;
    MemoryBudget *memory;
    uint64_t steps; /* set by the run: all of its budget, if it was stopped */
} SandboxRun;

/* Runs the function, whose work is what later runs start from. Borrows the name, for messages. */
Sandbox *sandbox_new(const char *name, lua_CFunction set_up, void *argument, Fault **fault);
void sandbox_free(Sandbox *sandbox);

/* An error or an overrun is FAULT_BAD_INPUT. Any other fault is not the script's. */
bool sandbox_run(Sandbox *sandbox, SandboxRun *run, Fault **fault);

/* The rest is for C functions that Lua calls. */

void sandbox_charge_steps(lua_State *lua, uint64_t steps);

/* For memory that is held elsewhere on the run's behalf. */
void sandbox_charge_memory(lua_State *lua, size_t size);
size_t sandbox_memory_left(lua_State *lua);

/* The memory lasts as long as Lua's objects, but is not restored. */
void *sandbox_alloc(lua_State *lua, size_t count, size_t size);
Arena *sandbox_arena(lua_State *lua);

/* Buffers that outlive a run which is cut short. Each is good until Lua code runs again. */
GString *sandbox_text_buffer(lua_State *lua);
JsonMembers *sandbox_member_buffer(lua_State *lua);

/* Raises an error with the fault's message, and frees the fault. */
G_NORETURN void sandbox_raise(lua_State *lua, Fault *fault);

/* Pushes the value that the key at `key` has in the slot's table, and returns its type. */
int sandbox_slot_get(lua_State *lua, RegistrySlot slot, int key);

/* Pops a value, and stores it under the key at `key` in the slot's table. */
void sandbox_slot_set(lua_State *lua, RegistrySlot slot, int key);
