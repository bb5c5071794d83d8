#include "src/record/placeholder.h"

/* The forms are those of Debezium's UnchangedToastedPlaceholder. */
#define UNAVAILABLE "__debezium_unavailable_value"
#define UNAVAILABLE_BYTES "X19kZWJleml1bV91bmF2YWlsYWJsZV92YWx1ZQ=="
#define UNAVAILABLE_HSTORE "{\"" UNAVAILABLE "\":\"" UNAVAILABLE "\"}"
#define UNAVAILABLE_UUID "b68a35a7-17ad-35b3-af2a-ae46edb4545a"

/* Dates are numbers too, unless they came through Avro and have been spelt out. */
static bool is_code(const JsonToken *element, char code)
{
    int64_t number;
    if (json_integer(*element, &number))
        return number == code;
    GDate date = { 0 };
    char spelt[sizeof "1970-01-01"];
    g_date_set_dmy(&date, 1, G_DATE_JANUARY, 1970);
    g_date_add_days(&date, (guint)code);
    g_date_strftime(spelt, sizeof spelt, "%F", &date);
    return json_is_string(element, spelt);
}

static bool are_character_codes(const JsonMembers *elements)
{
    bool same = elements->count == strlen(UNAVAILABLE);
    for (size_t i = 0; same && i < elements->count; i++)
        same = is_code(&elements->items[i].value, UNAVAILABLE[i]);
    return same;
}

static bool is_text_or_bytes(const JsonToken *value)
{
    return json_is_string(value, UNAVAILABLE) || json_is_string(value, UNAVAILABLE_BYTES);
}

bool placeholder_is_unchanged(const JsonToken *value)
{
    if (value->kind != VALUE_ARRAY && value->kind != VALUE_OBJECT)
        return is_text_or_bytes(value) || json_is_string(value, UNAVAILABLE_HSTORE);

    g_auto(JsonMembers) members = { .most = sizeof UNAVAILABLE };
    json_list(value, &members);
    if (members.count != 1)
        return value->kind == VALUE_ARRAY && are_character_codes(&members);
    const JsonMember *only = &members.items[0];
    if (value->kind == VALUE_OBJECT)
        return json_is_string(&only->name, UNAVAILABLE) &&
               json_is_string(&only->value, UNAVAILABLE);
    return is_text_or_bytes(&only->value) || json_is_string(&only->value, UNAVAILABLE_UUID);
}

static bool has_only(Span text, const char *characters)
{
    for (size_t i = 0; i < text.size; i++) {
        if (!strchr(characters, text.data[i]))
            return false;
    }
    return true;
}

bool placeholder_is_zero(Value value)
{
    static const char epoch[] = "1970-01-01";
    Span text = value_span(value);
    switch (value.kind) {
    case VALUE_NULL:
        return true;
    case VALUE_BOOLEAN:
        return span_equal(text, span_of("false"));
    case VALUE_BYTES:
        return has_only(text, "");
    default:
        if (text.size >= strlen(epoch) && memcmp(text.data, epoch, strlen(epoch)) == 0)
            text = (Span){ text.data + strlen(epoch), text.size - strlen(epoch) };
        /* Numbers, times, a UUID, and an empty array or map. */
        return has_only(text, "0.:+-TZ[]{}");
    }
}
