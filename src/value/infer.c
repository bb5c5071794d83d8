#include "src/value/infer.h"

#include <inttypes.h>

#include "src/value/cursor.h"
#include "src/value/infer_number.h"

#define KIND(kind) (1U << (kind))

enum {
    /* It stands for every type of number, among which infer_number.c chooses. */
    NUMBER_KIND = KIND(TYPE_DECIMAL),
    STAMP_KINDS = KIND(TYPE_TIMESTAMP) | KIND(TYPE_INSTANT),
    MOMENT_KINDS = KIND(TYPE_DATE) | KIND(TYPE_TIME) | STAMP_KINDS,
    YEAR_DIGITS = 4,
};

/* In order of preference. */
static const Type candidates[] = {
    { TYPE_BOOLEAN },
    { TYPE_DATE },
    { TYPE_DECIMAL },
    { TYPE_TIMESTAMP, .scale = MAX_TIME_SCALE },
    { TYPE_INSTANT, .scale = MAX_TIME_SCALE },
    { TYPE_TIME, .scale = MAX_TIME_SCALE },
    { TYPE_UUID },
    { TYPE_JSON },
    { TYPE_TEXT },
    { TYPE_BINARY },
};

/* 2024.1.3 and 10.0.1904 read as dates, but are more likely versions. */
static bool is_version(Span text, const Moment *moment)
{
    enum {
        FIRST_LIKELY_YEAR = 1800,
        LAST_LIKELY_YEAR = 2199
    };
    Cursor cursor = cursor_over(text);
    bool starts_with_year = cursor_take_digits(&cursor).size == YEAR_DIGITS;

    if (moment->has_time || text_count(text, "." G_CSET_DIGITS) < text.size)
        return false;
    int64_t year = digits_value((Span){ text.data + text.size - YEAR_DIGITS, YEAR_DIGITS });
    return starts_with_year || year < FIRST_LIKELY_YEAR || year > LAST_LIKELY_YEAR;
}

/* 3:16 is as likely minutes and seconds, a score or a verse; 24:00 is a length of time. */
static bool is_time_of_day(Span text, const Moment *moment)
{
    return !moment->has_offset && text.size > strlen("3:16") && moment->seconds < SECONDS_PER_DAY;
}

static bool read_moment(const Conversion *trial, Span text, Moment *moment)
{
    const DateStyle *style = &trial->converter->date_style;

    if (text_count(text, G_CSET_DIGITS) == text.size && !style->compact)
        return false;
    /* An ambiguous date counts too: the write settles it, or names the option that does. */
    MomentResult result = moment_read(text, style, moment);
    if (result == MOMENT_AMBIGUOUS_ORDER)
        result = moment_read(text, &(DateStyle){ ORDER_DMY }, moment);
    return result == MOMENT_OK && (style->order != ORDER_UNKNOWN || !is_version(text, moment));
}

static guint moment_kinds(const Conversion *trial, TypeGuess *guess)
{
    const ValueOptions *options = &trial->converter->options;
    Span text = conversion_text(trial);
    Moment moment;

    /* No column keeps the zone's name that Java puts in brackets. */
    if (!read_moment(trial, text, &moment) || text.data[text.size - 1] == ']')
        return 0;
    if (moment.fraction.size > MAX_TIME_SCALE && options->excess_digits == EXCESS_DIGITS_FAIL)
        return 0;
    guess->has_nanoseconds |= moment.fraction.size > MAX_TIME_SCALE;

    if (!moment.has_date)
        return is_time_of_day(text, &moment) ? KIND(TYPE_TIME) : 0;
    if (moment.has_offset)
        return KIND(TYPE_INSTANT);
    /* Among instants it would be given a zone, which only the option can name. */
    guint stamps = options->time_zone ? STAMP_KINDS : KIND(TYPE_TIMESTAMP);
    return moment.has_time ? stamps : stamps | KIND(TYPE_DATE);
}

