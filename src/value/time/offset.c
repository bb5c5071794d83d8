#include "src/value/time/offset.h"

#include "src/value/cursor.h"

enum {
    MAX_OFFSET_HOURS = 18
};

#define HOURS(count) (int)((count)*3600)

/* Each has had one offset since 1991, in the tz database or in Java. CST and IST have several. */
static const struct {
    const char *name;
    int offset;
} abbreviations[] = {
    { "WET", HOURS(0) },    { "WEST", HOURS(1) },  { "CET", HOURS(1) },   { "CEST", HOURS(2) },
    { "EET", HOURS(2) },    { "EEST", HOURS(3) },  { "WAT", HOURS(1) },   { "CAT", HOURS(2) },
    { "SAST", HOURS(2) },   { "EAT", HOURS(3) },   { "PKT", HOURS(5) },   { "WIB", HOURS(7) },
    { "HKT", HOURS(8) },    { "AWST", HOURS(8) },  { "JST", HOURS(9) },   { "ACDT", HOURS(10.5) },
    { "ACST", HOURS(9.5) }, { "AEST", HOURS(10) }, { "AEDT", HOURS(11) }, { "NZST", HOURS(12) },
    { "NZDT", HOURS(13) },  { "EST", HOURS(-5) },  { "EDT", HOURS(-4) },  { "MST", HOURS(-7) },
    { "MDT", HOURS(-6) },   { "AKST", HOURS(-9) }, { "AKDT", HOURS(-8) }, { "HST", HOURS(-10) },
    { "PDT", HOURS(-7) },   { "BRT", HOURS(-3) },  { "ART", HOURS(-3) },  { "COT", HOURS(-5) },
    { "TRT", HOURS(3) },    { "ICT", HOURS(7) },   { "SGT", HOURS(8) },   { "MYT", HOURS(8) },
};

bool offset_read(Span text, int *offset)
{
    Cursor cursor = cursor_over(text);
    bool named = cursor_take_any(&cursor, "Zz") || cursor_take_text(&cursor, "UTC") ||
                 cursor_take_text(&cursor, "GMT");
    char sign = cursor_take_any(&cursor, "+-");

    *offset = 0;
    if (!sign)
        return named && cursor_done(&cursor);

    int hours = cursor_take_number(&cursor, 1, 2);
    bool has_minutes = cursor_take(&cursor, ':') || !cursor_done(&cursor);
    int minutes = has_minutes ? cursor_take_number(&cursor, 2, 2) : 0;
    int seconds = cursor_take(&cursor, ':') ? cursor_take_number(&cursor, 2, 2) : 0;
    *offset = ((hours * 60 + minutes) * 60 + seconds) * (sign == '-' ? -1 : 1);
    return cursor_done(&cursor) && hours >= 0 && hours <= MAX_OFFSET_HOURS && minutes >= 0 &&
           minutes < 60 && seconds >= 0 && seconds < 60;
}

static bool read_abbreviation(Span text, int *offset)
{
    for (size_t i = 0; i < G_N_ELEMENTS(abbreviations); i++) {
        if (span_equal(text, span_of(abbreviations[i].name))) {
            *offset = abbreviations[i].offset;
            return true;
        }
    }
    return false;
}

static bool is_name(Span word)
{
    return word.size >= strlen("CET") && g_ascii_isupper(*word.data) &&
           !memchr(word.data, ' ', word.size);
}

static bool read_signed_offset(Span word, int *offset)
{
    return text_count(word, "+-") > 0 && offset_read(word, offset);
}

/* Go writes +0100 CET, or -0300 -03 where the zone has no name. Rails writes CET +01:00. */
static bool read_offset_and_name(Span text, int *offset)
{
    const char *space = memchr(text.data, ' ', text.size);
    if (!space)
        return false;

    Span first = { text.data, (size_t)(space - text.data) };
    Span second = { space + 1, text.size - first.size - 1 };
    int other;
    if (!read_signed_offset(first, offset))
        return is_name(first) && read_signed_offset(second, offset);
    return offset_read(second, &other) ? other == *offset : is_name(second);
}

/* Cuts off the text's end if `open` and `close` enclose it, and returns what they hold. */
static Span cut_enclosed(Span *text, char open, char close)
{
    const char *start = memchr(text->data, open, text->size);
    if (!start || text->data[text->size - 1] != close)
        return (Span){ NULL, 0 };

    Span inside = { start + 1, (size_t)(text->data + text->size - start) - 2 };
    *text = text_trim((Span){ text->data, (size_t)(start - text->data) });
    return inside;
}

bool offset_read_suffix(Span text, int *offset, Span *name)
{
    if (offset_read(text, offset))
        return true;

    /* Go adds its monotonic clock, Java the zone's name in brackets, JavaScript in parentheses. */
    const char *monotonic = memmem(text.data, text.size, " m=", strlen(" m="));
    if (monotonic)
        text.size = (size_t)(monotonic - text.data);
    Span enclosed = cut_enclosed(&text, '[', ']');
    if (!enclosed.data)
        enclosed = cut_enclosed(&text, '(', ')');
    if (text.size == 0 && enclosed.data)
        text = enclosed;

    if (offset_read(text, offset) || read_abbreviation(text, offset) ||
        read_offset_and_name(text, offset))
        return true;
    *offset = 0;
    if (text.size > 0 && g_ascii_isalpha(*text.data))
        *name = text;
    return false;
}
