/*
 * A run that is over its budget is left by longjmp, past Lua and any pcall. The state is then in
 * pieces, which does not matter, since its heap is restored after every run.
 */
#include "src/record/script/sandbox.h"

#include <inttypes.h>
#include <setjmp.h>
#include <time.h>

#include "src/record/script/heap.h"

enum {
    MIB = 1024 * 1024,
    BASE_STEPS = 10 * 1000 * 1000,
    STEPS_PER_INPUT_BYTE = 50,
    BASE_MEMORY = 64 * MIB,
    MEMORY_PER_INPUT_BYTE = 4,
    SET_UP_MEMORY = 8 * MIB,
    /* One instruction can compare megabytes, so steps alone do not bound the time. */
    MAX_CPU_SECONDS = 5,
    STEPS_BETWEEN_CHECKS = 200,
    MAX_IDLE_BUFFER = 64 * 1024,
    MAX_MESSAGE = 400,
};

static const GTimeSpan CPU_CLOCK_INTERVAL = 100 * G_TIME_SPAN_MILLISECOND;

/* What a run has used, and may use. */
typedef struct {
    uint64_t steps;
    uint64_t next_check;
    uint64_t max_steps;
    size_t charged_memory; /* besides the heap's */
    size_t max_memory;
    gint64 next_cpu_reading; /* these two are 0 until they are first needed */
    gint64 cpu_at_start;
    int line; /* where the script was last seen, or 0 */
} SandboxUsage;

struct Sandbox {
    const char *name;
    Heap *heap;
    lua_State *lua;
    GString *text;
    JsonMembers members;

    const SandboxRun *run;
    SandboxUsage usage;
    jmp_buf exit;
    Fault *fault;  /* why the run has failed */
    Fault *raised; /* held while its message is copied into Lua */
};

static Sandbox *sandbox_of(lua_State *lua)
{
    return *(Sandbox **)lua_getextraspace(lua);
}

static void note_line(Sandbox *sandbox)
{
    lua_Debug frame;

    sandbox->usage.line = 0;
    for (int level = 0; lua_getstack(sandbox->lua, level, &frame); level++) {
        lua_getinfo(sandbox->lua, "l", &frame);
        if (frame.currentline > 0) {
            sandbox->usage.line = frame.currentline;
            return;
        }
    }
}

G_NORETURN static void stop_run(Sandbox *sandbox, Fault *cause)
{
    sandbox->fault = cause;
    sandbox->usage.steps = sandbox->usage.max_steps;
    longjmp(sandbox->exit, 1);
}

/* The thread's own clock costs a system call, so it is read only in a run that takes long. */
static bool is_out_of_time(SandboxUsage *usage)
{
    gint64 now = g_get_monotonic_time();
    if (now < usage->next_cpu_reading)
        return false;
    bool is_first_check = usage->next_cpu_reading == 0;
    usage->next_cpu_reading = now + CPU_CLOCK_INTERVAL;
    if (is_first_check)
        return false;

    struct timespec clock;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &clock);
    gint64 cpu = clock.tv_sec * G_TIME_SPAN_SECOND + clock.tv_nsec / 1000;
    if (usage->cpu_at_start == 0)
        usage->cpu_at_start = cpu;
    return cpu - usage->cpu_at_start > MAX_CPU_SECONDS * G_TIME_SPAN_SECOND;
}

static void check_progress(Sandbox *sandbox)
{
    SandboxUsage *usage = &sandbox->usage;

    note_line(sandbox);
    if (*sandbox->run->cancelled)
        stop_run(sandbox, fault_new(FAULT_UNAVAILABLE, "the request was cancelled"));
    if (usage->steps > usage->max_steps)
        stop_run(sandbox,
                 fault_new(FAULT_BAD_INPUT, "it takes over %" PRIu64 " steps", usage->max_steps));
    if (is_out_of_time(usage))
        stop_run(sandbox, fault_new(FAULT_BAD_INPUT, "it takes over %d seconds", MAX_CPU_SECONDS));
    usage->next_check = usage->steps + STEPS_BETWEEN_CHECKS;
}

void sandbox_charge_steps(lua_State *lua, uint64_t steps)
{
    Sandbox *sandbox = sandbox_of(lua);
    SandboxUsage *usage = &sandbox->usage;

    usage->steps += MIN(steps, usage->max_steps + 1);
    if (usage->steps >= usage->next_check)
        check_progress(sandbox);
}

