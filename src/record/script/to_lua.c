#include "src/record/script/to_lua.h"

#include <float.h>
#include <math.h>

#include "src/record/script/opaque.h"
#include "src/record/script/origin.h"
#include "src/record/shape/members.h"

/* A number's digits, from the first to the last that is not 0. */
typedef struct {
    char digits[DBL_DECIMAL_DIG + 1]; /* as many as fit */
    size_t count;
} SignificantDigits;

static SignificantDigits significant_digits(Span number)
{
    SignificantDigits found = { "" };
    size_t seen = 0;

    for (size_t i = 0; i < number.size && g_ascii_tolower(number.data[i]) != 'e'; i++) {
        char digit = number.data[i];
        if (!g_ascii_isdigit(digit) || (digit == '0' && seen == 0))
            continue;
        if (seen < DBL_DECIMAL_DIG)
            found.digits[seen] = digit;
        seen++;
        if (digit != '0')
            found.count = seen;
    }
    return found;
}

/* Whether the double, printed with as many digits, is the same number again. */
static bool double_holds(double number, const SignificantDigits *wanted)
{
    if (wanted->count == 0)
        return number == 0;
    if (!isnormal(number) || wanted->count > DBL_DECIMAL_DIG)
        return false;
    if (wanted->count <= DBL_DIG)
        return true;

    char text[G_ASCII_DTOSTR_BUF_SIZE];
    g_ascii_formatd(text, sizeof text, wanted->count == DBL_DECIMAL_DIG ? "%.16e" : "%.15e",
                    number);
    SignificantDigits printed = significant_digits(span_of(text));
    return memcmp(printed.digits, wanted->digits, wanted->count) == 0;
}

/* A float's bits, since as keys Lua takes 1.0 for 1, and -0.0 for 0. */
static void push_float_key(lua_State *lua, int index)
{
    double number = lua_tonumber(lua, index);
    lua_Integer bits;

    memcpy(&bits, &number, sizeof bits);
    lua_pushinteger(lua, bits);
}

const Value *find_spelling(lua_State *lua, int index)
{
    push_float_key(lua, index);
    sandbox_slot_get(lua, SLOT_SPELLINGS, -1);
    const Value *spelling = lua_touserdata(lua, -1);
    lua_pop(lua, 2);
    return spelling;
}

/* For the float on top of the stack. False if it already stands for another number. */
static bool note_spelling(lua_State *lua, Value value, size_t digit_count)
{
    const Value *earlier = find_spelling(lua, -1);
    if (earlier)
        return significant_digits(value_span(*earlier)).count == digit_count;

    Value *spelling = sandbox_alloc(lua, 1, sizeof *spelling);
    *spelling = value;
    push_float_key(lua, -1);
    lua_pushlightuserdata(lua, spelling);
    sandbox_slot_set(lua, SLOT_SPELLINGS, -2);
    lua_pop(lua, 1);
    return true;
}

static bool try_push_float(lua_State *lua, Value value)
{
    double number = nearest_double(lua, value_span(value));
    SignificantDigits digits = significant_digits(value_span(value));

    if (!double_holds(number, &digits))
        return false;
    lua_pushnumber(lua, number);
    if (note_spelling(lua, value, digits.count))
        return true;
    lua_pop(lua, 1);
    return false;
}

static bool is_spelt_as_integer(Span text)
{
    for (size_t i = *text.data == '-'; i < text.size; i++) {
        if (!g_ascii_isdigit(text.data[i]))
            return false;
    }
    return !span_equal(text, span_of("-0"));
}

static void push_number(lua_State *lua, Value value)
{
    bool is_integer = is_spelt_as_integer(value_span(value));
    int64_t integer;

    if (is_integer && json_integer((JsonToken){ value_span(value) }, &integer))
        lua_pushinteger(lua, integer);
    else if (is_integer || !try_push_float(lua, value))
        opaque_push(lua, OPAQUE_LONG_NUMBER, value);
}

/* The slot has a table only if the record has untyped text. */
static bool has_untyped_text(lua_State *lua)
{
    bool has_table = lua_rawgeti(lua, LUA_REGISTRYINDEX, SLOT_TYPED_STRINGS) == LUA_TTABLE;

    lua_pop(lua, 1);
    return has_table;
}

ValueKind find_string_kind(lua_State *lua, int index)
{
    if (!has_untyped_text(lua))
        return VALUE_STRING;
    bool is_typed = sandbox_slot_get(lua, SLOT_TYPED_STRINGS, index) != LUA_TNIL;
    lua_pop(lua, 1);
    return is_typed ? VALUE_STRING : VALUE_UNTYPED;
}

