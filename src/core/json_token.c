#include "src/core/json_token.h"

static gunichar read_code_unit(const char *digits)
{
    gunichar unit = 0;
    for (int i = 0; i < 4; i++)
        unit = unit << 4 | (gunichar)g_ascii_xdigit_value(digits[i]);
    return unit;
}

/* Reads the escape at `*at`. A surrogate comes back only if it lacks its other half. */
static gunichar read_escape(const char **at)
{
    static const char letters[] = "\"\\/bfnrt";
    static const char meanings[] = "\"\\/\b\f\n\r\t";
    const char *escape = *at;
    if (escape[1] != 'u') {
        *at += 2;
        return (gunichar)meanings[strchr(letters, escape[1]) - letters];
    }
    *at += 6;
    gunichar high = read_code_unit(escape + 2);
    if (high < 0xD800 || high > 0xDBFF || escape[6] != '\\' || escape[7] != 'u')
        return high;
    gunichar low = read_code_unit(escape + 8);
    if (low < 0xDC00 || low > 0xDFFF)
        return high;
    *at += 6;
    return 0x10000 + ((high - 0xD800) << 10) + (low - 0xDC00);
}

/* `out` needs the room of `text`, since no escape is shorter than its meaning. */
static bool unescape(Span text, char *out, Span *plain)
{
    plain->data = out;
    for (const char *at = text.data; at < text.data + text.size;) {
        if (*at != '\\') {
            *out++ = *at++;
            continue;
        }
        gunichar character = read_escape(&at);
        if (!g_unichar_validate(character))
            return false;
        out += g_unichar_to_utf8(character, out);
    }
    plain->size = (size_t)(out - plain->data);
    return true;
}

/* Outside strings, no other word of JSON has a capital N or I. */
static Span quote_non_finite(Span json, Arena *arena)
{
    g_autoptr(GString) quoted = g_string_sized_new(json.size);
    bool in_string = false;

    for (const char *at = json.data; at < json.data + json.size;) {
        size_t size = *at == '\\' ? 2 : 1;
        in_string ^= *at == '"';
        if (!in_string && (*at == 'N' || *at == 'I' || (*at == '-' && at[1] == 'I'))) {
            size += strspn(at + 1, G_CSET_A_2_Z G_CSET_a_2_z);
            g_string_append_printf(quoted, "\"%.*s\"", (int)size, at);
        } else {
            g_string_append_len(quoted, at, (gssize)size);
        }
        at += size;
    }
    return arena_copy(arena, (Span){ quoted->str, quoted->len });
}

Span json_decode(const JsonToken *token, Arena *arena, Fault **fault)
{
    Span text = token->text;
    Span plain;
    if (token->kind != VALUE_STRING)
        return quote_non_finite(text, arena);
    if (unescape(text, arena_alloc(arena, text.size), &plain))
        return plain;
    fault_set(fault, FAULT_BAD_INPUT, "the string %s has half of a surrogate pair",
              excerpt(text).text);
    return text;
}

bool json_is_string(const JsonToken *token, const char *text)
{
    if (token->kind != VALUE_STRING)
        return false;
    Span plain = token->text;
    g_autofree char *copy = token->escaped ? g_malloc(plain.size) : NULL;
    return (!copy || unescape(token->text, copy, &plain)) && span_equal(plain, span_of(text));
}

Span json_raw_text(const JsonToken *token)
{
    Span text = token->text;
    return token->kind == VALUE_STRING ? (Span){ text.data - 1, text.size + 2 } : text;
}

bool json_integer(JsonToken token, int64_t *number)
{
    char digits[sizeof "-9223372036854775808"] = "";
    if (token.text.size == 0 || token.text.size >= sizeof digits)
        return false;
    memcpy(digits, token.text.data, token.text.size);
    gint64 parsed;
    if (!g_ascii_string_to_signed(digits, 10, INT64_MIN, INT64_MAX, &parsed, NULL))
        return false;
    *number = parsed;
    return true;
}
