#include "src/record/record.h"

#include "src/core/json.h"
#include "src/core/text.h"

/* A line break in valid JSON is only ever white space. */
static void append_on_one_line(GString *json, Span text)
{
    size_t start = json->len;
    g_string_append_len(json, text.data, (gssize)text.size);
    for (char *at = json->str + start; (at = strpbrk(at, "\r\n"));)
        *at = ' ';
}

void value_append_json(GString *json, Value value)
{
    switch (value.kind) {
    case VALUE_NULL:
        g_string_append(json, "null");
        break;
    case VALUE_STRING:
    case VALUE_UNTYPED:
        json_append_string(json, value_span(value));
        break;
    case VALUE_BYTES:
        g_string_append_c(json, '"');
        base64_append(json, value_span(value));
        g_string_append_c(json, '"');
        break;
    case VALUE_BOOLEAN:
    case VALUE_NUMBER:
    case VALUE_OBJECT:
    case VALUE_ARRAY:
        append_on_one_line(json, value_span(value));
        break;
    }
}

void record_append_json(GString *json, const Record *record)
{
    if (record->fault) {
        json_append_string(json, record->source);
        return;
    }
    g_string_append_c(json, '{');
    for (guint i = 0; i < record->shape->count; i++) {
        json_add_key(json, record->shape->names[i]);
        value_append_json(json, record->values[i]);
    }
    g_string_append_c(json, '}');
}

static char *fold_without(const char *name, const char *ignored)
{
    g_autofree char *valid = g_utf8_make_valid(name, -1);
    g_autofree char *caseless = g_utf8_casefold(valid, -1);
    /* The compatibility form also turns no-break spaces into plain ones. */
    char *folded = g_utf8_normalize(caseless, -1, G_NORMALIZE_NFKC);
    char *end = folded;
    for (const char *at = folded; *at; at++) {
        if (!strchr(ignored, *at) && !g_ascii_isspace(*at))
            *end++ = *at;
    }
    *end = '\0';
    return folded;
}

char *field_name_fold_case(const char *name)
{
    return fold_without(name, "_");
}

char *field_name_fold(const char *name)
{
    return fold_without(name + (*name == '@'), "_-.");
}
