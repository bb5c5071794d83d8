/* Reads a short text from left to right. Each `take` moves on only if it succeeds. */
#pragma once

#include <glib.h>
#include <stdint.h>

#include "src/core/span.h"

typedef struct {
    const char *at;
    const char *end;
} Cursor;

static inline Cursor cursor_over(Span text)
{
    return (Cursor){ text.data, text.data + text.size };
}

static inline bool cursor_done(const Cursor *cursor)
{
    return cursor->at == cursor->end;
}

static inline Span cursor_rest(const Cursor *cursor)
{
    return (Span){ cursor->at, (size_t)(cursor->end - cursor->at) };
}

/* NUL at the end. */
static inline char cursor_peek(const Cursor *cursor)
{
    return cursor_done(cursor) ? '\0' : *cursor->at;
}

static inline bool cursor_take(Cursor *cursor, char wanted)
{
    bool found = !cursor_done(cursor) && *cursor->at == wanted;
    cursor->at += found;
    return found;
}

/* Returns the character taken, or NUL. */
static inline char cursor_take_any(Cursor *cursor, const char *wanted)
{
    for (; *wanted; wanted++) {
        if (cursor_take(cursor, *wanted))
            return *wanted;
    }
    return '\0';
}

/* In any case. */
static inline bool cursor_take_text(Cursor *cursor, const char *wanted)
{
    size_t size = strlen(wanted);
    bool found =
        size <= cursor_rest(cursor).size && g_ascii_strncasecmp(cursor->at, wanted, size) == 0;
    cursor->at += found ? size : 0;
    return found;
}

static inline bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

/* All that follow, which may be none. */
static inline Span cursor_take_digits(Cursor *cursor)
{
    const char *start = cursor->at;
    while (!cursor_done(cursor) && is_digit(*cursor->at))
        cursor->at++;
    return (Span){ start, (size_t)(cursor->at - start) };
}

/* Takes as many digits as there are, up to the most; -1 if there are too few. */
static inline int cursor_take_number(Cursor *cursor, int min_digits, int max_digits)
{
    int value = 0;
    int count = 0;

    for (; count < max_digits && is_digit(cursor_peek(cursor)); count++)
        value = value * 10 + (*cursor->at++ - '0');
    return count >= min_digits ? value : -1;
}

/* Spreadsheets put no-break spaces in numbers, and a narrow one before AM and PM. */
static inline bool cursor_take_space(Cursor *cursor)
{
    if ((guchar)cursor_peek(cursor) < 0x80)
        return cursor_take_any(cursor, " \t\r\n");
    return cursor_take_text(cursor, "\u00A0") || cursor_take_text(cursor, "\u202F");
}

static inline bool cursor_take_spaces(Cursor *cursor)
{
    bool found = false;
    while (cursor_take_space(cursor))
        found = true;
    return found;
}

/* Takes the spaces before it, even if it is not there. */
static inline bool cursor_take_symbol(Cursor *cursor, const char *symbol)
{
    cursor_take_spaces(cursor);
    return cursor_take_text(cursor, symbol);
}

/* Without the spaces around it, no-break ones included. */
static inline Span text_trim(Span text)
{
    Cursor kept = cursor_over(text);

    cursor_take_spaces(&kept);
    while (!cursor_done(&kept)) {
        Cursor last = { kept.end - 1, kept.end };
        while (last.at > kept.at && (*last.at & 0xC0) == 0x80)
            last.at--;
        const char *start = last.at;
        if (!cursor_take_space(&last) || !cursor_done(&last))
            break;
        kept.end = start;
    }
    return cursor_rest(&kept);
}

/* Whether the whole text is `word`, in any case. */
static inline bool text_is(Span text, const char *word)
{
    Cursor cursor = cursor_over(text);
    return cursor_take_text(&cursor, word) && cursor_done(&cursor);
}

/* Of at most 18 digits. */
static inline int64_t digits_value(Span digits)
{
    int64_t value = 0;
    for (size_t i = 0; i < digits.size; i++)
        value = value * 10 + (digits.data[i] - '0');
    return value;
}

/* How many of the text's bytes are among `characters`. */
static inline size_t text_count(Span text, const char *characters)
{
    size_t count = 0;
    for (; *characters; characters++) {
        for (size_t i = 0; i < text.size; i++)
            count += text.data[i] == *characters;
    }
    return count;
}
