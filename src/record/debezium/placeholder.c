/* The forms are those of Debezium's UnchangedToastedPlaceholder. */
#include "src/record/debezium/placeholder.h"

#include "src/core/json.h"
#include "src/core/text.h"

#define HEX_PREFIX "hex:"

struct Placeholder {
    GString *bytes;
    char *text;
    char *base64;
    char *hstore;
    char *uuid;
};

bool placeholder_check(const char *setting, Fault **fault)
{
    if (!setting ||
        g_regex_match_simple("^(?:(?!hex:).+|hex:(?:[[:xdigit:]]{2})+)$", setting, G_REGEX_RAW, 0))
        return true;
    fault_set(fault, FAULT_BAD_REQUEST,
              "unavailable_value must be text, or " HEX_PREFIX " and pairs of hexadecimal digits");
    return fault_hint(fault, "give the connector's unavailable.value.placeholder");
}

static GString *read_bytes(const char *setting)
{
    g_autoptr(Arena) arena = arena_new();
    Span bytes = span_of(setting);
    if (g_str_has_prefix(setting, HEX_PREFIX))
        hex_decode(span_of(setting + strlen(HEX_PREFIX)), arena, &bytes);
    return g_string_new_len(bytes.data, (gssize)bytes.size);
}

static char *format_hstore(const char *text)
{
    GString *json = g_string_new("{");
    json_add_text(json, text, text);
    return g_string_free(g_string_append_c(json, '}'), false);
}

/* As Java makes one from a name: an MD5 that is marked as version 3 and variant 1. */
static char *format_uuid(const GString *bytes)
{
    g_autofree char *md5 =
        g_compute_checksum_for_data(G_CHECKSUM_MD5, (const guchar *)bytes->str, bytes->len);
    char variant = "89ab"[g_ascii_xdigit_value(md5[16]) % 4];
    return g_strdup_printf("%.8s-%.4s-3%.3s-%c%.3s-%s", md5, md5 + 8, md5 + 13, variant, md5 + 17,
                           md5 + 20);
}

Placeholder *placeholder_new(const char *setting)
{
    Placeholder *placeholder = g_new(Placeholder, 1);
    GString *bytes = read_bytes(setting ? setting : "__debezium_unavailable_value");

    placeholder->bytes = bytes;
    placeholder->text = g_utf8_make_valid(bytes->str, (gssize)bytes->len);
    placeholder->base64 = g_base64_encode((const guchar *)bytes->str, bytes->len);
    placeholder->hstore = format_hstore(placeholder->text);
    placeholder->uuid = format_uuid(bytes);
    return placeholder;
}

void placeholder_free(Placeholder *placeholder)
{
    g_string_free(placeholder->bytes, true);
    g_free(placeholder->text);
    g_free(placeholder->base64);
    g_free(placeholder->hstore);
    g_free(placeholder->uuid);
    g_free(placeholder);
}

/* In a date array the codes are day counts, which the Avro decoder has printed as dates. */
static bool is_code(const JsonToken *element, int8_t code)
{
    int64_t number;
    if (json_integer(*element, &number))
        return number == code;

    g_autoptr(GDateTime) date =
        g_date_time_new_from_unix_utc(code * G_TIME_SPAN_DAY / G_USEC_PER_SEC);
    g_autofree char *formatted = g_date_time_format(date, "%F");
    return json_is_string(element, formatted);
}

static bool are_character_codes(const GString *bytes, const JsonMembers *elements)
{
    bool same = elements->count == bytes->len;
    for (size_t i = 0; same && i < elements->count; i++)
        same = is_code(&elements->items[i].value, (int8_t)bytes->str[i]);
    return same;
}

static bool is_text_or_bytes(const Placeholder *placeholder, const JsonToken *value)
{
    return json_is_string(value, placeholder->text) || json_is_string(value, placeholder->base64);
}

bool placeholder_is_unchanged(const Placeholder *placeholder, const JsonToken *value)
{
    if (value->kind != VALUE_ARRAY && value->kind != VALUE_OBJECT)
        return is_text_or_bytes(placeholder, value) || json_is_string(value, placeholder->hstore);

    g_auto(JsonMembers) members = { .limit = placeholder->bytes->len + 1 };
    json_list_members(value, &members);
    if (value->kind == VALUE_ARRAY && are_character_codes(placeholder->bytes, &members))
        return true;
    if (members.count != 1)
        return false;
    const JsonMember *only = &members.items[0];
    if (value->kind == VALUE_OBJECT)
        return json_is_string(&only->name, placeholder->text) &&
               json_is_string(&only->value, placeholder->text);
    return is_text_or_bytes(placeholder, &only->value) ||
           json_is_string(&only->value, placeholder->uuid);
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
