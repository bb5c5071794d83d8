#include "src/record/script/transform.h"

#include "src/record/chunk.h"
#include "src/record/debezium/placeholder.h"
#include "src/record/input_limits.h"
#include "src/record/script/from_lua.h"
#include "src/record/script/opaque.h"
#include "src/record/script/to_lua.h"

/* The names of a record's fields, as they are collected. */
typedef struct {
    Span *items;
    guint count;
} FieldNames;

static Record derive_record(const Record *original, const Shape *shape)
{
    Record record = *original;

    record.original = original;
    record.shape = shape;
    record.values = NULL;
    record.unavailable = NULL;
    record.doubts = NULL;
    return record;
}

Record transform_empty_record(const Transform *transform)
{
    Record record =
        derive_record(transform->original, chunk_shape(transform->chunk, NULL, 0, NULL));

    record.event = EVENT_NONE;
    return record;
}

static const Shape *make_shape(lua_State *lua, Chunk *chunk, const FieldNames *names)
{
    Fault *fault = NULL;
    size_t size_before = chunk_bytes(chunk);
    const Shape *shape = chunk_shape(chunk, names->items, names->count, &fault);

    if (!shape)
        sandbox_raise(lua, fault);
    sandbox_charge_memory(lua, chunk_bytes(chunk) - size_before);
    return shape;
}

static bool values_equal(Value a, Value b)
{
    return a.kind == b.kind && (a.kind == VALUE_NULL || span_equal(value_span(a), value_span(b)));
}

/* A value of a deleted row keeps its risk, in whichever field. A computed one's is not known. */
static FillerRisk find_filler_risk(lua_State *lua, const Record *original, const char *name,
                                   Value value)
{
    FillerRisk risk = placeholder_is_zero(value) ? FILLER_POSSIBLE : FILLER_UNKNOWN;
    bool is_found = false;

    sandbox_charge_steps(lua, original->shape->count / BYTES_PER_STEP);
    for (guint i = 0; i < original->shape->count; i++) {
        if (!values_equal(original->values[i], value))
            continue;
        if (g_str_equal(original->shape->names[i], name))
            return original->doubts[i];
        if (!is_found || original->doubts[i] == FILLER_POSSIBLE)
            risk = original->doubts[i];
        is_found = true;
    }
    return risk;
}

static const FillerRisk *list_filler_risks(lua_State *lua, const Record *record, Arena *arena)
{
    FillerRisk *risks = arena_alloc(arena, record->shape->count * sizeof *risks);

    for (guint i = 0; i < record->shape->count; i++)
        risks[i] =
            find_filler_risk(lua, record->original, record->shape->names[i], record->values[i]);
    return risks;
}

/* For the value on top of the stack. */
static Value copy_field(lua_State *lua, const Transform *transform, const TableKey *key)
{
    Value value = read_field(lua, key, limits_max_depth(transform->limits) - 1);

    sandbox_charge_memory(lua, value.size);
    if (value.data)
        value.data = arena_copy(chunk_arena(transform->chunk), value_span(value)).data;
    return value;
}

static void check_record_limits(lua_State *lua, const Transform *transform, size_t field_count,
                                size_t size)
{
    Fault *fault = NULL;

    if (!check_field_count(field_count, transform->limits, &fault) ||
        !check_record_size(size, transform->limits, &fault))
        sandbox_raise(lua, fault);
}

