#include "pool/driver/hive/nested.h"

#include <float.h>
#include <math.h>

#include "pool/driver/hive/types.h"
#include "pool/driver/sql_lexer.h"
#include "src/core/calendar.h"
#include "src/core/json.h"
#include "src/core/json_scan.h"

enum {
    TIMESTAMP_LENGTH = 19,
};

/* `text` is a number in JSON's grammar. */
static bool fits_decimal(const Type *type, const char *text)
{
    text += *text == '-';
    size_t size = strcspn(text, "eE");
    int64_t exponent = text[size] ? g_ascii_strtoll(text + size + 1, NULL, 10) : 0;
    int64_t place = CLAMP(exponent, INT32_MIN, INT32_MAX) + (int64_t)strcspn(text, ".eE");

    for (size_t i = 0; i < size; i++) {
        if (text[i] == '.')
            continue;
        if (text[i] != '0' && (place > type->precision - type->scale || place <= -type->scale))
            return false;
        place--;
    }
    return true;
}

static bool has_form(const char *text, const char *form)
{
    for (; *form; text++, form++) {
        if (*form == '9' ? !g_ascii_isdigit(*text) : *text != *form)
            return false;
    }
    return true;
}

static int number_at(const char *text, int position)
{
    return (int)g_ascii_strtoll(text + position, NULL, 10);
}

static bool fits_time(const Type *type, Span text)
{
    const char *at = text.data;
    int64_t days;

    if (!has_form(at, type->kind == TYPE_DATE ? "9999-99-99" : "9999-99-99 99:99:99") ||
        !date_to_days((Date){ number_at(at, 0), number_at(at, 5), number_at(at, 8) }, &days))
        return false;
    if (hive_is_skipped_day(text))
        return false;
    if (type->kind == TYPE_DATE)
        return text.size == DATE_LENGTH;
    size_t decimals =
        at[TIMESTAMP_LENGTH] == '.' ? strspn(at + TIMESTAMP_LENGTH + 1, G_CSET_DIGITS) : 0;
    return text.size == TIMESTAMP_LENGTH + (decimals ? decimals + 1 : 0) &&
           decimals <= (size_t)type->scale && number_at(at, 11) < 24 && number_at(at, 14) < 60 &&
           number_at(at, 17) < 60 && !hive_is_moved_by_orc(text);
}

static double read_float(const Type *type, const char *text)
{
    double number = g_ascii_strtod(text, NULL);

    return type->precision == FLT_MANT_DIG ? (float)number : number;
}

/* It must become neither infinite nor zero. */
static bool fits_float(const Type *type, const char *text)
{
    double number = read_float(type, text);

    return isfinite(number) && (number != 0 || strcspn(text, "123456789") >= strcspn(text, "eE"));
}

/* `text` ends in NUL. */
static bool fits_scalar(const Type *type, Span text, Arena *arena)
{
    JsonToken token;
    bool is_number = json_parse(text, 1, &token, NULL) && token.kind == VALUE_NUMBER &&
                     token.text.size == text.size;

    switch (type->kind) {
    case TYPE_BOOLEAN:
        return word_is_among(text, "true false");
    case TYPE_INTEGER:
        return is_number &&
               g_ascii_string_to_signed(text.data, 10, type->min, (int64_t)type->max, NULL, NULL);
    case TYPE_DECIMAL:
        return is_number && fits_decimal(type, text.data);
    case TYPE_FLOAT:
        return is_number
                   ? fits_float(type, text.data)
                   : span_equal(text, span_of("NaN")) || span_equal(text, span_of("Infinity")) ||
                         span_equal(text, span_of("-Infinity"));
    case TYPE_BINARY:
        return base64_decode(text, BASE64_STRICT, arena, &(Span){ NULL });
    case TYPE_TEXT: {
        int64_t characters = 0;
        for (size_t i = 0; i < text.size; i++)
            characters += (text.data[i] & 0xC0) != 0x80;
        return !type->max_chars || characters <= type->max_chars;
    }
    default:
        return fits_time(type, text);
    }
}

typedef struct {
    bool as_json;
    GString *text;
    GString *times; /* or NULL */
    Arena *arena;
} NestedWriter;

static void append_escaped(GString *text, Span value)
{
    for (size_t i = 0; i < value.size; i++) {
        char byte = value.data[i];
        if (byte == '\\' || byte == '\n' || byte == '\r' || (byte > 0 && byte <= LAST_SEPARATOR))
            g_string_append_c(text, '\\');
        g_string_append_c(text, byte == '\n' ? 'n' : byte == '\r' ? 'r' : byte);
    }
}

/* It ends in NUL, and has no data if the value does not fit. */
static Span read_scalar(const Type *type, const JsonToken *token, Arena *arena)
{
    g_autoptr(Fault) fault = NULL;
    Span text = json_text(token, arena, &fault);

    if (fault || token->kind == VALUE_OBJECT || token->kind == VALUE_ARRAY ||
        (type->kind == TYPE_BINARY && token->kind != VALUE_STRING))
        return (Span){ NULL };
    text = arena_copy(arena, text);
    if (type->kind == TYPE_TIMESTAMP) {
        g_strdelimit((char *)text.data, "T", ' ');
        text = arena_copy(arena, hive_trim_timestamp(text));
    }
    return fits_scalar(type, text, arena) ? text : (Span){ NULL };
}

