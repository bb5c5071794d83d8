#include "src/value/convention.h"

#include <inttypes.h>

#include "src/value/conversion.h"

static const char DAY_FIRST[] = "dmy";
static const char MONTH_FIRST[] = "mdy";

static bool exists(const Example *example)
{
    return example->spelling[0] != '\0';
}

/* Returns whether the spelling is that of the first example. */
static bool add_example(Evidence *evidence, Span spelling, const Record *record)
{
    Example *example = exists(&evidence->first) ? &evidence->contrary : &evidence->first;
    bool agrees = span_equal(spelling, span_of(evidence->first.spelling));

    if (agrees || exists(example))
        return agrees;
    *example = (Example){ .line = record->line, .record = record_number_in_body(record) };
    memcpy(example->spelling, spelling.data, spelling.size);
    return example == &evidence->first;
}

static Span spell_order(DateOrder order)
{
    return span_of(order == ORDER_DMY ? DAY_FIRST : MONTH_FIRST);
}

static bool observe_number(Convention *convention, Span text, const Record *record, Arena *scratch)
{
    Amount amount = amount_split(text);
    Number number;
    NumberResult result = number_read(amount.number, MARK_UNKNOWN, scratch, &number);

    if (result == NUMBER_MALFORMED)
        return false;
    if (amount.currency.size > 0)
        add_example(&convention->currency, amount.currency, record);
    if (result == NUMBER_AMBIGUOUS)
        convention->has_open_comma |= text_count(amount.number, ",") > 0;
    else if (number.shown_mark)
        add_example(&convention->decimal_mark, (Span){ &number.shown_mark, 1 }, record);
    convention->groups_by_space |= number.groups_by_space;
    return true;
}

/* Only a date that starts with one or two digits, and no name, can show an order. */
static void observe_date(Convention *convention, Span text, const Record *record)
{
    Cursor cursor = cursor_over(text);
    Moment moment;

    if (cursor_take_digits(&cursor).size > 2)
        return;
    MomentResult result = moment_read(text, &(DateStyle){ 0 }, &moment);
    if ((result == MOMENT_OK || result == MOMENT_UNKNOWN_ZONE) && moment.shown_order)
        add_example(&convention->day_order, spell_order(moment.shown_order), record);
}

void convention_observe(Convention *convention, Value value, const Record *record, Arena *scratch)
{
    enum {
        LONGEST = 128 /* of any date, or number that groups its digits */
    };
    PlainNumber plain;

    if ((value.kind != VALUE_UNTYPED && value.kind != VALUE_STRING) || value.size == 0 ||
        value.size > LONGEST)
        return;
    if (number_is_plain(value_span(value), &plain) &&
        (plain.fraction.size == 0 || *convention->decimal_mark.first.spelling == '.'))
        return;

    Span text = text_trim(value_span(value));
    if (observe_number(convention, text, record, scratch))
        return;
    convention->has_text = true;
    observe_date(convention, text, record);
}

bool convention_has_decimal_commas(const Convention *convention)
{
    const Evidence *evidence = &convention->decimal_mark;
    return *evidence->first.spelling == ',' && !exists(&evidence->contrary) &&
           !convention->has_text;
}

static void look_for_example(const Convention *convention, const Evidence *evidence)
{
    while (!exists(&evidence->first) && convention->look_ahead->advance(convention->look_ahead))
        continue;
}

static void look_to_end(const Convention *convention)
{
    while (convention->look_ahead->advance(convention->look_ahead))
        continue;
}

static const char *describe_spelling(const char *spelling)
{
    static const char *const phrases[][2] = {
        { DAY_FIRST, "the day first" },
        { MONTH_FIRST, "the month first" },
        { ".", "a point for decimals" },
        { ",", "a comma for decimals" },
    };

    for (size_t i = 0; i < G_N_ELEMENTS(phrases); i++) {
        if (g_str_equal(spelling, phrases[i][0]))
            return phrases[i][1];
    }
    return spelling;
}

static Span describe_example(const Example *example, Arena *arena)
{
    return arena_printf(arena, "%s %" PRId64 " has %s", example->line ? "line" : "record",
                        example->line ? example->line : example->record,
                        describe_spelling(example->spelling));
}