static void count_instructions(lua_State *lua, lua_Debug *event G_GNUC_UNUSED)
{
    sandbox_charge_steps(lua, STEPS_BETWEEN_CHECKS);
}

static size_t memory_used(const Sandbox *sandbox)
{
    return arena_used(heap_arena(sandbox->heap)) + sandbox->usage.charged_memory;
}

static size_t memory_left(const Sandbox *sandbox)
{
    return sandbox->usage.max_memory - MIN(memory_used(sandbox), sandbox->usage.max_memory);
}

/* Lua's stack cannot be read while it is being moved, and any block that is resized may be it. */
static void require_memory(Sandbox *sandbox, size_t size, bool is_resize)
{
    Fault *fault = NULL;

    if (size > memory_left(sandbox))
        fault = fault_new(FAULT_BAD_INPUT, "it allocates over %zu MiB",
                          sandbox->usage.max_memory / MIB);
    else if (memory_budget_reserve(sandbox->run->memory, memory_used(sandbox) + size, &fault))
        return;
    if (!is_resize)
        note_line(sandbox);
    stop_run(sandbox, fault);
}

/* It never fails, since Lua would then collect garbage, and raise an error that pcall catches. */
static void *allocate(void *data, void *block, size_t old_size, size_t size)
{
    Sandbox *sandbox = data;

    if (size > 0)
        require_memory(sandbox, size, block != NULL);
    return heap_resize(sandbox->heap, block, old_size, size);
}

void sandbox_charge_memory(lua_State *lua, size_t size)
{
    Sandbox *sandbox = sandbox_of(lua);

    require_memory(sandbox, size, false);
    sandbox->usage.charged_memory += size;
}

size_t sandbox_memory_left(lua_State *lua)
{
    return memory_left(sandbox_of(lua));
}

void *sandbox_alloc(lua_State *lua, size_t count, size_t size)
{
    size_t total;

    if (!g_size_checked_mul(&total, count, size))
        total = SIZE_MAX;
    require_memory(sandbox_of(lua), total, false);
    return arena_alloc(sandbox_arena(lua), total);
}

Arena *sandbox_arena(lua_State *lua)
{
    return heap_arena(sandbox_of(lua)->heap);
}

GString *sandbox_text_buffer(lua_State *lua)
{
    return g_string_truncate(sandbox_of(lua)->text, 0);
}

JsonMembers *sandbox_member_buffer(lua_State *lua)
{
    return &sandbox_of(lua)->members;
}

void sandbox_raise(lua_State *lua, Fault *fault)
{
    Sandbox *sandbox = sandbox_of(lua);

    fault_clear(&sandbox->raised);
    sandbox->raised = fault;
    luaL_error(lua, "%s", fault->message);
    g_assert_not_reached();
}

int sandbox_slot_get(lua_State *lua, RegistrySlot slot, int key)
{
    key = lua_absindex(lua, key);
    if (lua_rawgeti(lua, LUA_REGISTRYINDEX, slot) == LUA_TNIL)
        return LUA_TNIL;
    lua_pushvalue(lua, key);
    int type = lua_rawget(lua, -2);
    lua_replace(lua, -2);
    return type;
}

void sandbox_slot_set(lua_State *lua, RegistrySlot slot, int key)
{
    enum {
        USUAL_COUNT = 4
    };
    int value = lua_gettop(lua);

    key = lua_absindex(lua, key);
    if (lua_rawgeti(lua, LUA_REGISTRYINDEX, slot) == LUA_TNIL) {
        lua_createtable(lua, 0, USUAL_COUNT);
        lua_pushvalue(lua, -1);
        lua_rawseti(lua, LUA_REGISTRYINDEX, slot);
    }
    lua_pushvalue(lua, key);
    lua_pushvalue(lua, value);
    lua_rawset(lua, -3);
    lua_settop(lua, value - 1);
}

/* A message handler, which runs while the stack still shows where the error was raised. */
static int locate_error(lua_State *lua)
{
    note_line(sandbox_of(lua));
    if (!lua_isstring(lua, 1))
        lua_pushfstring(lua, "error was called with a %s value", luaL_typename(lua, 1));
    lua_tostring(lua, -1);
    return 1;
}

