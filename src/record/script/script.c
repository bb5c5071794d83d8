#include "src/record/script/script.h"

#include "src/record/script/key_order.h"
#include "src/record/script/library.h"

enum {
    MAX_IDLE_SANDBOXES = 4
};

struct Script {
    char *name;
    GString *text;
    GHashTable *assigned_names;
    GAsyncQueue *idle_sandboxes;
};

static int set_up(lua_State *lua)
{
    const Script *script = lua_touserdata(lua, 1);

    library_open(lua);
    lua_pushlightuserdata(lua, script->assigned_names);
    lua_rawseti(lua, LUA_REGISTRYINDEX, SLOT_ASSIGNED_NAMES);
    if (luaL_loadbufferx(lua, script->text->str, script->text->len, "=" SANDBOX_CHUNK_NAME, "t"))
        return lua_error(lua);
    lua_call(lua, 0, 0);
    if (lua_getglobal(lua, "transform") != LUA_TFUNCTION)
        return luaL_error(lua, "it must define a global function transform(record)");
    lua_rawseti(lua, LUA_REGISTRYINDEX, SLOT_TRANSFORM);
    return 0;
}

Script *script_new(const char *name, Span text, Fault **fault)
{
    g_autoptr(Script) script = g_new(Script, 1);
    *script = (Script){
        .name = g_strdup(name),
        .text = g_string_new_len(text.data, (gssize)text.size),
        .assigned_names = find_assigned_names(text),
        .idle_sandboxes = g_async_queue_new_full((GDestroyNotify)sandbox_free),
    };
    /* As Lua's own program does, pass over a first line such as #!/usr/bin/lua. */
    if (g_str_has_prefix(script->text->str, "#"))
        g_string_prepend(script->text, "-- ");

    Sandbox *sandbox = script_take_sandbox(script, fault);
    if (!sandbox)
        return NULL;
    script_give_back(script, sandbox);
    return g_steal_pointer(&script);
}

void script_free(Script *script)
{
    g_async_queue_unref(script->idle_sandboxes);
    g_hash_table_unref(script->assigned_names);
    g_string_free(script->text, true);
    g_free(script->name);
    g_free(script);
}

const char *script_text(const Script *script)
{
    return script->text->str;
}

const char *script_name(const Script *script)
{
    return script->name;
}

Sandbox *script_take_sandbox(Script *script, Fault **fault)
{
    Sandbox *sandbox = g_async_queue_try_pop(script->idle_sandboxes);

    return sandbox ? sandbox : sandbox_new(script->name, set_up, script, fault);
}

void script_give_back(Script *script, Sandbox *sandbox)
{
    if (g_async_queue_length(script->idle_sandboxes) < MAX_IDLE_SANDBOXES)
        g_async_queue_push_front(script->idle_sandboxes, sandbox);
    else
        sandbox_free(sandbox);
}
