#include "src/core/json.h"

#include "src/core/text.h"

static void append_escaped(GString *json, const char *text, const char *end)
{
    static const char plain[] = "\"\\\n\r\t";
    static const char escaped[] = "\"\\nrt";

    while (text < end) {
        const char *run = text;
        while (text < end && (guchar)*text >= ' ' && *text != '"' && *text != '\\')
            text++;
        g_string_append_len(json, run, text - run);
        if (text == end)
            break;
        const char *known = memchr(plain, *text, sizeof plain - 1);
        if (known)
            g_string_append_printf(json, "\\%c", escaped[known - plain]);
        else
            g_string_append_printf(json, "\\u%04x", *text);
        text++;
    }
}

bool json_is_plain(Span text)
{
    for (size_t i = 0; i < text.size; i++) {
        if ((signed char)text.data[i] < ' ' || text.data[i] == '"' || text.data[i] == '\\')
            return false;
    }
    return true;
}

/* Most strings need no escaping, and GString's own appends cost more than copying them. */
static bool append_if_plain(GString *json, Span text)
{
    if (!json_is_plain(text))
        return false;
    size_t start = json->len;
    char *quoted = g_string_set_size(json, start + text.size + 2)->str + start;
    quoted[0] = quoted[text.size + 1] = '"';
    if (text.size > 0)
        memcpy(quoted + 1, text.data, text.size);
    return true;
}

void json_append_string(GString *json, Span text)
{
    if (append_if_plain(json, text))
        return;
    g_string_append_c(json, '"');
    for (size_t at = 0; at < text.size;) {
        const char *valid_end;
        g_utf8_validate_len(text.data + at, text.size - at, &valid_end);
        append_escaped(json, text.data + at, valid_end);
        at = (size_t)(valid_end - text.data);
        if (at < text.size)
            g_string_append(json, text.data[at++] == '\0' ? "\\u0000" : "\\ufffd");
    }
    g_string_append_c(json, '"');
}

void json_append_separator(GString *json)
{
    if (json->len > 0 && json->str[json->len - 1] != '{' && json->str[json->len - 1] != '[')
        g_string_append_c(json, ',');
}

void json_add_key(GString *json, const char *key)
{
    json_append_separator(json);
    json_append_string(json, span_of(key));
    g_string_append_c(json, ':');
}

void json_add_text(GString *json, const char *key, const char *text)
{
    if (!text)
        return;
    json_add_key(json, key);
    json_append_string(json, span_of(text));
}

void json_add_integer(GString *json, const char *key, int64_t number)
{
    char digits[sizeof "-9223372036854775808"];
    char *end = digits + sizeof digits;
    /* printf would be a sixth of what the server does for a small request. */
    char *start = digits_prepend(end, number < 0 ? -(uint64_t)number : (uint64_t)number, 1);

    if (number < 0)
        *--start = '-';
    json_add_key(json, key);
    g_string_append_len(json, start, end - start);
}

void json_add_boolean(GString *json, const char *key, bool truth)
{
    json_add_key(json, key);
    g_string_append(json, truth ? "true" : "false");
}

void json_open(GString *json, const char *key, char bracket)
{
    if (key)
        json_add_key(json, key);
    else
        json_append_separator(json);
    g_string_append_c(json, bracket);
}

void json_append_element(GString *json, const char *text)
{
    json_append_separator(json);
    json_append_string(json, span_of(text));
}

void json_add_texts(GString *json, const char *key, const GPtrArray *texts)
{
    if (!texts)
        return;
    json_open(json, key, '[');
    for (guint i = 0; i < texts->len; i++)
        json_append_element(json, texts->pdata[i]);
    g_string_append_c(json, ']');
}
