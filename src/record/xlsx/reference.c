#include "src/record/xlsx/reference.h"

#include "src/record/xlsx/sheet_limits.h"

enum {
    LETTER_COUNT = 26,
    MAX_ROW = 100 * 1000 * 1000, /* some programs write more rows than a spreadsheet opens */
};

ColumnLetters reference_letters(guint column)
{
    ColumnLetters letters = { "" };
    char *at = letters.text;

    g_assert(column < SHEET_MAX_COLUMNS);
    for (guint rest = column + 1; rest > 0; rest = (rest - 1) / LETTER_COUNT)
        *at++ = (char)('A' + (rest - 1) % LETTER_COUNT);
    g_strreverse(letters.text);
    return letters;
}

const char *reference_read(const char *text, guint *column, guint *row)
{
    guint number = 0;
    for (; g_ascii_isupper(*text) && number <= SHEET_MAX_COLUMNS; text++)
        number = number * LETTER_COUNT + (guint)(*text - 'A' + 1);
    *column = number - 1;
    for (*row = 0; g_ascii_isdigit(*text) && *row <= MAX_ROW; text++)
        *row = *row * 10 + (guint)(*text - '0');
    return *column < SHEET_MAX_COLUMNS && *row >= 1 && *row <= MAX_ROW ? text : NULL;
}