static bool hint_at_one_convention(const Conversion *conversion, const Evidence *evidence)
{
    const Convention *convention = conversion->converter->convention;

    if (evidence == &convention->currency)
        return fault_hint(conversion->fault, "a number cannot keep its currency: give the currency "
                                             "a column of its own, or store the amounts as text");
    return fault_hint(conversion->fault,
                      "spell the whole column one way; or set %s, and the rows that are spelt the "
                      "other way are refused where that can be seen",
                      evidence == &convention->day_order ? "date_format" : "decimal");
}

/* For a value that shows its spelling. */
static bool check_agrees(const Conversion *conversion, Evidence *evidence, Span spelling)
{
    const Converter *converter = conversion->converter;

    if (converter->convention->look_ahead->has_skipped)
        look_for_example(converter->convention, evidence);
    if (add_example(evidence, spelling, converter->record))
        return true;
    conversion_refuse(conversion, "has %s, but %s",
                      describe_spelling(arena_copy(conversion->arena, spelling).data),
                      describe_example(&evidence->first, conversion->arena).data);
    return hint_at_one_convention(conversion, evidence);
}

/* For a value that relies on the others. */
static bool check_all_agree(const Conversion *conversion, const Evidence *evidence)
{
    look_to_end(conversion->converter->convention);
    if (!exists(&evidence->contrary))
        return true;
    conversion_refuse(conversion, "is in a column whose rows disagree: %s, and %s",
                      describe_example(&evidence->first, conversion->arena).data,
                      describe_example(&evidence->contrary, conversion->arena).data);
    return hint_at_one_convention(conversion, evidence);
}

bool convention_check_order(const Conversion *conversion, DateOrder shown)
{
    Convention *convention = conversion->converter->convention;
    return !shown || check_agrees(conversion, &convention->day_order, spell_order(shown));
}

bool convention_settle_order(const Conversion *conversion, DateOrder *order)
{
    const Evidence *evidence = &conversion->converter->convention->day_order;

    if (!check_all_agree(conversion, evidence))
        return false;
    if (exists(&evidence->first))
        *order = g_str_equal(evidence->first.spelling, DAY_FIRST) ? ORDER_DMY : ORDER_MDY;
    return true;
}

bool convention_check_currency(const Conversion *conversion, Span currency)
{
    Evidence *evidence = &conversion->converter->convention->currency;
    return check_all_agree(conversion, evidence) && check_agrees(conversion, evidence, currency);
}

static bool expects_points(const Conversion *conversion)
{
    return conversion_decimal_mark(conversion) == MARK_LIKELY_POINT;
}

bool convention_check_mark(const Conversion *conversion, char shown)
{
    Convention *convention = conversion->converter->convention;

    if (shown && !check_agrees(conversion, &convention->decimal_mark, (Span){ &shown, 1 }))
        return false;
    convention->takes_points |= shown == '.' && expects_points(conversion);
    return true;
}

/* The mark of a column in which no value shows one. */
static DecimalMark assume_mark(const Convention *convention, char written, bool is_usual)
{
    if (convention->groups_by_space)
        return (DecimalMark)written;
    bool is_doubtful = convention->has_open_comma || convention->look_ahead->saw_decimal_commas;
    return is_usual && !is_doubtful ? MARK_POINT : MARK_UNKNOWN;
}

bool convention_settle_mark(const Conversion *conversion, const Amount *amount, DecimalMark *mark)
{
    Convention *convention = conversion->converter->convention;
    const Evidence *evidence = &convention->decimal_mark;
    char written = text_count(amount->number, ".") > 0 ? '.' : ',';
    bool is_usual = written == '.' && expects_points(conversion) && amount->currency.size == 0;

    /* Most files have points, so for them one example is enough, and they are not read twice. */
    look_for_example(convention, evidence);
    bool is_confirmed = is_usual && *evidence->first.spelling == '.';
    if (!is_confirmed && !check_all_agree(conversion, evidence))
        return false;

    *mark = exists(&evidence->first) ? (DecimalMark)*evidence->first.spelling
                                     : assume_mark(convention, written, is_usual);
    convention->takes_points |= is_usual && *mark == MARK_POINT;
    convention->look_ahead->read_points_as_groups |= is_usual && *mark == MARK_COMMA;
    return true;
}
