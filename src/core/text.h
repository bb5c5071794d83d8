/* Text: tables keyed by it, UTF-8, and bytes and numbers written as text. */
#pragma once

#include <stdint.h>

#include "src/core/arena.h"

/* A hash table whose keys are pointers to Span. It owns neither keys nor values. */
GHashTable *span_table_new(void);

/* For g_ptr_array_sort, on an array of strings. */
int compare_texts(const void *a, const void *b);

/* A tree whose keys are strings, which it frees. `free_value` may be NULL. */
GTree *text_tree_new(GDestroyNotify free_value);

/* Without the ASCII white space around it. */
static inline Span span_trim(Span text)
{
    while (text.size > 0 && g_ascii_isspace(text.data[0]))
        text = (Span){ text.data + 1, text.size - 1 };
    while (text.size > 0 && g_ascii_isspace(text.data[text.size - 1]))
        text.size--;
    return text;
}

/* How many leading bytes are valid UTF-8. Unlike GLib's checks, these two accept NUL. */
size_t utf8_valid_size(Span text);

static inline bool utf8_is_valid(Span text)
{
    return utf8_valid_size(text) == text.size;
}

void hex_append(GString *text, Span bytes);

/* False unless the text is pairs of hexadecimal digits. */
bool hex_decode(Span text, Arena *arena, Span *bytes);

/* Whether the text is \x and pairs of hexadecimal digits, as PostgreSQL prints bytes. */
bool hex_is_escaped(Span text);

typedef enum {
    BASE64_STRICT,
    BASE64_LENIENT, /* also takes the URL alphabet, line breaks, and any padding or none */
} Base64Mode;

void base64_append(GString *text, Span bytes);
bool base64_decode(Span text, Base64Mode mode, Arena *arena, Span *bytes);

typedef struct {
    char text[G_ASCII_DTOSTR_BUF_SIZE];
} NumberText;

/*
 * Writes the digits so that they stop just before `end`, with leading zeros up to `min_digits`.
 * Returns where they start. Several times as fast as printf.
 */
static inline char *digits_prepend(char *end, uint64_t number, int min_digits)
{
    do {
        *--end = (char)('0' + number % 10);
        number /= 10;
    } while (--min_digits > 0 || number > 0);
    return end;
}

enum {
    MAX_FORMATTED_SCALE = 24
};

/* The magnitude divided by ten to the `scale`, with that many decimals. It ends in NUL. */
Span decimal_format(uint64_t magnitude, bool negative, int scale, NumberText *buffer);

/* With the fewest digits that read back as the same double, or if `single` as the same float. */
const char *real_format(double number, bool single, NumberText *buffer);
