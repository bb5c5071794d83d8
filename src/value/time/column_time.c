/* Moves a moment to its column's zone and precision, and spells it as a cell. */
#include "src/value/time/reading.h"

enum {
    NANO_DIGITS = 9,
    NANOS_PER_MILLI = 1000000,
    NANOS_PER_SECOND = 1000000000,
};

/* A time at the column's precision. */
typedef struct {
    int64_t seconds;
    int nanos;
} ColumnTime;

static int64_t floor_days(int64_t seconds)
{
    return seconds / SECONDS_PER_DAY - (seconds % SECONDS_PER_DAY < 0);
}

/* Cuts, rounds or refuses the decimals that the column cannot keep. */
static bool fit_fraction(const Conversion *conversion, Span fraction, ColumnTime *tick)
{
    const Type *type = conversion->type;
    size_t scale = type->grain == GRAIN_DECIMAL ? CLAMP(type->scale, 0, NANO_DIGITS) : NANO_DIGITS;
    int nanos = (int)digits_value((Span){ fraction.data, MIN(fraction.size, scale) });

    if (fraction.size > scale) {
        int kept = MIN(type->scale, (int)scale);
        ExcessDecimals excess = conversion_excess_decimals(conversion, kept);
        if (excess == DECIMALS_REFUSED)
            return conversion_refuse_decimals(conversion, kept);
        nanos += excess == DECIMALS_ROUNDED && fraction.data[scale] >= '5';
    }
    for (size_t digits = MIN(fraction.size, scale); digits < NANO_DIGITS; digits++)
        nanos *= 10;
    tick->seconds += nanos / NANOS_PER_SECOND;
    tick->nanos = nanos % NANOS_PER_SECOND;
    return true;
}

static ColumnTime round_to_300th(ColumnTime tick)
{
    int64_t parts = ((int64_t)tick.nanos * 300 + NANOS_PER_SECOND / 2) / NANOS_PER_SECOND;
    int millis = (int)((parts % 300 * 1000 + 150) / 300);

    return (ColumnTime){ tick.seconds + parts / 300, millis * NANOS_PER_MILLI };
}

static ColumnTime round_to_minute(ColumnTime tick)
{
    int64_t midnight = floor_days(tick.seconds) * SECONDS_PER_DAY;

    return (ColumnTime){ midnight + (tick.seconds - midnight + 30) / 60 * 60 };
}

/* Rounds or refuses a time for a column that keeps 300ths of a second, or whole minutes. */
static bool fit_grain(const Conversion *conversion, ColumnTime *tick)
{
    TimeGrain grain = conversion->type->grain;

    if (grain == GRAIN_DECIMAL)
        return true;

    ColumnTime nearest = grain == GRAIN_300TH ? round_to_300th(*tick) : round_to_minute(*tick);
    bool is_exact = nearest.seconds == tick->seconds && nearest.nanos == tick->nanos;
    *tick = nearest;
    if (is_exact || conversion->converter->options.excess_digits == EXCESS_DIGITS_ROUND)
        return true;
    conversion_refuse(conversion, "is finer than the column, which keeps %s",
                      grain == GRAIN_300TH ? "only milliseconds that end in 0, 3 or 7"
                                           : "whole minutes");
    return fault_hint(conversion->fault, "set excess_digits=round to have it rounded");
}

static char *put_digits(char *at, int value, int count, char separator)
{
    for (int i = count - 1; i >= 0; i--, value /= 10)
        at[i] = (char)('0' + value % 10);
    at[count] = separator;
    return at + count + 1;
}

static bool set_time(const Conversion *conversion, ColumnTime tick)
{
    TypeKind kind = conversion->type->kind;
    char *text = arena_alloc(conversion->arena, sizeof "2026-12-31 23:59:59.999999999");
    char *end = text;
    int64_t days = kind == TYPE_TIME ? 0 : floor_days(tick.seconds);
    int64_t time = tick.seconds - days * SECONDS_PER_DAY;
    Date date;

    if (kind == TYPE_TIME ? time < 0 || time + (tick.nanos > 0) > SECONDS_PER_DAY
                          : !date_from_days(days, &date))
        return conversion_refuse_time(conversion);
    if (kind != TYPE_TIME) {
        end = put_digits(end, date.year, 4, '-');
        end = put_digits(end, date.month, 2, '-');
        end = put_digits(end, date.day, 2, ' ');
    }
    if (kind != TYPE_DATE) {
        end = put_digits(end, (int)time / 3600, 2, ':');
        end = put_digits(end, (int)time / 60 % 60, 2, ':');
        end = put_digits(end, (int)time % 60, 2, '.');
    }
    if (tick.nanos) {
        end = put_digits(end, tick.nanos, NANO_DIGITS, '\0');
        while (end[-2] == '0')
            end--;
    }
    return conversion_set(conversion, (Span){ text, (size_t)(end - 1 - text) });
}

/* Converts the moment's seconds to the column's time zone. */
static bool shift_zone(const Conversion *conversion, const Moment *moment, int64_t *seconds)
{
    static const Zone utc = { 0 };
    const Zone *from = &conversion->converter->input_zone;
    const Zone *to =
        conversion->type->kind == TYPE_INSTANT ? &utc : &conversion->converter->database_zone;
    int64_t universal = moment->seconds - moment->offset;

    if (!moment->has_offset && zone_equal(from, to))
        return true;

    if (!moment->has_offset && !conversion_to_utc(conversion, from, moment->seconds, &universal))
        return false;
    *seconds = zone_to_local(to, universal);
    return true;
}

bool convert_moment(const Conversion *conversion, const Moment *moment)
{
    TypeKind kind = conversion->type->kind;
    ColumnTime tick = { moment->seconds };

    if (moment->has_date == (kind == TYPE_TIME))
        return conversion_refuse_as_malformed(conversion);
    if (kind == TYPE_TIME && moment->has_offset)
        return conversion_refuse(conversion, "has an offset, which the column would lose");
    if (kind == TYPE_DATE && (moment->seconds % SECONDS_PER_DAY || moment->fraction.size))
        return conversion_refuse(conversion, "has a time of day, which the column would lose");
    if ((kind == TYPE_TIMESTAMP || kind == TYPE_INSTANT) &&
        !shift_zone(conversion, moment, &tick.seconds))
        return false;
    if (!fit_fraction(conversion, moment->fraction, &tick))
        return false;
    return fit_grain(conversion, &tick) && set_time(conversion, tick);
}
