#include "src/record/xlsx/escape.h"

enum {
    ESCAPE_SIZE = sizeof "_x000D_" - 1,
    FIRST_HIGH_SURROGATE = 0xD800,
    FIRST_LOW_SURROGATE = 0xDC00,
    LAST_SURROGATE = 0xDFFF,
    FIRST_OF_PAIRS = 0x10000,
};

/* The unit that _xHHHH spells, whatever character comes next; or -1. */
static int read_unit(const char *at, const char *end)
{
    if (end - at < ESCAPE_SIZE || at[0] != '_' || at[1] != 'x')
        return -1;
    int unit = 0;
    for (int i = 2; i < ESCAPE_SIZE - 1; i++) {
        if (!g_ascii_isxdigit(at[i]))
            return -1;
        unit = unit * 16 + g_ascii_xdigit_value(at[i]);
    }
    return unit;
}

static bool is_outside_xml(gunichar character)
{
    if (character < ' ')
        return character != '\t' && character != '\n' && character != '\r';
    return character == 0xFFFE || character == 0xFFFF;
}

/* The closing underscore may be the text's own, or the first of the next character's escape. */
static bool would_read_as_escape(const char *at, const char *end)
{
    if (read_unit(at, end) < 0)
        return false;
    gunichar next = g_utf8_get_char(at + ESCAPE_SIZE - 1);
    return next == '_' || is_outside_xml(next);
}

static void append_escape(GString *xml, gunichar character)
{
    if (character >= FIRST_OF_PAIRS) {
        character -= FIRST_OF_PAIRS;
        g_string_append_printf(xml, "_x%04X_", FIRST_HIGH_SURROGATE + (character >> 10));
        character = FIRST_LOW_SURROGATE + (character & 0x3FF);
    }
    g_string_append_printf(xml, "_x%04X_", character);
}

static const char *entity_for(char byte)
{
    switch (byte) {
    case '&':
        return "&amp;";
    case '<':
        return "&lt;";
    case '>':
        return "&gt;";
    case '\r': /* a parser would make a line feed of it */
        return "&#13;";
    default:
        return NULL;
    }
}

void xlsx_append_escaped(GString *xml, Span text, bool escapes_first)
{
    const char *end = text.data + text.size;
    const char *plain = text.data;

    for (const char *at = text.data; at < end; at = g_utf8_next_char(at)) {
        gunichar character = (guchar)*at < 0x80 ? (gunichar)*at : g_utf8_get_char(at);
        bool needs_escape = is_outside_xml(character) || would_read_as_escape(at, end) ||
                            (escapes_first && at == text.data);
        if (!needs_escape && !entity_for(*at))
            continue;
        g_string_append_len(xml, plain, at - plain);
        if (needs_escape)
            append_escape(xml, character);
        else
            g_string_append(xml, entity_for(*at));
        plain = g_utf8_next_char(at);
    }
    g_string_append_len(xml, plain, end - plain);
}

static int read_escape(const char *at, const char *end)
{
    int unit = read_unit(at, end);
    return unit >= 0 && at[ESCAPE_SIZE - 1] == '_' ? unit : -1;
}

/* Returns the size of the escape or pair of escapes at `at`; 0 if they spell no character. */
static size_t read_character(const char *at, const char *end, gunichar *character)
{
    int unit = read_escape(at, end);
    *character = (gunichar)unit;
    if (unit < FIRST_HIGH_SURROGATE || unit > LAST_SURROGATE)
        return unit < 0 ? 0 : ESCAPE_SIZE;

    int low = read_escape(at + ESCAPE_SIZE, end);
    if (unit >= FIRST_LOW_SURROGATE || low < FIRST_LOW_SURROGATE || low > LAST_SURROGATE)
        return 0;
    *character = (gunichar)(FIRST_OF_PAIRS + ((unit & 0x3FF) << 10) + (low & 0x3FF));
    return (size_t)2 * ESCAPE_SIZE;
}

bool xlsx_unescape(GString *text, size_t start)
{
    const char *end = text->str + text->len;
    char *out = memchr(text->str + start, '_', text->len - start);
    if (!out)
        return false;

    for (const char *at = out; at < end;) {
        gunichar character;
        size_t size = read_character(at, end, &character);
        if (size > 0)
            out += g_unichar_to_utf8(character, out);
        else
            *out++ = *at;
        at += MAX(size, 1);
    }
    g_string_truncate(text, (gsize)(out - text->str));
    return out < end;
}