/* Only in the one spelling that a column gives back: in lower case, with its hyphens. */
static bool is_uuid(const Conversion *trial)
{
    const Type uuid = { TYPE_UUID };
    Span text = conversion_text(trial);

    return text.size == strlen("a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11") &&
           convert_value(trial->converter, &uuid, trial->value, trial->arena, trial->cell, NULL) &&
           span_equal(text, (Span){ trial->cell->data, trial->cell->size });
}

static guint text_kinds(const Conversion *trial, TypeGuess *guess)
{
    guint open = ~guess->ruled_out;
    Span text = conversion_text(trial);
    guint kinds = 0;

    /* In a format with booleans of its own, a string is never one. */
    if (trial->value.kind == VALUE_UNTYPED && (text_is(text, "true") || text_is(text, "false")))
        return KIND(TYPE_BOOLEAN);
    if ((open & NUMBER_KIND) && number_guess_add(&guess->numbers, trial))
        kinds |= NUMBER_KIND;
    if (open & MOMENT_KINDS)
        kinds |= moment_kinds(trial, guess);
    if ((open & KIND(TYPE_UUID)) && is_uuid(trial))
        kinds |= KIND(TYPE_UUID);
    return kinds;
}

static guint value_kinds(const Conversion *trial, TypeGuess *guess)
{
    switch (trial->value.kind) {
    case VALUE_BOOLEAN:
        return KIND(TYPE_BOOLEAN);
    case VALUE_NUMBER:
        return number_guess_add(&guess->numbers, trial) ? NUMBER_KIND : 0;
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

    if (value.kind == VALUE_NULL) {
        guess->has_nulls = true;
        return;
    }
    if (value.kind != VALUE_BYTES)
        kinds |= KIND(TYPE_TEXT) | value_kinds(&trial, guess);
    guess->has_values = true;
    guess->ruled_out |= ~kinds;
}

bool source_has_numeric_code(Span source)
{
    static const char cell_ends[] = ",;\t|\"<>\r\n";
    const char *start = source.data;

    for (size_t i = 0; i <= source.size && source.size > 0; i++) {
        if (i < source.size && !strchr(cell_ends, source.data[i]))
            continue;
        if (is_numeric_code(text_trim((Span){ start, (size_t)(source.data + i - start) })))
            return true;
        start = source.data + i + 1;
    }
    return false;
}

static const Type *first_candidate(const TypeGuess *guess)
{
    guint ruled_out = guess->has_values ? guess->ruled_out : ~KIND(TYPE_TEXT);
    const Type *candidate = candidates;

    while (ruled_out & KIND(candidate->kind))
        candidate++;
    return candidate;
}

static bool may_get_codes(const TypeGuess *guess)
{
    return guess->doubted_by > 0 && number_guess_is_integer(&guess->numbers);
}

Type type_guess_result(const TypeGuess *guess, const Dialect *dialect)
{
    const Type *candidate = first_candidate(guess);

    if (candidate->kind != TYPE_DECIMAL)
        return *candidate;
    if (may_get_codes(guess))
        return (Type){ TYPE_TEXT };
    return number_guess_result(&guess->numbers, dialect);
}

static char *explain_text(const TypeGuess *guess)
{
    const char *doubt = number_guess_doubt(&guess->numbers);

    if (doubt)
        return g_strdup_printf("is text, since %s", doubt);
    if (!may_get_codes(guess))
        return NULL;
    return g_strdup_printf("is text, since record %" PRId64 " cannot be read, and has digits after "
                           "a zero or a plus sign that may be meant for it",
                           guess->doubted_by);
}

char *type_guess_remark(const TypeGuess *guess, const Type *result)
{
    if (result->kind == TYPE_TEXT)
        return first_candidate(guess)->kind == TYPE_DECIMAL ? explain_text(guess) : NULL;
    if (guess->has_nanoseconds && (KIND(result->kind) & MOMENT_KINDS))
        return g_strdup("keeps microseconds, and some of its values are finer");
    return NULL;
}