/* Lua starts most messages with `script:LINE: `. The rest may come from a record. */
static Fault *read_error(Sandbox *sandbox, const char *message)
{
    const char *chunk = SANDBOX_CHUNK_NAME ":";

    if (g_str_has_prefix(message, chunk)) {
        char *end;
        gint64 line = g_ascii_strtoll(message + strlen(chunk), &end, 10);
        if (line > 0 && line <= INT_MAX && g_str_has_prefix(end, ": ")) {
            sandbox->usage.line = (int)line;
            message = end + strlen(": ");
        }
    }
    g_autofree char *text = g_utf8_make_valid(message, (gssize)strnlen(message, MAX_MESSAGE));
    for (char *at = text; *at; at++)
        *at = g_ascii_iscntrl(*at) ? ' ' : *at;
    return fault_new(FAULT_BAD_INPUT, "%s", text);
}

static void call_function(Sandbox *sandbox)
{
    lua_State *lua = sandbox->lua;

    if (setjmp(sandbox->exit))
        return;
    lua_pushcfunction(lua, locate_error);
    lua_pushcfunction(lua, sandbox->run->function);
    lua_pushlightuserdata(lua, sandbox->run->argument);
    if (lua_pcall(lua, 1, 0, 1) != LUA_OK)
        sandbox->fault = read_error(sandbox, lua_tostring(lua, -1));
    lua_settop(lua, 0);
}

static bool finish_run(Sandbox *sandbox, Fault **fault)
{
    Fault *failure = g_steal_pointer(&sandbox->fault);

    fault_clear(&sandbox->raised);
    if (!failure)
        return true;
    if (failure->code == FAULT_BAD_INPUT && sandbox->usage.line > 0)
        fault_prefix(&failure, "script %s, line %d: ", QUOTED(sandbox->name), sandbox->usage.line);
    else if (failure->code == FAULT_BAD_INPUT)
        fault_prefix(&failure, "script %s: ", QUOTED(sandbox->name));
    return fault_pass(fault, failure);
}

Sandbox *sandbox_new(const char *name, lua_CFunction set_up, void *argument, Fault **fault)
{
    static const atomic_bool never;
    /* This memory stays with the sandbox, so it is not taken from the share for large records. */
    MemoryBudget uncounted = { .size = SET_UP_MEMORY };
    Sandbox *sandbox = g_new(Sandbox, 1);

    *sandbox = (Sandbox){ name, heap_new(), .text = g_string_new(NULL) };
    sandbox->run = &(SandboxRun){ set_up, argument, .cancelled = &never, .memory = &uncounted };
    sandbox->usage = (SandboxUsage){ .max_steps = BASE_STEPS, .max_memory = SET_UP_MEMORY };
    sandbox->lua = lua_newstate(allocate, sandbox);
    *(Sandbox **)lua_getextraspace(sandbox->lua) = sandbox;
    lua_gc(sandbox->lua, LUA_GCSTOP);
    lua_sethook(sandbox->lua, count_instructions, LUA_MASKCOUNT, STEPS_BETWEEN_CHECKS);

    call_function(sandbox);
    sandbox->run = NULL;
    if (!finish_run(sandbox, fault)) {
        sandbox_free(sandbox);
        return NULL;
    }
    heap_save(sandbox->heap);
    return sandbox;
}

/* Without lua_close, which would run the script's finalizers. */
void sandbox_free(Sandbox *sandbox)
{
    heap_free(sandbox->heap);
    g_string_free(sandbox->text, true);
    json_members_clear(&sandbox->members);
    g_free(sandbox);
}

static void drop_large_buffers(Sandbox *sandbox)
{
    if (sandbox->text->allocated_len > MAX_IDLE_BUFFER) {
        g_string_free(sandbox->text, true);
        sandbox->text = g_string_new(NULL);
    }
    if (sandbox->members.capacity * sizeof(JsonMember) > MAX_IDLE_BUFFER) {
        json_members_clear(&sandbox->members);
        sandbox->members = (JsonMembers){ 0 };
    }
}

bool sandbox_run(Sandbox *sandbox, SandboxRun *run, Fault **fault)
{
    sandbox->run = run;
    sandbox->usage = (SandboxUsage){
        .next_check = STEPS_BETWEEN_CHECKS,
        .max_steps = BASE_STEPS + (uint64_t)run->input_size * STEPS_PER_INPUT_BYTE,
        .max_memory = BASE_MEMORY + run->input_size * MEMORY_PER_INPUT_BYTE,
    };
    call_function(sandbox);
    run->steps = sandbox->usage.steps;
    heap_restore(sandbox->heap);
    drop_large_buffers(sandbox);
    return finish_run(sandbox, fault);
}
