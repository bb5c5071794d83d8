#include "src/record/null_marks.h"

#include "src/core/text.h"

/* Moves `*rest` to the next mark, or to NULL. A mark in double quotes may hold commas. */
static Span take_mark(const char **rest)
{
    const char *start = *rest + strspn(*rest, " ");
    const char *closing = *start == '"' ? strchr(start + 1, '"') : NULL;
    const char *comma = strchr(closing ? closing : start, ',');
    *rest = comma ? comma + 1 : NULL;
    if (closing)
        return (Span){ start + 1, (size_t)(closing - start - 1) };
    return span_trim((Span){ start, comma ? (size_t)(comma - start) : strlen(start) });
}

bool null_marks_check(const char *list, Fault **fault)
{
    for (const char *rest = list; rest;) {
        take_mark(&rest);
        if (rest && rest - list >= 2 && g_ascii_isdigit(rest[-2]) && g_ascii_isdigit(*rest)) {
            fault_set(fault, FAULT_BAD_REQUEST, "null %s may be one number or a list",
                      QUOTED(list));
            return fault_hint(fault, "put a space after each comma of a list, and double quotes "
                                     "around a number that holds a comma");
        }
    }
    return true;
}

bool null_marks_include(const char *list, Span text)
{
    if (span_equal(text, span_of(list)))
        return true;
    for (const char *rest = strchr(list, ',') ? list : NULL; rest;) {
        if (span_equal(text, take_mark(&rest)))
            return true;
    }
    return false;
}

Span null_marks_first(const char *list)
{
    return strchr(list, ',') ? take_mark(&list) : span_of(list);
}

static bool is_among(Span text, const char *const *marks)
{
    for (; *marks; marks++) {
        if (span_equal(text, span_of(*marks)))
            return true;
    }
    return false;
}

bool is_certain_null_mark(Span text)
{
    static const char *const marks[] = {
        "NA",   "N/A",    "n/a",    "#N/A", "<NA>", "NULL", "null",
        "Null", "(null)", "<null>", "\\N",  "NaT",  NULL,
    };
    return is_among(text, marks);
}

bool is_common_null_mark(Span text)
{
    static const char *const others[] = {
        "None", "nil", "NaN", "nan", "-", "--", "?", ".", "..", NULL,
    };
    return is_certain_null_mark(text) || is_among(text, others);
}
