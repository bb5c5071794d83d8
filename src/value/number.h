/* Decimal numbers of any length, read as people write them and never put through a double. */
#pragma once

#include <stdint.h>

#include "src/core/arena.h"

/* Its value is 0.DIGITS times ten to the power of `point`. */
typedef struct {
    bool negative;
    char *digits; /* without zeros at either end, so zero has none */
    int64_t count;
    int64_t point;
    int64_t written_scale; /* the decimals that it was written with, zeros included */
    char shown_mark;       /* the decimal mark that its separators imply, or NUL */
    bool groups_by_space;  /* or by apostrophes */
} Number;

typedef enum {
    MARK_POINT = '.',
    MARK_COMMA = ',',
    MARK_LIKELY_POINT = 0, /* either mark, but 1,234 is ambiguous */
    MARK_UNKNOWN = 1,      /* either mark, but 1,234 and 1.234 are ambiguous */
} DecimalMark;

typedef enum {
    NUMBER_OK,
    NUMBER_MALFORMED,
    NUMBER_AMBIGUOUS,
} NumberResult;

NumberResult number_read(Span text, DecimalMark mark, Arena *arena, Number *number);

/* The decimals that it needs; below zero for a multiple of ten. */
static inline int64_t number_scale(const Number *number)
{
    return number->count ? number->count - number->point : INT32_MIN;
}

/* Halves go away from zero. */
void number_round(Number *number, int64_t scale);

/* Rounds it to `scale` decimals only if what that removes is a double's rounding error. */
bool number_drop_noise(Number *number, int64_t scale);

/* Whether some double is printed as just these digits. */
bool number_spells_double(const Number *number);

/* The absolute value of its integer part; false if that does not fit. */
bool number_magnitude(const Number *number, uint64_t *magnitude);

/* With exactly `scale` decimals, and no exponent. */
Span number_format(const Number *number, int64_t scale, Arena *arena);

/* Text such as -12.50, which is how a cell spells a number. */
typedef struct {
    bool negative;
    Span whole;
    Span fraction;
} PlainNumber;

/* False for any other spelling, minus zero included. */
bool number_is_plain(Span text, PlainNumber *plain);
