/* Ranges and multiranges of dates and times, whose bounds are read as columns of their type are. */
#include "pool/driver/dialect_postgres.h"
#include "src/value/conversion.h"
#include "src/value/cursor.h"

static bool refuse_range(const Conversion *conversion)
{
    conversion_refuse(conversion, "is not a range");
    return fault_hint(conversion->fault, "write it as [2026-01-01,2026-02-01) or empty");
}

/* Up to one of `ends`, without its quotes. No date needs an escape. */
static Span take_bound(Cursor *cursor, const char *ends)
{
    cursor_take_spaces(cursor);
    bool quoted = cursor_take(cursor, '"');
    Span bound = { cursor->at, 0 };

    while (!cursor_done(cursor) && !strchr(quoted ? "\"" : ends, *cursor->at))
        cursor->at++;
    bound.size = (size_t)(cursor->at - bound.data);
    if (quoted && cursor_take(cursor, '"'))
        cursor_take_spaces(cursor);
    return bound;
}

static bool add_bound(const Conversion *conversion, Span text, GString *range)
{
    Conversion bound = *conversion;

    if (text.size == 0)
        return true;
    bound.type = conversion->type->element;
    bound.value = value_of(text, VALUE_STRING);
    if (!convert_temporal(&bound))
        return fault_prefix(conversion->fault, "in the range, ");
    postgres_append_cell(range, bound.type, *bound.cell);
    return true;
}

static bool add_range(const Conversion *conversion, Cursor *cursor, GString *range)
{
    if (cursor_take_text(cursor, "empty")) {
        g_string_append(range, "empty");
        return true;
    }
    char open = cursor_take_any(cursor, "[(");
    Span lower = take_bound(cursor, ",");
    bool has_comma = cursor_take(cursor, ',');
    Span upper = take_bound(cursor, "])");
    char close = cursor_take_any(cursor, "])");
    if (!open || !has_comma || !close)
        return refuse_range(conversion);

    g_string_append_c(range, open);
    if (!add_bound(conversion, lower, range))
        return false;
    g_string_append_c(range, ',');
    if (!add_bound(conversion, upper, range))
        return false;
    g_string_append_c(range, close);
    return true;
}

bool convert_range(const Conversion *conversion)
{
    Cursor cursor = cursor_over(conversion_text(conversion));
    g_autoptr(GString) range = g_string_new(NULL);

    /* The server judges how a multirange's braces and commas are placed. */
    do {
        char punctuation = cursor_take_any(&cursor, "{, }");
        if (punctuation)
            g_string_append_c(range, punctuation);
        else if (!add_range(conversion, &cursor, range))
            return false;
    } while (!cursor_done(&cursor));
    return conversion_set_copy(conversion, range);
}
