/* Integer, decimal and floating-point columns. */
#include <float.h>
#include <inttypes.h>
#include <math.h>

#include "src/value/conversion.h"
#include "src/value/cursor.h"

enum {
    INT64_SAFE_DIGITS = 18,
    FLOAT_SAFE_LENGTH = 30, /* so short a number can neither overflow nor underflow */
    MAX_ZEROS = 1000,       /* from an exponent, so that 1e999999 cannot fill memory */
};

/* Whether a point surely marks decimals, with nothing to check against the column's other rows. */
static bool takes_points(const Conversion *conversion)
{
    const Convention *convention = conversion->converter->convention;
    DecimalMark mark = conversion_decimal_mark(conversion);

    if (mark == MARK_POINT || mark == MARK_COMMA)
        return mark == MARK_POINT;
    return convention ? convention->takes_points : mark == MARK_LIKELY_POINT;
}

/* Fast path: most numbers already have a cell's form, and need only a range check. */
static bool is_plain(const Conversion *conversion, PlainNumber *plain)
{
    return number_is_plain(value_span(conversion->value), plain) &&
           (plain->fraction.size == 0 || takes_points(conversion)) &&
           !(plain->negative && conversion->type->is_unsigned);
}

static bool refuse_number(const Conversion *conversion, const char *noun, const Amount *amount,
                          NumberResult result)
{
    Number number;

    if (result == NUMBER_AMBIGUOUS) {
        conversion_refuse(conversion, "is ambiguous: its separator may mark decimals or thousands");
        return fault_hint(conversion->fault, "set decimal=comma or decimal=point");
    }
    conversion_refuse(conversion, "is not %s", noun);
    if (number_read(amount->number, MARK_UNKNOWN, conversion->arena, &number) != NUMBER_MALFORMED)
        return fault_hint(conversion->fault, "the option decimal says that the mark is \"%c\"",
                          conversion_decimal_mark(conversion));
    const char *hint = conversion->converter->sender.bad_number_hint;
    return hint && fault_hint(conversion->fault, "%s", hint);
}

/* By the value alone, or by the options. */
static bool read_by_mark(const Conversion *conversion, const char *noun, const Amount *amount,
                         DecimalMark mark, Number *number)
{
    NumberResult result = number_read(amount->number, mark, conversion->arena, number);
    return result == NUMBER_OK || refuse_number(conversion, noun, amount, result);
}

static bool read_by_convention(const Conversion *conversion, const char *noun, const Amount *amount,
                               Number *number)
{
    DecimalMark mark = conversion_decimal_mark(conversion);

    if (amount->currency.size > 0 && !convention_check_currency(conversion, amount->currency))
        return false;
    if (mark == MARK_POINT || mark == MARK_COMMA)
        return read_by_mark(conversion, noun, amount, mark, number);

    NumberResult result = number_read(amount->number, MARK_UNKNOWN, conversion->arena, number);
    if (result == NUMBER_OK)
        return convention_check_mark(conversion, number->shown_mark);
    if (result == NUMBER_MALFORMED)
        return refuse_number(conversion, noun, amount, result);
    return convention_settle_mark(conversion, amount, &mark) &&
           read_by_mark(conversion, noun, amount, mark, number);
}

static bool read_number(const Conversion *conversion, const char *noun, Number *number)
{
    const Converter *converter = conversion->converter;
    Amount amount = amount_split(conversion_text(conversion));

    if (amount.currency.size > 0 && !converter->convention)
        return conversion_refuse(conversion, "has a currency, and the column's other values cannot "
                                             "be checked for the same one");
    bool is_read =
        converter->convention
            ? read_by_convention(conversion, noun, &amount, number)
            : read_by_mark(conversion, noun, &amount, conversion_decimal_mark(conversion), number);
    if (!is_read)
        return false;
    number->negative |= amount.negative;
    if (number->negative && number->count > 0 && conversion->type->is_unsigned)
        return conversion_refuse(conversion, "is negative, and the column is unsigned");
    return true;
}