static Record make_record(lua_State *lua, const Transform *transform, int table,
                          const TableKeys *keys)
{
    Arena *arena = chunk_arena(transform->chunk);
    FieldNames present = { sandbox_alloc(lua, keys->count, sizeof(Span)) };
    FieldNames unavailable = { sandbox_alloc(lua, keys->count, sizeof(Span)) };
    size_t size = 0;

    sandbox_charge_memory(lua, sizeof(Record) + keys->count * sizeof(Value));
    Value *values = arena_alloc(arena, keys->count * sizeof *values);
    for (const TableKey *key = keys->items; key < keys->items + keys->count; key++) {
        table_key_get(lua, table, key);
        if (opaque_is(lua, -1, OPAQUE_UNCHANGED) && transform->original->event == EVENT_UPSERT) {
            unavailable.items[unavailable.count++] = check_field_name(lua, key);
        } else {
            values[present.count] = copy_field(lua, transform, key);
            size += values[present.count].size;
            present.items[present.count++] = check_field_name(lua, key);
        }
        lua_pop(lua, 1);
    }
    check_record_limits(lua, transform, keys->count, size);

    Record record = derive_record(transform->original, make_shape(lua, transform->chunk, &present));
    record.values = values;
    if (unavailable.count > 0)
        record.unavailable = make_shape(lua, transform->chunk, &unavailable);
    if (transform->original->doubts)
        record.doubts = list_filler_risks(lua, &record, arena);
    return record;
}

static void add_list(lua_State *lua, const Transform *transform, int list, size_t count)
{
    int element = list + 1;

    for (size_t position = 1; position <= count; position++) {
        bool is_table = lua_rawgeti(lua, list, (lua_Integer)position) == LUA_TTABLE;
        TableKeys keys = is_table ? list_result_keys(lua, element) : (TableKeys){ 0 };
        if (!is_table || table_is_array(lua, &keys))
            luaL_error(lua, "element %I of the list that transform returned is not a record",
                       (lua_Integer)position);
        Record record = make_record(lua, transform, element, &keys);
        record.has_next_sibling = position < count;
        chunk_add(transform->chunk, &record, NULL);
        lua_pop(lua, 1);
    }
}

static void add_skipped(const Transform *transform)
{
    Record record = transform_empty_record(transform);

    record.event = EVENT_SKIP;
    chunk_add(transform->chunk, &record, NULL);
}

/* A table of the script's own that is empty is a list to which nothing was added. */
static void add_table(lua_State *lua, const Transform *transform, int table)
{
    TableKeys keys = list_result_keys(lua, table);
    bool is_list = table_is_array(lua, &keys) || (keys.count == 0 && !keys.origin);

    if (!is_list) {
        Record record = make_record(lua, transform, table, &keys);
        chunk_add(transform->chunk, &record, NULL);
    } else if (keys.count > 0) {
        add_list(lua, transform, table, keys.count);
    } else {
        add_skipped(transform);
    }
}

static void push_event(lua_State *lua, ChangeKind event)
{
    if (event == EVENT_NONE)
        lua_pushnil(lua);
    else
        lua_pushstring(lua, event == EVENT_DELETE ? "delete" : "upsert");
}

/* A forgotten `return` would skip every record, and a second record after a comma be lost. */
static void check_results(lua_State *lua, int first)
{
    if (lua_isnone(lua, first))
        luaL_error(lua, "transform returned nothing; to skip a record, write return nil");
    if (!lua_isnoneornil(lua, first + 1))
        luaL_error(lua, "transform returned several values; put records in a list, and refuse "
                        "one with error");
    if (!lua_isnil(lua, first) && !lua_istable(lua, first))
        luaL_error(lua, "transform must return a record, a list of records or nil, and not a %s",
                   luaL_typename(lua, first));
    lua_settop(lua, first);
}

int transform_run(lua_State *lua)
{
    const Transform *transform = lua_touserdata(lua, 1);
    int result = lua_gettop(lua) + 1;

    lua_rawgeti(lua, LUA_REGISTRYINDEX, SLOT_TRANSFORM);
    push_record(lua, transform->original);
    push_event(lua, transform->original->event);
    lua_call(lua, 2, LUA_MULTRET);
    luaL_checkstack(lua, LUA_MINSTACK, NULL);
    check_results(lua, result);
    if (lua_isnil(lua, result))
        add_skipped(transform);
    else
        add_table(lua, transform, result);
    return 0;
}
