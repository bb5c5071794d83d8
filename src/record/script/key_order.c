#include "src/record/script/key_order.h"

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

GHashTable *find_assigned_names(Span source)
{
    /* As in name = 1, record.name = 1 and ["name"] = 1, but not after `local`. */
    g_autoptr(GRegex) assignment = g_regex_new(
        "\\blocal\\s++\\w++(*SKIP)(*FAIL)|(?|\\b(\\w++)|\\[[\"']([^\"'\\n]++)[\"']\\])\\s*+=(?!=)",
        G_REGEX_RAW, 0, NULL);
    GHashTable *names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GMatchInfo) match = NULL;

    g_regex_match_full(assignment, source.data, (gssize)source.size, 0, 0, &match, NULL);
    for (; g_match_info_matches(match); g_match_info_next(match, NULL)) {
        g_autofree char *name = g_match_info_fetch(match, 1);
        guint rank = g_hash_table_size(names) + 1;
        if (!g_hash_table_contains(names, name))
            g_hash_table_insert(names, g_steal_pointer(&name), GUINT_TO_POINTER(rank));
    }
    return names;
}

static void describe_name(lua_State *lua, int index, TableKey *key)
{
    key->name.data = lua_tolstring(lua, index, &key->name.size);
    if (key->member) {
        key->group = KEY_READ;
        key->rank = (lua_Integer)key->member->position;
        return;
    }
    lua_rawgeti(lua, LUA_REGISTRYINDEX, SLOT_ASSIGNED_NAMES);
    key->rank = GPOINTER_TO_UINT(g_hash_table_lookup(lua_touserdata(lua, -1), key->name.data));
    lua_pop(lua, 1);
    key->group = key->rank > 0 ? KEY_ASSIGNED : KEY_STRING;
    sandbox_charge_steps(lua, key->name.size / BYTES_PER_STEP);
}

static TableKey describe_key(lua_State *lua, int members, int index)
{
    TableKey key = { .member = origin_find_member(lua, members, index) };
    int is_integer;

    switch (lua_type(lua, index)) {
    case LUA_TSTRING:
        describe_name(lua, index, &key);
        break;
    case LUA_TNUMBER:
        key.rank = lua_tointegerx(lua, index, &is_integer);
        key.group = is_integer ? KEY_INTEGER : KEY_FLOAT;
        key.number = lua_tonumber(lua, index);
        break;
    case LUA_TBOOLEAN:
        key.group = KEY_BOOLEAN;
        key.rank = lua_toboolean(lua, index);
        break;
    default:
        luaL_error(lua, "only strings, numbers and booleans have an order as keys");
    }
    return key;
}

static int compare_keys(const void *one, const void *other)
{
    const TableKey *a = one;
    const TableKey *b = other;

    if (a->group != b->group)
        return COMPARE(a->group, b->group);
    if (a->rank != b->rank)
        return COMPARE(a->rank, b->rank);
    if (!a->name.data)
        return COMPARE(a->number, b->number);
    int order = memcmp(a->name.data, b->name.data, MIN(a->name.size, b->name.size));
    return order ? order : COMPARE(a->name.size, b->name.size);
}

static size_t count_keys(lua_State *lua, int table)
{
    size_t count = 0;

    for (lua_pushnil(lua); lua_next(lua, table); lua_pop(lua, 1))
        count++;
    return count;
}

TableKeys table_keys_list(lua_State *lua, int table)
{
    size_t count = count_keys(lua, table);
    TableKey *keys = sandbox_alloc(lua, count, sizeof *keys);
    const Origin *origin = origin_push(lua, table);
    int members = lua_gettop(lua);
    TableKey *next = keys;

    sandbox_charge_steps(lua, count + 1);
    for (lua_pushnil(lua); lua_next(lua, table); lua_pop(lua, 1))
        *next++ = describe_key(lua, members, members + 1);
    lua_pop(lua, 1);
    qsort(keys, count, sizeof *keys, compare_keys);
    return (TableKeys){ origin, keys, count };
}

static void push_key(lua_State *lua, const TableKey *key)
{
    if (key->name.data)
        lua_pushlstring(lua, key->name.data, key->name.size);
    else if (key->group == KEY_INTEGER)
        lua_pushinteger(lua, key->rank);
    else if (key->group == KEY_FLOAT)
        lua_pushnumber(lua, key->number);
    else
        lua_pushboolean(lua, (int)key->rank);
}

void table_key_get(lua_State *lua, int table, const TableKey *key)
{
    push_key(lua, key);
    lua_rawget(lua, table);
}

int ordered_next(lua_State *lua)
{
    enum {
        TABLE = 1,
        PREVIOUS,
        MEMBERS,
        KEY,
    };
    luaL_checktype(lua, TABLE, LUA_TTABLE);
    lua_settop(lua, PREVIOUS);
    origin_push(lua, TABLE);

    bool is_first = lua_isnil(lua, PREVIOUS);
    TableKey previous = is_first ? (TableKey){ 0 } : describe_key(lua, MEMBERS, PREVIOUS);
    TableKey least;
    bool found = false;
    for (lua_pushnil(lua); lua_next(lua, TABLE); lua_pop(lua, 1)) {
        TableKey key = describe_key(lua, MEMBERS, KEY);
        sandbox_charge_steps(lua, 1);
        if (!is_first && compare_keys(&key, &previous) <= 0)
            continue;
        if (!found || compare_keys(&key, &least) < 0)
            least = key;
        found = true;
    }
    if (!found) {
        lua_pushnil(lua);
        return 1;
    }
    push_key(lua, &least);
    table_key_get(lua, TABLE, &least);
    return 2;
}

/* Its upvalues are the table, and the keys that are left. A loop may have removed some. */
static int take_pair(lua_State *lua)
{
    TableKeys *left = lua_touserdata(lua, lua_upvalueindex(2));

    while (left->count > 0) {
        lua_settop(lua, 0);
        push_key(lua, left->items++);
        left->count--;
        lua_pushvalue(lua, 1);
        if (lua_rawget(lua, lua_upvalueindex(1)) != LUA_TNIL)
            return 2;
    }
    return 0;
}

int ordered_pairs(lua_State *lua)
{
    if (luaL_getmetafield(lua, 1, "__pairs") != LUA_TNIL) {
        lua_pushvalue(lua, 1);
        lua_call(lua, 1, 3);
        return 3;
    }
    luaL_checktype(lua, 1, LUA_TTABLE);
    TableKeys keys = table_keys_list(lua, 1);

    lua_pushvalue(lua, 1);
    *(TableKeys *)lua_newuserdatauv(lua, sizeof keys, 0) = keys;
    lua_pushcclosure(lua, take_pair, 2);
    lua_pushvalue(lua, 1);
    return 2;
}