static bool drop_noise(const Conversion *conversion, Number *number, int64_t scale)
{
    return conversion->converter->options.excess_digits != EXCESS_DIGITS_FAIL &&
           number_drop_noise(number, scale);
}

/* Rounding would store 1 for a 1.234 that is meant to be over a thousand. */
static bool refuse_decimals(const Conversion *conversion, int scale)
{
    Span text = conversion_text(conversion);
    Number number;

    conversion_refuse_decimals(conversion, scale);
    if (conversion_decimal_mark(conversion) == MARK_POINT || !memchr(text.data, '.', text.size) ||
        number_read(text, MARK_UNKNOWN, conversion->arena, &number) != NUMBER_AMBIGUOUS)
        return false;
    return fault_hint(conversion->fault, "if its point marks thousands, set decimal=comma; "
                                         "otherwise set excess_digits=round to have it rounded");
}

static bool fit_scale(const Conversion *conversion, Number *number, int scale)
{
    if (number_scale(number) <= scale || drop_noise(conversion, number, scale))
        return true;
    if (conversion->converter->options.excess_digits != EXCESS_DIGITS_ROUND)
        return refuse_decimals(conversion, scale);
    number_round(number, scale);
    return true;
}

static bool in_range(const Type *type, bool negative, uint64_t magnitude)
{
    if (negative && magnitude > 0)
        return type->min < 0 && magnitude <= -(uint64_t)type->min;
    return magnitude <= type->max && (type->min <= 0 || magnitude >= (uint64_t)type->min);
}

/* MariaDB's year also holds 0000. Spelt 00, it would mean 2000. */
static bool is_zero_year(const Conversion *conversion)
{
    Span text = conversion_text(conversion);

    return conversion->type->subkind == SUBKIND_YEAR &&
           (text_is(text, "0") || text_is(text, "0000"));
}

bool convert_integer(const Conversion *conversion)
{
    const Type *type = conversion->type;
    PlainNumber plain;
    Number number;
    uint64_t magnitude;

    if (is_plain(conversion, &plain) && plain.fraction.size == 0 &&
        plain.whole.size <= INT64_SAFE_DIGITS &&
        in_range(type, plain.negative, (uint64_t)digits_value(plain.whole)))
        return conversion_set(conversion, value_span(conversion->value));
    if (conversion->value.kind == VALUE_BOOLEAN)
        return conversion_set(conversion, span_of(*conversion->value.data == 't' ? "1" : "0"));

    if (is_zero_year(conversion))
        return conversion_set(conversion, span_of("0"));
    if (bits_read_integer(conversion, &magnitude) && in_range(type, false, magnitude))
        return conversion_set(conversion, arena_printf(conversion->arena, "%" PRIu64, magnitude));

    if (!bits_check_decimal(conversion))
        return false;
    if (!read_number(conversion, "an integer", &number) || !fit_scale(conversion, &number, 0))
        return false;
    if (!number_magnitude(&number, &magnitude) || !in_range(type, number.negative, magnitude))
        return conversion_refuse(conversion,
                                 "is out of range: the column holds %" PRId64 " to %" PRIu64,
                                 type->min, type->max);
    return conversion_set(conversion, number_format(&number, 0, conversion->arena));
}

/* The cell's spelling of NaN or an infinity; NULL for anything else. */
static const char *non_finite(const Conversion *conversion)
{
    Cursor cursor = cursor_over(conversion_text(conversion));
    char sign = cursor_take_any(&cursor, "+-");
    Span word = cursor_rest(&cursor);

    if (text_is(word, "inf") || text_is(word, "infinity"))
        return sign == '-' ? "-Infinity" : "Infinity";
    return text_is(word, "nan") ? "NaN" : NULL;
}

static bool set_non_finite(const Conversion *conversion, const char *word)
{
    const Type *type = conversion->type;

    if (!type->has_infinities)
        return conversion_refuse(conversion, "is not a finite number, as the column requires");
    return conversion_set(conversion, span_of(word));
}

