/* MariaDB's sets. The server would take a number for a mask of labels, and a for A. */
#include "src/value/conversion.h"
#include "src/value/cursor.h"

enum {
    MAX_LABELS = 64
};

/* The catalog shows a question mark for each character of a label that is past U+FFFF. */
static bool is_spelt_as(Span member, const char *label)
{
    const int long_character = 4;
    size_t at = 0;

    for (; *label && at < member.size; label++) {
        bool is_hidden = *label == '?' && (guchar)member.data[at] >= 0xF0;
        if (!is_hidden && member.data[at] != *label)
            return false;
        at += is_hidden ? long_character : 1;
    }
    return !*label && at == member.size;
}

/* `chosen` has a place for each label. */
static bool choose_label(const Conversion *conversion, Span member, Span *chosen)
{
    char **labels = conversion->type->labels;
    Span spellings[] = { member, text_trim(member) };

    for (size_t s = 0; s < G_N_ELEMENTS(spellings); s++) {
        for (int i = 0; i < MAX_LABELS && labels[i]; i++) {
            bool is_free = !chosen[i].data || span_equal(chosen[i], spellings[s]);
            if (is_free && is_spelt_as(spellings[s], labels[i])) {
                chosen[i] = spellings[s];
                return true;
            }
        }
    }
    Conversion part = *conversion;
    part.value = value_of(member, VALUE_STRING);
    return conversion_refuse_label(&part);
}

static bool read_array(const Conversion *conversion, const JsonToken *array, Span *chosen)
{
    JsonCursor elements = json_elements(array);

    for (JsonToken element; json_next_element(&elements, &element);) {
        Span member;
        if (!conversion_unescape(conversion, &element, &member) ||
            !choose_label(conversion, member, chosen))
            return false;
    }
    return true;
}

static bool read_list(const Conversion *conversion, Span *chosen)
{
    Cursor cursor = cursor_over(value_span(conversion->value));

    for (bool has_more = !cursor_done(&cursor); has_more; has_more = cursor_take(&cursor, ',')) {
        const char *start = cursor.at;
        while (!cursor_done(&cursor) && *cursor.at != ',')
            cursor.at++;
        if (!choose_label(conversion, (Span){ start, (size_t)(cursor.at - start) }, chosen))
            return false;
    }
    return true;
}

static bool read_members(const Conversion *conversion, Span *chosen)
{
    Conversion quiet = *conversion;
    JsonToken array;

    if (!conversion_parse_json(conversion, VALUE_ARRAY, &array))
        return read_list(conversion, chosen);
    /* A label may itself look like an array. */
    quiet.fault = NULL;
    if (conversion->value.kind != VALUE_ARRAY && read_list(&quiet, chosen))
        return true;
    memset(chosen, 0, MAX_LABELS * sizeof *chosen);
    return read_array(conversion, &array, chosen);
}

bool convert_set(const Conversion *conversion)
{
    Span chosen[MAX_LABELS] = { 0 };

    if (!read_members(conversion, chosen))
        return false;

    g_autoptr(GString) list = g_string_new(NULL);
    const char *separator = "";
    for (int i = 0; i < MAX_LABELS; i++) {
        if (!chosen[i].data)
            continue;
        g_string_append_len(g_string_append(list, separator), chosen[i].data,
                            (gssize)chosen[i].size);
        separator = ",";
    }
    return conversion_set_copy(conversion, list);
}