static bool append_scalar(const NestedWriter *writer, const Type *type, const JsonToken *token)
{
    Span text = read_scalar(type, token, writer->arena);
    if (!text.data)
        return false;

    (writer->as_json ? json_append_string : append_escaped)(writer->text, text);
    if (writer->times && type->kind == TYPE_TIMESTAMP)
        g_string_append_printf(writer->times, "%s,", text.data);
    /* A zone can skip a whole day. */
    if (writer->times && type->kind == TYPE_DATE)
        g_string_append_printf(writer->times, "%s 12:00:00,", text.data);
    return true;
}

/* The same for any two keys that the server takes for equal, such as 1 and 1.0. */
static GBytes *identify_key(const Type *type, Span key)
{
    GString *identity = g_string_new(NULL);

    if (type_kind_is_number(type->kind)) {
        double number =
            type->kind == TYPE_FLOAT ? read_float(type, key.data) : g_ascii_strtod(key.data, NULL);
        g_string_printf(identity, "%a ", number == 0 ? 0 : number);
        /* A double may be too short to tell two exact numbers apart. */
        for (const char *c = key.data; type->kind != TYPE_FLOAT && !strchr("eE", *c); c++)
            g_string_append_len(identity, c, *c >= '1' && *c <= '9');
    } else {
        while (g_str_has_prefix(type->name, "char") && key.size && key.data[key.size - 1] == ' ')
            key.size--;
        g_string_append_len(identity, key.data, (gssize)key.size);
    }
    return g_string_free_to_bytes(type->kind == TYPE_BOOLEAN ? g_string_ascii_down(identity)
                                                             : identity);
}

static void append_mark(const NestedWriter *writer, const char *in_json, int separator)
{
    if (writer->as_json)
        g_string_append(writer->text, in_json);
    else if (separator)
        g_string_append_c(writer->text, (char)separator);
}

static bool append_value(const NestedWriter *writer, const NestedType *type, const JsonToken *value,
                         int separator);

static bool append_elements(const NestedWriter *writer, const NestedType *type,
                            const JsonToken *array, int separator)
{
    JsonCursor elements = json_elements(array);
    size_t start = writer->text->len, count = 0;

    for (JsonToken element; json_next_element(&elements, &element); count++) {
        if (count > 0)
            append_mark(writer, ",", separator);
        if (!append_value(writer, type->parts->pdata[0], &element, separator + 1))
            return false;
    }
    /* Hive would read an array of one empty value as an empty array. */
    return count == 0 || writer->text->len > start;
}

static bool append_entries(const NestedWriter *writer, const NestedType *type,
                           const JsonMembers *entries, int separator)
{
    g_autoptr(GHashTable) keys =
        g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, NULL);
    const Type *key_type = &nested_type_part(type, 0)->scalar;

    for (size_t i = 0; i < entries->count; i++) {
        if (i > 0)
            append_mark(writer, ",", separator);
        const JsonToken *key = &entries->items[i].name;
        if (!append_scalar(writer, key_type, key) ||
            !g_hash_table_add(keys,
                              identify_key(key_type, read_scalar(key_type, key, writer->arena))))
            return false;
        append_mark(writer, ":", separator + 1);
        if (!append_value(writer, type->parts->pdata[1], &entries->items[i].value, separator + 2))
            return false;
    }
    return true;
}

static bool append_fields(const NestedWriter *writer, const NestedType *type,
                          const JsonMembers *members, int separator)
{
    size_t found = 0;

    for (guint i = 0; i < type->parts->len; i++) {
        const NestedType *field = type->parts->pdata[i];
        JsonToken value = json_member(members, field->field_name);
        found += value.text.size > 0 || value.kind != VALUE_NULL;
        if (i > 0)
            append_mark(writer, ",", separator);
        if (writer->as_json)
            json_append_string(writer->text, span_of(field->field_name));
        append_mark(writer, ":", 0);
        if (!append_value(writer, field, &value, separator + 1))
            return false;
    }
    return found == members->count;
}

static bool append_value(const NestedWriter *writer, const NestedType *type, const JsonToken *value,
                         int separator)
{
    if (value->kind == VALUE_NULL) {
        g_string_append(writer->text, writer->as_json ? "null" : "\\N");
        return true;
    }
    if (type->kind == NESTED_SCALAR)
        return append_scalar(writer, &type->scalar, value);
    bool is_array = type->kind == NESTED_ARRAY;
    if (value->kind != (is_array ? VALUE_ARRAY : VALUE_OBJECT))
        return false;

    g_auto(JsonMembers) members = { 0 };
    size_t start = writer->text->len;
    if (!is_array)
        json_list_members(value, &members);
    append_mark(writer, is_array ? "[" : "{", 0);
    bool fits = is_array                   ? append_elements(writer, type, value, separator)
                : type->kind == NESTED_MAP ? append_entries(writer, type, &members, separator)
                                           : append_fields(writer, type, &members, separator);
    append_mark(writer, is_array ? "]" : "}", 0);
    /* Hive would read an array or struct that holds only one NULL as NULL itself. */
    return fits && !span_equal((Span){ writer->text->str + start, writer->text->len - start },
                               span_of("\\N"));
}

static bool append_document(NestedWriter writer, const NestedType *type, Span document)
{
    g_autoptr(Arena) arena = arena_new();
    JsonToken value;

    writer.arena = arena;
    return json_parse(arena_copy(arena, document), JSON_MAX_DEPTH, &value, NULL) &&
           append_value(&writer, type, &value, FIRST_SEPARATOR);
}

bool nested_append_for_spark(GString *text, const NestedType *type, Span document)
{
    return append_document((NestedWriter){ .as_json = true, .text = text }, type, document);
}

bool nested_append_for_hive(GString *text, const NestedType *type, Span document, GString *times)
{
    return append_document((NestedWriter){ .text = text, .times = times }, type, document);
}
