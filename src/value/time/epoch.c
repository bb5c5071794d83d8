/* Numbers that count time: since 1970, since midnight, or as spreadsheets do. */
#include "src/value/conversion.h"
#include "src/value/cursor.h"

enum {
    MAX_DIGITS_OF_SECONDS = 12, /* enough to pass the year 9999 */
    EXCEL_1970 = 25569,
    EXCEL_LEAP_DAY = 60, /* 29 February 1900, which only spreadsheets have */
};

EpochUnit epoch_unit(const Conversion *conversion)
{
    const Converter *converter = conversion->converter;

    if (conversion->type->kind == TYPE_DATE && converter->sender.date_unit != EPOCH_AUTO)
        return converter->sender.date_unit;
    return converter->options.epoch_unit;
}

static const char *likely_unit(const Number *count)
{
    uint64_t whole;

    if (count->point <= 5 && number_magnitude(count, &whole))
        return whole < EXCEL_1970 || count->negative ? "days" : "excel";
    if (count->point <= MAX_DIGITS_OF_LIKELY_SECONDS)
        return "s";
    return count->point <= 15 ? "ms" : count->point <= 17 ? "us" : "ns";
}

/* The date_format in which the digits are a date and a time, or NULL. */
static const char *compact_format(Span digits)
{
    DateStyle style = { ORDER_YMD, .compact = true };
    Moment moment;
    bool has_seconds = digits.size == strlen("20261231235959");

    if (!has_seconds && digits.size != strlen("202612312359"))
        return NULL;
    if (moment_read(digits, &style, &moment) == MOMENT_OK)
        return has_seconds ? "yyyyMMddHHmmss" : "yyyyMMddHHmm";
    style.short_years = true;
    bool fits = !has_seconds && moment_read(digits, &style, &moment) == MOMENT_OK;
    return fits ? "yyMMddHHmmss" : NULL;
}

bool epoch_hint_at_unit(const Conversion *conversion, const Number *count)
{
    if (conversion->type->kind != TYPE_TIME)
        return fault_hint(conversion->fault,
                          "epoch_unit=%s is the likely one; the units are s, ms, us, ns, days "
                          "and excel",
                          likely_unit(count));
    return fault_hint(conversion->fault,
                      "write the time as 17:45, or set epoch_unit=%s if the number "
                      "counts from midnight",
                      count->point <= 0   ? "excel"
                      : count->point <= 5 ? "s"
                                          : "ms");
}

/* Without epoch_unit, a number counts milliseconds only if no other reading is likely. */
static bool check_only_milliseconds_fit(const Conversion *conversion, const Number *count)
{
    if (count->count == 0)
        return true;
    if (conversion->type->kind == TYPE_TIME) {
        conversion_refuse(conversion, "is a number, which does not say what time of day it means");
        return epoch_hint_at_unit(conversion, count);
    }
    const char *format = compact_format(conversion_text(conversion));
    if (format) {
        conversion_refuse(conversion, "is ambiguous: it may spell a date, or count milliseconds");
        return fault_hint(conversion->fault, "set date_format=%s or epoch_unit=ms", format);
    }
    if (g_str_equal(likely_unit(count), "ms"))
        return true;
    conversion_refuse(conversion, "is a number whose unit of time is not known");
    return epoch_hint_at_unit(conversion, count);
}

bool epoch_choose_unit(const Conversion *conversion, const Number *count, EpochUnit *unit)
{
    const SenderRules *sender = &conversion->converter->sender;

    *unit = epoch_unit(conversion);
    if (sender->choose_epoch_unit && !sender->choose_epoch_unit(conversion, count, unit))
        return false;
    return *unit != EPOCH_AUTO || check_only_milliseconds_fit(conversion, count);
}

/* 1 - 0.fraction. A negative count is stored as the second before it, plus a positive fraction. */
static Span complement(Span fraction, Arena *arena)
{
    char *digits = arena_alloc(arena, fraction.size);

    for (size_t i = 0; i < fraction.size; i++)
        digits[i] = (char)('0' + '9' - fraction.data[i] + (i == fraction.size - 1));
    return (Span){ digits, fraction.size };
}

/* Spreadsheets keep milliseconds, so finer digits are floating-point error and are rounded. */
static void add_part_of_day(Span fraction, Arena *arena, Moment *moment)
{
    char digits[] = "000000000000";
    memcpy(digits, fraction.data, MIN(fraction.size, strlen(digits)));
    int64_t trillionths = digits_value(span_of(digits));
    int64_t milliseconds = (trillionths * SECONDS_PER_DAY + 500000000) / 1000000000;

    g_snprintf(digits, sizeof digits, "%03d", (int)(milliseconds % 1000));
    moment->seconds += milliseconds / 1000;
    moment->fraction = arena_copy(arena, span_of(digits));
    while (moment->fraction.size > 0 && digits[moment->fraction.size - 1] == '0')
        moment->fraction.size--;
}

static bool read_excel(const Conversion *conversion, const PlainNumber *serial, Moment *moment)
{
    int64_t day = digits_value(serial->whole);

    if (serial->negative || (moment->has_date && (day == 0 || day == EXCEL_LEAP_DAY)))
        return conversion_refuse(conversion, "is not a day in a spreadsheet's calendar");
    if (moment->has_date)
        day += (day < EXCEL_LEAP_DAY) - EXCEL_1970;
    moment->seconds = day * SECONDS_PER_DAY;
    add_part_of_day(serial->fraction, conversion->arena, moment);
    return true;
}

static bool read_count(const Conversion *conversion, Number *count, EpochUnit unit, Moment *moment)
{
    static const int shifts[EPOCH_EXCEL + 1] = {
        [EPOCH_AUTO] = 3, [EPOCH_MS] = 3, [EPOCH_US] = 6, [EPOCH_NS] = 9
    };
    PlainNumber plain;

    count->point -= count->count ? shifts[unit] : 0;
    if (count->point > MAX_DIGITS_OF_SECONDS || count->point < -MAX_DIGITS_OF_SECONDS)
        return conversion_refuse_time(conversion);
    number_is_plain(number_format(count, MAX(number_scale(count), 0), conversion->arena), &plain);
    if (unit == EPOCH_EXCEL)
        return read_excel(conversion, &plain, moment);
    if (unit == EPOCH_DAYS && plain.fraction.size)
        return conversion_refuse(conversion, "is not a whole number of days");

    moment->seconds = digits_value(plain.whole) * (unit == EPOCH_DAYS ? SECONDS_PER_DAY : 1);
    moment->fraction = plain.fraction;
    if (plain.negative) {
        moment->seconds = -moment->seconds - (plain.fraction.size > 0);
        moment->fraction = complement(plain.fraction, conversion->arena);
    }
    return true;
}

bool epoch_to_moment(const Conversion *conversion, Number *count, EpochUnit unit, Moment *moment)
{
    const Converter *converter = conversion->converter;
    TypeKind kind = conversion->type->kind;
    bool is_local = unit == EPOCH_DAYS || unit == EPOCH_EXCEL ||
                    (converter->sender.counts_local_time && kind == TYPE_TIMESTAMP);

    *moment =
        (Moment){ .has_date = kind != TYPE_TIME, .has_offset = kind != TYPE_TIME && !is_local };
    if (!read_count(conversion, count, unit, moment))
        return false;
    /* A date is sent as its midnight, either in UTC or in the sender's zone. */
    if (kind == TYPE_DATE && !is_local && moment->seconds % SECONDS_PER_DAY)
        moment->seconds = zone_to_local(&converter->input_zone, moment->seconds);
    return true;
}