static bool plain_decimal_fits(const Type *type, const PlainNumber *plain)
{
    int64_t whole = (int64_t)plain->whole.size;
    int64_t fraction = (int64_t)plain->fraction.size;

    if (type->exact_digits && whole + fraction > type->exact_digits)
        return false;
    return !type->precision || (fraction == type->scale && whole + fraction <= type->precision);
}

static bool survives_double(const Type *type, const Number *number)
{
    uint64_t magnitude;

    if (number_scale(number) <= 0 && number_magnitude(number, &magnitude) && magnitude <= INT64_MAX)
        return true;
    return number->count <= type->exact_digits && number->point > DBL_MIN_10_EXP &&
           number->point <= DBL_MAX_10_EXP;
}

static bool set_decimal(const Conversion *conversion, Number *number)
{
    const Type *type = conversion->type;
    int64_t scale = type->precision ? type->scale : number->written_scale;

    if (type->precision && !fit_scale(conversion, number, type->scale))
        return false;
    if (type->precision && number->count > 0 && number->point > type->precision - type->scale)
        return conversion_refuse(conversion,
                                 "is too large: the column holds %d digits before the point",
                                 MAX(type->precision - type->scale, 0));
    if (number->point - number->count > MAX_ZEROS ||
        scale > (int64_t)conversion->value.size + MAX_ZEROS)
        return conversion_refuse(conversion, "has an exponent beyond %d", MAX_ZEROS);

    if (type->exact_digits && !survives_double(type, number) &&
        !drop_noise(conversion, number, type->exact_digits - number->point)) {
        conversion_refuse(conversion,
                          "would be rounded: the database keeps %d digits in this column",
                          type->exact_digits);
        return fault_hint(conversion->fault, "use a text column, or one made by create_table");
    }
    /* Drop trailing zeros: with any decimals, the database stores a long integer as a double. */
    if (type->exact_digits && number->point + scale > type->exact_digits)
        scale = number_scale(number);
    return conversion_set(conversion, number_format(number, MAX(scale, 0), conversion->arena));
}

bool convert_decimal(const Conversion *conversion)
{
    PlainNumber plain;
    Number number;

    if (is_plain(conversion, &plain) && plain_decimal_fits(conversion->type, &plain))
        return conversion_set(conversion, value_span(conversion->value));

    const char *word = non_finite(conversion);
    if (word)
        return set_non_finite(conversion, word);
    return read_number(conversion, "a number", &number) && set_decimal(conversion, &number);
}

static Span format_float(const Number *number, Arena *arena)
{
    if (number->count == 0)
        return span_of(number->negative ? "-0" : "0");
    if (number->point > -FLOAT_SAFE_LENGTH && number->point < FLOAT_SAFE_LENGTH)
        return number_format(number, MAX(number_scale(number), 0), arena);

    return arena_printf(arena, "%s0.%.*se%" PRId64, number->negative ? "-" : "", (int)number->count,
                        number->digits, number->point);
}

bool convert_float(const Conversion *conversion)
{
    PlainNumber plain;
    Number number;

    if (conversion->value.size <= FLOAT_SAFE_LENGTH && is_plain(conversion, &plain))
        return conversion_set(conversion, value_span(conversion->value));

    const char *word = non_finite(conversion);
    if (word)
        return set_non_finite(conversion, word);
    if (!read_number(conversion, "a number", &number))
        return false;

    Span text = format_float(&number, conversion->arena);
    double nearest = g_ascii_strtod(text.data, NULL);
    if (conversion->type->precision == FLT_MANT_DIG)
        nearest = (float)nearest;
    if (isinf(nearest) || (nearest == 0 && number.count > 0))
        return conversion_refuse(conversion, "is too %s for the column's floating-point type",
                                 nearest == 0 ? "small" : "large");
    return conversion_set(conversion, text);
}
