#include "src/value/infer.h"

#include <float.h>

#include "src/value/conversion.h"
#include "src/value/cursor.h"

#define KIND(kind) (1U << (kind))

/* A decimal without limits holds at least this much on every engine that has one. */
enum {
    MAX_WHOLE_DIGITS = 35,
    MAX_DECIMALS = 30,
};

/* In order of preference. */
static const Type candidates[] = {
    { TYPE_BOOLEAN },
    { TYPE_DATE },
    { TYPE_INTEGER, .min = INT64_MIN, .max = INT64_MAX },
    { TYPE_DECIMAL },
    { TYPE_FLOAT, .precision = DBL_MANT_DIG },
    { TYPE_TIMESTAMP, .scale = MAX_TIME_SCALE },
    { TYPE_INSTANT, .scale = MAX_TIME_SCALE },
    { TYPE_TIME, .scale = MAX_TIME_SCALE },
    { TYPE_UUID },
    { TYPE_JSON },
    { TYPE_TEXT },
    { TYPE_BINARY },
};

/* Those of `kinds` whose type takes the value. */
static guint accepting_kinds(const Conversion *trial, guint kinds)
{
    for (size_t i = 0; i < G_N_ELEMENTS(candidates); i++) {
        guint kind = KIND(candidates[i].kind);
        if ((kinds & kind) && !convert_value(trial->converter, &candidates[i], trial->value,
                                             trial->arena, trial->cell, NULL))
            kinds &= ~kind;
    }
    return kinds;
}

/* 007, +4930123, 12E45, 555 123 456 and 192.168.100.200 parse as numbers, but are identifiers. */
static bool is_identifier(Span text, DecimalMark mark)
{
    Cursor cursor = cursor_over(text);
    bool has_plus = cursor_take_any(&cursor, "+-") == '+';
    Span first = cursor_take_digits(&cursor);
    size_t marks = text_count(text, ".,");

    if ((first.size > 1 && first.data[0] == '0') || (has_plus && marks == 0))
        return true;
    if (cursor_take_any(&cursor, "eE"))
        return !cursor_take_any(&cursor, "+-");
    return mark == MARK_LIKELY_POINT &&
           (text_count(text, ".") > 1 || (marks == 0 && cursor_take_space(&cursor)));
}

static guint number_kinds(const Conversion *trial, TypeGuess *guess)
{
    Span text = conversion_text(trial);
    bool is_typed = trial->value.kind == VALUE_NUMBER;
    DecimalMark mark = conversion_decimal_mark(trial);
    Number number;
    uint64_t magnitude;

    /* An ambiguous number counts too: the write will then name the option that resolves it. */
    if (number_read(text, mark, trial->arena, &number) == NUMBER_MALFORMED ||
        (!is_typed && is_identifier(text, mark)))
        return 0;
    guess->digits = MAX(guess->digits, number.count);
    guess->whole = MAX(guess->whole, number.point);
    guess->scale = MAX(guess->scale, number_scale(&number));
    guess->has_exponent |= text_count(text, "eE") > 0;

    bool is_integer = number.written_scale == 0 && number_magnitude(&number, &magnitude) &&
                      magnitude <= (uint64_t)INT64_MAX + number.negative;
    return KIND(TYPE_DECIMAL) | (is_integer ? KIND(TYPE_INTEGER) : 0) |
           (guess->has_exponent ? accepting_kinds(trial, KIND(TYPE_FLOAT)) : KIND(TYPE_FLOAT));
}

static guint moment_kinds(const Conversion *trial)
{
    const guint stamps = KIND(TYPE_TIMESTAMP) | KIND(TYPE_INSTANT);
    const DateStyle *style = &trial->converter->date_style;
    Span text = conversion_text(trial);
    Moment moment;

    if (text_count(text, G_CSET_DIGITS) == text.size && !style->compact)
        return 0;
    MomentResult result = moment_read(text, style, &moment);
    if (result == MOMENT_AMBIGUOUS_ORDER)
        result = moment_read(text, &(DateStyle){ ORDER_DMY }, &moment);
    if (result != MOMENT_OK || (moment.fraction.size > MAX_TIME_SCALE &&
                                trial->converter->options.excess_digits == EXCESS_DIGITS_FAIL))
        return 0;

    if (!moment.has_date)
        return moment.has_offset ? 0 : KIND(TYPE_TIME);
    if (moment.has_offset)
        return KIND(TYPE_INSTANT);
    return moment.has_time ? stamps : stamps | KIND(TYPE_DATE);
}

static guint text_kinds(const Conversion *trial, TypeGuess *guess)
{
    const guint moments = KIND(TYPE_DATE) | KIND(TYPE_INSTANT) | KIND(TYPE_TIME);
    guint open = ~guess->ruled_out;
    Span text = conversion_text(trial);
    guint kinds = 0;

    /* In a format with numbers and booleans of its own, a string is never one of those. */
    if (trial->value.kind == VALUE_UNTYPED) {
        if (text_is(text, "true") || text_is(text, "false"))
            return KIND(TYPE_BOOLEAN);
        if (open & KIND(TYPE_DECIMAL))
            kinds |= number_kinds(trial, guess);
    }
    if (open & moments)
        kinds |= moment_kinds(trial);
    /* 32 digits without hyphens are more likely a hash than a UUID. */
    if (text.size == strlen("a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"))
        kinds |= accepting_kinds(trial, open & KIND(TYPE_UUID));
    return kinds;
}

static guint value_kinds(const Conversion *trial, TypeGuess *guess)
{
    switch (trial->value.kind) {
    case VALUE_BOOLEAN:
        return KIND(TYPE_BOOLEAN);
    case VALUE_NUMBER:
        return number_kinds(trial, guess);
    case VALUE_OBJECT:
    case VALUE_ARRAY:
        return KIND(TYPE_JSON);
    default:
        return text_kinds(trial, guess);
    }
}

void type_guess_add(TypeGuess *guess, Converter *converter, Value value, Arena *scratch)
{
    const Conversion trial = { converter, NULL, value, scratch, &(Cell){ 0 } };
    guint kinds = KIND(TYPE_BINARY);

    if (value.kind == VALUE_NULL)
        return;
    if (value.kind != VALUE_BYTES)
        kinds |= KIND(TYPE_TEXT) | value_kinds(&trial, guess);
    guess->has_values = true;
    guess->ruled_out |= ~kinds;
}

Type type_guess_result(const TypeGuess *guess)
{
    guint ruled_out = guess->has_values ? guess->ruled_out : ~KIND(TYPE_TEXT);
    const Type *candidate = candidates;

    if (guess->whole > MAX_WHOLE_DIGITS || guess->scale > MAX_DECIMALS)
        ruled_out |= KIND(TYPE_DECIMAL);
    if (!guess->has_exponent || guess->digits > DBL_DECIMAL_DIG)
        ruled_out |= KIND(TYPE_FLOAT);
    while (ruled_out & KIND(candidate->kind))
        candidate++;

    Type type = *candidate;
    if (type.kind == TYPE_DECIMAL && guess->digits <= DBL_DIG)
        type.exact_digits = DBL_DIG;
    return type;
}
