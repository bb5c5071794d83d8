#include "src/value/infer.h"

#include <inttypes.h>

#include "src/record/json/extended.h"
#include "src/record/null_marks.h"
#include "src/value/cursor.h"
#include "src/value/infer_number.h"

#define KIND(kind) (1U << (kind))

enum {
    /* It stands for every type of number, among which infer_number.c chooses. */
    NUMBER_KIND = KIND(TYPE_DECIMAL),
    STAMP_KINDS = KIND(TYPE_TIMESTAMP) | KIND(TYPE_INSTANT),
    MOMENT_KINDS = KIND(TYPE_DATE) | KIND(TYPE_TIME) | STAMP_KINDS,
    /* Those in which a mark such as NA can only mean NULL. */
    MARKED_KINDS = KIND(TYPE_BOOLEAN) | KIND(TYPE_INTEGER) | KIND(TYPE_DECIMAL) | KIND(TYPE_FLOAT) |
                   MOMENT_KINDS,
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

/* The first and last years are what programs write for "never" and "for ever". */
static bool has_likely_year(const Moment *moment)
{
    Date date;
    return date_from_days(moment->seconds / SECONDS_PER_DAY, &date) &&
           ((date.year >= 1800 && date.year < 2200) || date.year == 1 || date.year == 9999);
}

/* 2024.1.3, 10.1.1024 and 1234-5-6 read as dates, but are more likely versions or part numbers. */
static bool is_code(Span text, const Moment *moment)
{
    Cursor cursor = cursor_over(text);
    bool starts_with_year = cursor_take_digits(&cursor).size == YEAR_DIGITS;
    char separator = cursor_peek(&cursor);

    if (moment->has_time || !moment->has_date)
        return false;
    if (starts_with_year && separator == '.')
        return true;
    bool is_iso = starts_with_year && separator == '-' && text.size == strlen("2026-12-31");
    return !is_iso && !has_likely_year(moment);
}

/* 3:16 is as likely minutes and seconds, a score or a verse; 24:00 is a length of time. */
static bool is_time_of_day(Span text, const Moment *moment)
{
    return !moment->has_offset && text.size > strlen("3:16") && moment->seconds < SECONDS_PER_DAY;
}

static bool read_moment(const Conversion *trial, Span text, Moment *moment)
{
    const DateStyle *style = &trial->converter->date_style;
    Cursor cursor = cursor_over(text);

    if (cursor_take_digits(&cursor).size == text.size && !style->compact)
        return false;
    /* An ambiguous date counts too: the write settles it, or names the option that does. */
    MomentResult result = moment_read(text, style, moment);
    if (result == MOMENT_AMBIGUOUS_ORDER)
        result = moment_read(text, &(DateStyle){ ORDER_DMY }, moment);
    return result == MOMENT_OK && (style->order != ORDER_UNKNOWN || !is_code(text, moment));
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

/* In a format with booleans of its own, a string is never one. */
static bool is_boolean(const Conversion *trial)
{
    Span text = conversion_text(trial);
    return trial->value.kind == VALUE_UNTYPED && (text_is(text, "true") || text_is(text, "false"));
}

static guint text_kinds(const Conversion *trial, TypeGuess *guess)
{
    guint open = ~guess->ruled_out;
    guint kinds = 0;

    if ((open & KIND(TYPE_BOOLEAN)) && is_boolean(trial))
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

/* Returns false for a second mark, which may mean something else than the first. */
static bool take_null_mark(TypeGuess *guess, Value value)
{
    Span text = value_span(value);

    if (value.kind != VALUE_UNTYPED || text.size >= sizeof guess->null_mark || is_digit(*text.data))
        return false;
    if (*guess->null_mark)
        return span_equal(text, span_of(guess->null_mark));
    if (!is_common_null_mark(text) || is_non_finite(text))
        return false;
    memcpy(guess->null_mark, text.data, text.size);
    return true;
}

void type_guess_add(TypeGuess *guess, Converter *converter, Value value, Arena *scratch)
{
    if (value.kind == VALUE_OBJECT)
        value = extended_json_unwrap(value, scratch);
    const Conversion trial = { converter, NULL, value, scratch, &(Cell){ 0 } };
    guint kinds = KIND(TYPE_BINARY);

    /* Only text and bytes can be empty, and other columns take an empty cell for NULL. */
    if (value.kind == VALUE_NULL || (value.kind == VALUE_UNTYPED && value.size == 0)) {
        guess->has_nulls = true;
        return;
    }
    if ((~guess->ruled_out & MARKED_KINDS) && take_null_mark(guess, value))
        return;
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

/* A dash may be a zero, and NA beside empty cells may not mean what they do. */
static bool may_lose_null_mark(const TypeGuess *guess)
{
    return *guess->null_mark &&
           (guess->has_nulls || !is_certain_null_mark(span_of(guess->null_mark)));
}

/* The type for all values but the null mark. */
static Type type_of_values(const TypeGuess *guess, const Dialect *dialect)
{
    const Type *candidate = first_candidate(guess);

    if (candidate->kind != TYPE_DECIMAL)
        return *candidate;
    if (may_get_codes(guess))
        return (Type){ TYPE_TEXT };
    return number_guess_result(&guess->numbers, dialect);
}

Type type_guess_result(const TypeGuess *guess, const Dialect *dialect)
{
    Type type = type_of_values(guess, dialect);

    if (!*guess->null_mark || type.kind == TYPE_BINARY)
        return type;
    return (KIND(type.kind) & MARKED_KINDS) && !may_lose_null_mark(guess) ? type
                                                                          : (Type){ TYPE_TEXT };
}

static char *explain_text(const TypeGuess *guess)
{
    TypeKind suggested = first_candidate(guess)->kind;
    const char *doubt = suggested == TYPE_DECIMAL ? number_guess_doubt(&guess->numbers) : NULL;

    if (doubt)
        return g_strdup_printf("is text, since %s", doubt);
    if (suggested == TYPE_DECIMAL && may_get_codes(guess))
        return g_strdup_printf("is text, since record %" PRId64 " cannot be read, and has digits "
                               "after a zero or a plus sign that may be meant for it",
                               guess->doubted_by);
    if ((KIND(suggested) & MARKED_KINDS) && may_lose_null_mark(guess))
        return g_strdup_printf("is text, since it holds %s, which the option null can make NULL",
                               QUOTED(guess->null_mark));
    return NULL;
}

char *type_guess_remark(const TypeGuess *guess, const Type *result)
{
    if (result->kind == TYPE_TEXT)
        return explain_text(guess);
    if (guess->has_nanoseconds && (KIND(result->kind) & MOMENT_KINDS))
        return g_strdup("keeps microseconds, and some of its values are finer");
    if (*guess->null_mark && result->kind != TYPE_BINARY)
        return g_strdup_printf("has NULL for %s", QUOTED(guess->null_mark));
    return NULL;
}

bool inferred_type_reads_as_null(const Type *type, Value value)
{
    return value.kind == VALUE_UNTYPED && value.size > 0 && !is_digit(*value.data) &&
           (KIND(type->kind) & MARKED_KINDS) && is_certain_null_mark(value_span(value));
}

bool inferred_type_check_code(const Type *type, Value value, Fault **fault)
{
    bool is_text = value.kind == VALUE_UNTYPED || value.kind == VALUE_STRING;

    if (!type_kind_is_number(type->kind) || !is_text || type->subkind == SUBKIND_BITS ||
        !is_numeric_code(text_trim(value_span(value))))
        return true;
    fault_set(fault, FAULT_BAD_VALUE,
              "%s would lose its leading zeros or plus sign in a column of numbers",
              excerpt(value_span(value)).text);
    return fault_hint(fault, "if it is a code, change the column to text; if it is a number, set "
                             "create_table=false, as the table exists");
}
