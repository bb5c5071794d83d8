/*
 * PostgreSQL's intervals. They are checked here because the server reads a bare number as seconds,
 * reads signs by IntervalStyle, and silently drops parts finer than the column's last field.
 */
#include <inttypes.h>

#include "src/value/conversion.h"
#include "src/value/cursor.h"
#include "src/value/time/duration.h"

enum {
    MAX_DIGITS = 30 /* of a number on either side of its point */
};

/* Such as "hour" for `interval day to hour`. */
static const char *last_field(const Type *type)
{
    const char *space = strrchr(type->format, ' ');

    return space ? space + 1 : *type->format ? type->format : "second";
}

/* What a bare number counts, or NULL if nothing says. */
static const char *unit_of_numbers(const Conversion *conversion)
{
    static const char *const units[] = {
        [EPOCH_AUTO] = NULL, [EPOCH_MS] = "ms",     [EPOCH_S] = "s",        [EPOCH_US] = "us",
        [EPOCH_NS] = "ns",   [EPOCH_DAYS] = "days", [EPOCH_EXCEL] = "days",
    };
    const char *fields = conversion->type->format;

    if (conversion->converter->sender.interval_unit)
        return conversion->converter->sender.interval_unit;
    return *fields && !strchr(fields, ' ') ? fields : units[epoch_unit(conversion)];
}

static bool append_unit(const Conversion *conversion, const Number *count, Span *text)
{
    const char *unit = count->count ? unit_of_numbers(conversion) : "s";

    if (!unit) {
        conversion_refuse(conversion, "is a number whose unit of time is not known");
        return fault_hint(conversion->fault, "write the unit, as in \"90 s\", or set epoch_unit=s "
                                             "if the number counts seconds");
    }
    if (count->point > MAX_DIGITS || count->point < -MAX_DIGITS)
        return conversion_refuse(conversion, "is out of range for an interval");
    Span digits = number_format(count, MAX(number_scale(count), 0), conversion->arena);
    *text = arena_printf(conversion->arena, "%.*s %s", (int)digits.size, digits.data, unit);
    return true;
}

static bool read_interval(const Conversion *conversion, Duration *duration)
{
    Span text = conversion_text(conversion);
    Number count;

    if (number_read(text, conversion_decimal_mark(conversion), conversion->arena, &count) ==
            NUMBER_OK &&
        !append_unit(conversion, &count, &text))
        return false;

    switch (
        duration_read(text, g_str_equal(conversion->type->format, "minute to second"), duration)) {
    case DURATION_OK:
        return true;
    case DURATION_TOO_LONG:
        return conversion_refuse(conversion, "is out of range for an interval");
    case DURATION_AMBIGUOUS_SIGN:
        conversion_refuse(conversion, "is ambiguous: its minus may or may not cover every field");
        return fault_hint(conversion->fault,
                          "give each field a sign, as in -1 -02:03:04; a PostgreSQL source does so "
                          "unless its IntervalStyle is sql_standard");
    default:
        conversion_refuse(conversion, "is not an interval");
        return fault_hint(conversion->fault, "write it as 1 day 02:03:04 or P1DT2H3M4S");
    }
}

static bool fit_seconds(const Conversion *conversion, Duration *duration)
{
    int64_t step = 1;

    for (int scale = conversion->type->scale; scale < MAX_TIME_SCALE; scale++)
        step *= 10;
    int64_t excess_nanos = duration->micros % step * 1000 + duration->nanos;
    if (excess_nanos == 0)
        return true;
    ExcessDecimals excess = conversion_excess_decimals(conversion, conversion->type->scale);
    if (excess == DECIMALS_REFUSED)
        return conversion_refuse_decimals(conversion, conversion->type->scale);

    int64_t carry = excess == DECIMALS_ROUNDED ? excess_nanos * 2 / (step * 1000) * step : 0;
    duration->micros -= duration->micros % step;
    if (__builtin_add_overflow(duration->micros, carry, &duration->micros))
        return conversion_refuse(conversion, "is out of range for an interval");
    return true;
}

static bool ends_at(const Duration *duration, const char *field)
{
    bool is_whole_months = duration->days == 0 && duration->micros == 0;

    if (g_str_equal(field, "year"))
        return is_whole_months && duration->months % 12 == 0;
    if (g_str_equal(field, "month"))
        return is_whole_months;
    if (g_str_equal(field, "day"))
        return duration->micros == 0;
    if (g_str_equal(field, "hour"))
        return duration->micros % G_TIME_SPAN_HOUR == 0;
    return !g_str_equal(field, "minute") || duration->micros % G_TIME_SPAN_MINUTE == 0;
}

/* With a sign on every field, which each IntervalStyle reads alike. */
static bool set_duration(const Conversion *conversion, const Duration *duration)
{
    uint64_t micros =
        duration->micros < 0 ? -(uint64_t)duration->micros : (uint64_t)duration->micros;
    uint64_t seconds = micros / G_USEC_PER_SEC;
    Span text = arena_printf(
        conversion->arena, "%+" PRId64 " mons %+" PRId64 " days %c%" PRIu64 ":%02d:%02d.%06d",
        duration->months, duration->days, duration->micros < 0 ? '-' : '+', seconds / 3600,
        (int)(seconds / 60 % 60), (int)(seconds % 60), (int)(micros % G_USEC_PER_SEC));

    return conversion_set(conversion, text);
}

static bool convert_spelt_interval(const Conversion *conversion)
{
    Span text = conversion_text(conversion);
    const char *field = last_field(conversion->type);
    Duration duration = { 0 };

    if (text_is(text, "infinity") || text_is(text, "-infinity"))
        return conversion_set(conversion, text);
    if (!read_interval(conversion, &duration) || !fit_seconds(conversion, &duration))
        return false;
    if (!ends_at(&duration, field))
        return conversion_refuse(conversion, "has a part finer than the %s that the column keeps",
                                 field);
    return set_duration(conversion, &duration);
}

bool convert_interval(const Conversion *conversion)
{
    Conversion spelt = *conversion;

    spelt.value = time_parts_spell(conversion);
    return convert_spelt_interval(&spelt);
}
