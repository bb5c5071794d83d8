#include "src/record/csv/formula.h"

/* Takes one byte, or a full-width sign, which East Asian spreadsheets read as the ASCII one. */
static guchar take_character(Span *text)
{
    enum {
        FULL_WIDTH_SIZE = 3,
        FULL_WIDTH_TO_ASCII = 0x81 - '!',
    };
    const guchar *at = (const guchar *)text->data;
    bool is_full_width = at[0] == 0xEF && text->size >= FULL_WIDTH_SIZE && at[1] == 0xBC;
    size_t size = is_full_width ? FULL_WIDTH_SIZE : 1;

    *text = (Span){ text->data + size, text->size - size };
    return is_full_width ? (guchar)(at[2] - FULL_WIDTH_TO_ASCII) : at[0];
}

/* As in SUM(1), cmd|x!A0 and [1]Sheet1!A1. A telephone number has no name before its bracket. */
static bool has_call_or_reference(Span text)
{
    bool has_name = false;
    bool is_in_reference = false;

    while (text.size > 0) {
        guchar character = take_character(&text);
        bool is_letter = g_ascii_isalpha(character) || character >= 0x80;
        if (character == '(' && has_name)
            return true;
        if (is_in_reference && (is_letter || g_ascii_isdigit(character)))
            return true;
        has_name |= is_letter;
        is_in_reference |= character == '!' || character == '|' || character == '[';
    }
    return false;
}

bool formula_needs_escape(Span text)
{
    while (text.size > 0) {
        guchar first = take_character(&text);
        if (first == '+' || first == '-' || first == '@')
            return has_call_or_reference(text);
        if (first > ' ' && first != FORMULA_ESCAPE)
            return first == '=';
    }
    return false;
}
