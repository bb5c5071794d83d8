#include "src/record/json/extended.h"

#include "src/core/text.h"
#include "src/record/logical.h"
#include "src/record/shape/members.h"

enum {
    UUID_BYTES = 16
};

/* Each sets `value` and returns true only if `inner` has the form that its wrapper calls for. */
typedef bool Unwrapper(const JsonToken *inner, Arena *arena, Value *value);

static bool set_value(Value *value, Span text, ValueKind kind)
{
    *value = value_of(text, kind);
    return true;
}

static bool unwrap_string(const JsonToken *inner, Arena *arena, Value *value)
{
    if (inner->kind != VALUE_STRING)
        return false;
    g_autoptr(Fault) invalid = NULL;
    Span text = json_text(inner, arena, &invalid);
    return !invalid && set_value(value, text, VALUE_STRING);
}

/* The number is a string, whose closing quote ends it for the scanner. */
static bool unwrap_number(const JsonToken *inner, Arena *arena G_GNUC_UNUSED, Value *value)
{
    if (inner->kind != VALUE_STRING || inner->escaped || inner->text.size == 0)
        return false;
    JsonCursor cursor = json_cursor(inner->text, 0);
    JsonToken number;
    if (!json_scan(&cursor, &number, NULL) || cursor.at != cursor.end)
        return false;
    return (number.kind == VALUE_NUMBER || number.kind == VALUE_UNTYPED) &&
           set_value(value, number.text, number.kind);
}

/* An ISO string, or milliseconds since 1970: in $numberLong, or in the legacy form bare. */
static bool unwrap_date(const JsonToken *inner, Arena *arena, Value *value)
{
    if (inner->kind == VALUE_STRING)
        return unwrap_string(inner, arena, value);

    JsonToken count = inner->kind == VALUE_OBJECT ? json_get(inner, "$numberLong") : *inner;
    int64_t milliseconds;
    g_autoptr(GString) quoted = g_string_new(NULL);
    const LogicalType *instant = logical_find(span_of("timestamp-millis"));
    if (!json_integer(count, &milliseconds) ||
        !logical_append_temporal(quoted, instant, milliseconds, NULL))
        return false;
    return set_value(value, arena_copy(arena, (Span){ quoted->str + 1, quoted->len - 2 }),
                     VALUE_STRING);
}

static bool set_binary(const JsonToken *base64, const JsonToken *subtype, Arena *arena,
                       Value *value)
{
    Value text;
    Span bytes;
    if (!unwrap_string(base64, arena, &text) || subtype->kind != VALUE_STRING ||
        !base64_decode(value_span(text), BASE64_STRICT, arena, &bytes))
        return false;

    bool is_uuid = json_is_string(subtype, "04") || json_is_string(subtype, "4");
    if (!is_uuid || bytes.size != UUID_BYTES)
        return set_value(value, bytes, VALUE_BYTES);
    g_autoptr(GString) quoted = g_string_new(NULL);
    return logical_append_bytes(quoted, LOGICAL_UUID, bytes, 0, NULL) &&
           set_value(value, arena_copy(arena, (Span){ quoted->str + 1, quoted->len - 2 }),
                     VALUE_STRING);
}

static bool unwrap_binary(const JsonToken *inner, Arena *arena, Value *value)
{
    JsonToken base64 = json_get(inner, "base64");
    JsonToken subtype = json_get(inner, "subType");
    return set_binary(&base64, &subtype, arena, value);
}

static bool unwrap_undefined(const JsonToken *inner, Arena *arena G_GNUC_UNUSED, Value *value)
{
    return inner->kind == VALUE_BOOLEAN && set_value(value, (Span){ 0 }, VALUE_NULL);
}

static bool unwrap_member(const JsonMember *member, Arena *arena, Value *value)
{
    static const struct {
        const char *name;
        Unwrapper *unwrap;
    } wrappers[] = {
        { "$oid", unwrap_string },          { "$date", unwrap_date },
        { "$numberInt", unwrap_number },    { "$numberLong", unwrap_number },
        { "$numberDouble", unwrap_number }, { "$numberDecimal", unwrap_number },
        { "$binary", unwrap_binary },       { "$uuid", unwrap_string },
        { "$symbol", unwrap_string },       { "$code", unwrap_string },
        { "$undefined", unwrap_undefined },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(wrappers); i++) {
        if (json_is_string(&member->name, wrappers[i].name))
            return wrappers[i].unwrap(&member->value, arena, value);
    }
    return false;
}

Value extended_json_unwrap(Value value, Arena *arena)
{
    if (value.kind != VALUE_OBJECT || !object_is_wrapped_scalar(value.data))
        return value;

    /* No wrapper has a third member, so that many tell one from an ordinary object. */
    JsonMember slots[3];
    JsonMembers members = { slots, .capacity = G_N_ELEMENTS(slots), .limit = G_N_ELEMENTS(slots) };
    json_list_members(&(JsonToken){ value_span(value), VALUE_OBJECT }, &members);

    if (members.count == 1) {
        unwrap_member(&slots[0], arena, &value);
    } else if (members.count == 2) {
        JsonToken base64 = json_member(&members, "$binary");
        JsonToken subtype = json_member(&members, "$type");
        set_binary(&base64, &subtype, arena, &value);
    }
    return value;
}