static void push_string(lua_State *lua, Value value)
{
    lua_pushlstring(lua, value.data, value.size);
    if (value.kind == VALUE_STRING && has_untyped_text(lua)) {
        lua_pushboolean(lua, true);
        sandbox_slot_set(lua, SLOT_TYPED_STRINGS, -2);
    }
}

static Value decode_token(lua_State *lua, const JsonToken *token)
{
    Fault *fault = NULL;
    Value value = value_of_token(token, sandbox_arena(lua), &fault);
    if (fault)
        sandbox_raise(lua, fault);
    return value;
}

/* A list that is cut short by its limit is too long to be copied, so the run ends here. */
static const JsonMember *list_members(lua_State *lua, Value container, size_t *count)
{
    JsonMembers *buffer = sandbox_member_buffer(lua);

    sandbox_charge_steps(lua, container.size / BYTES_PER_STEP);
    buffer->limit = sandbox_memory_left(lua) / sizeof(JsonMember) + 1;
    json_list_members(&(JsonToken){ value_span(container), container.kind }, buffer);
    *count = buffer->count;

    JsonMember *members = sandbox_alloc(lua, *count, sizeof *members);
    return *count > 0 ? memcpy(members, buffer->items, *count * sizeof *members) : members;
}

static void push_value(lua_State *lua, Value value);

static void push_container(lua_State *lua, Value container)
{
    bool is_array = container.kind == VALUE_ARRAY;
    size_t count;
    const JsonMember *members = list_members(lua, container, &count);

    luaL_checkstack(lua, LUA_MINSTACK, NULL);
    lua_createtable(lua, is_array ? (int)count : 0, is_array ? 0 : (int)count);
    int table = lua_gettop(lua);
    Origin *origin = origin_push_new(lua, table, container, count);
    for (size_t i = 0; i < count; i++) {
        if (is_array) {
            lua_pushinteger(lua, (lua_Integer)i + 1);
        } else {
            Value name = decode_token(lua, &members[i].name);
            lua_pushlstring(lua, name.data, name.size);
        }
        Value value = decode_token(lua, &members[i].value);
        push_value(lua, value);
        origin_add_member(lua, table, origin, value);
    }
    lua_settop(lua, table);
}

static void push_value(lua_State *lua, Value value)
{
    switch (value.kind) {
    case VALUE_NULL:
        opaque_push_null(lua);
        break;
    case VALUE_BOOLEAN:
        lua_pushboolean(lua, *value.data == 't');
        break;
    case VALUE_NUMBER:
        push_number(lua, value);
        break;
    case VALUE_STRING:
    case VALUE_UNTYPED:
        push_string(lua, value);
        break;
    case VALUE_OBJECT:
    case VALUE_ARRAY:
        push_container(lua, value);
        break;
    case VALUE_BYTES:
        opaque_push(lua, OPAQUE_BYTES, value);
        break;
    }
}

void push_json(lua_State *lua, const JsonToken *token)
{
    push_value(lua, decode_token(lua, token));
}

static void note_untyped_text(lua_State *lua, const Record *record)
{
    for (guint i = 0; i < record->shape->count; i++) {
        if (record->values[i].kind == VALUE_UNTYPED) {
            lua_newtable(lua);
            lua_rawseti(lua, LUA_REGISTRYINDEX, SLOT_TYPED_STRINGS);
            return;
        }
    }
}

void push_record(lua_State *lua, const Record *record)
{
    enum {
        ROOM_FOR_NEW_FIELDS = 2
    };
    const Shape *shape = record->shape;

    note_untyped_text(lua, record);
    lua_createtable(lua, 0, (int)shape->count + ROOM_FOR_NEW_FIELDS);
    int table = lua_gettop(lua);
    Origin *origin = origin_push_new(lua, table, (Value){ .kind = VALUE_OBJECT }, shape->count);
    for (guint i = 0; i < shape->count; i++) {
        lua_pushlstring(lua, shape->names[i], strlen(shape->names[i]));
        push_value(lua, record->values[i]);
        origin_add_member(lua, table, origin, record->values[i]);
    }
    lua_settop(lua, table);

    for (guint i = 0; record->unavailable && i < record->unavailable->count; i++) {
        opaque_push_unchanged(lua);
        lua_setfield(lua, table, record->unavailable->names[i]);
    }
}
