/* Each is converted as an ordinary time that stands in for it, and then gets its own part back. */
#include "src/value/time/extremes.h"

#include <inttypes.h>

#include "src/value/time/reading.h"

#define BC " BC"
#define STAND_IN_DATE "2000-01-01"

enum {
    MAX_YEAR_DIGITS = 9,
    SECONDS_PER_HOUR = 3600,
    MAX_ELAPSED_HOURS = 838,
    MAX_HOUR_DIGITS = 12,
    /* PostgreSQL's. The server checks the day in the first year. */
    FIRST_FAR_YEAR = -4713,
    LAST_DATE_YEAR = 5874897,
    LAST_TIMESTAMP_YEAR = 294276,
    /* Where cycles start in which every zone keeps its first rules, and its last. */
    EARLY_CYCLE = 400,
    LATE_CYCLE = 2400,
};

/* Text that starts as 10000-01-01 or -0043-03-15 does, and may end in BC. */
typedef struct {
    int year;      /* 0 is 1 BC */
    bool is_plain; /* it has four digits, and neither a sign nor BC */
    bool has_zero_part;
    Span after_year; /* without BC */
} IsoDate;

static bool ends_in_bc(Span text)
{
    if (text.size <= strlen(BC) || text.data[text.size - strlen(BC)] != ' ')
        return false;
    return text_is((Span){ text.data + text.size - strlen(BC), strlen(BC) }, BC);
}

static bool split_date(Span text, IsoDate *date)
{
    bool is_bc = ends_in_bc(text);
    Cursor cursor = { text.data, text.data + text.size - (is_bc ? strlen(BC) : 0) };
    char sign = is_bc ? '\0' : cursor_take_any(&cursor, "+-");
    Span year = cursor_take_digits(&cursor);

    date->after_year = cursor_rest(&cursor);
    if (year.size < YEAR_DIGITS || year.size > MAX_YEAR_DIGITS || !cursor_take(&cursor, '-'))
        return false;
    Span month = cursor_take_digits(&cursor);
    Span day = cursor_take(&cursor, '-') ? cursor_take_digits(&cursor) : (Span){ NULL, 0 };
    int number = (int)digits_value(year);
    if (month.size != 2 || day.size != 2 || (is_bc && number == 0))
        return false;

    date->year = is_bc ? 1 - number : sign == '-' ? -number : number;
    date->is_plain = !is_bc && !sign && year.size == YEAR_DIGITS;
    date->has_zero_part = date->is_plain && !(number && digits_value(month) && digits_value(day));
    return true;
}

/* Text that starts as 25:30 or -01:00 does. */
typedef struct {
    bool negative;
    int64_t hours;
    Span after_hours;
} LongTime;

static bool split_clock(Span text, LongTime *clock)
{
    Cursor cursor = cursor_over(text);

    clock->negative = cursor_take(&cursor, '-');
    Span hours = cursor_take_digits(&cursor);
    if (hours.size == 0 || hours.size > MAX_HOUR_DIGITS || cursor_peek(&cursor) != ':')
        return false;
    clock->hours = digits_value(hours);
    clock->after_hours = cursor_rest(&cursor);
    return true;
}

bool time_is_extreme(const Type *type, Span text)
{
    IsoDate date;
    LongTime clock;

    if (type->kind == TYPE_TIME)
        return split_clock(text, &clock) &&
               (clock.negative || clock.hours > 24 ||
                (clock.hours == 24 && type->subkind == SUBKIND_ELAPSED));
    if (!split_date(text, &date))
        return false;
    /* A change of zone can take the first and the last ordinary year out of that range. */
    return !date.is_plain || date.has_zero_part ||
           (type->has_far_years && (date.year == 1 || date.year == 9999));
}

static Span join(const Conversion *conversion, Span start, Span rest, const char *end)
{
    return arena_printf(conversion->arena, "%.*s%.*s%s", (int)start.size, start.data,
                        (int)rest.size, rest.data, end);
}

static Span cell_after(const Conversion *conversion, size_t size)
{
    return (Span){ conversion->cell->data + size, conversion->cell->size - size };
}

/* Reads `start` and `rest` as one text. */
static bool read_stand_in(const Conversion *conversion, Span start, Span rest, Moment *moment)
{
    if (memchr(rest.data, '\0', rest.size))
        return conversion_refuse_as_malformed(conversion);
    return conversion_read_moment(conversion, join(conversion, start, rest, ""), moment);
}

static int stand_in_year(int year)
{
    int cycle = year < EARLY_CYCLE ? EARLY_CYCLE : LATE_CYCLE;

    if (year >= EARLY_CYCLE && year < LATE_CYCLE)
        return year;
    return cycle + (year % YEARS_PER_CYCLE + YEARS_PER_CYCLE) % YEARS_PER_CYCLE;
}

static bool convert_far_year(const Conversion *conversion, const IsoDate *date)
{
    int stand_in = stand_in_year(date->year);
    int last = conversion->type->kind == TYPE_DATE ? LAST_DATE_YEAR : LAST_TIMESTAMP_YEAR;
    Moment moment;

    if (!read_stand_in(conversion, arena_printf(conversion->arena, "%04d", stand_in),
                       date->after_year, &moment) ||
        !convert_moment(conversion, &moment))
        return false;

    int year = (int)digits_value((Span){ conversion->cell->data, YEAR_DIGITS });
    year += date->year - stand_in;
    if (!conversion->type->has_far_years && (year < 1 || year > 9999))
        return conversion_refuse_time(conversion);
    if (year < FIRST_FAR_YEAR || year > last)
        return conversion_refuse(conversion, "is not within the years %d BC to %d",
                                 1 - FIRST_FAR_YEAR, last);

    Span digits = arena_printf(conversion->arena, "%04d", year > 0 ? year : 1 - year);
    return conversion_set(conversion, join(conversion, digits, cell_after(conversion, YEAR_DIGITS),
                                           year > 0 ? "" : BC));
}

static bool refuse_zero_date(const Conversion *conversion, bool is_all_zero)
{
    conversion_refuse(conversion, "is not a date that exists: only MariaDB and MySQL hold zeros");
    return is_all_zero &&
           fault_hint(conversion->fault, "send null; query and copy give that if the source's URL "
                                         "has zeroDateTimeBehavior=convertToNull");
}

/* It is no point in time, so it cannot be moved to another zone. */
static bool convert_zero_date(const Conversion *conversion, Span text)
{
    const Converter *converter = conversion->converter;
    Span date = { text.data, DATE_LENGTH };
    bool is_all_zero = span_equal(date, span_of("0000-00-00"));
    Converter without_zones = { .options = converter->options };
    Conversion unmoved = *conversion;
    Moment moment;

    if (!conversion->type->has_zero_dates)
        return refuse_zero_date(conversion, is_all_zero);
    unmoved.converter = &without_zones;
    if (!read_stand_in(&unmoved, span_of(STAND_IN_DATE),
                       (Span){ text.data + date.size, text.size - date.size }, &moment))
        return false;

    bool moves =
        moment.has_offset || !zone_equal(&converter->input_zone, &converter->database_zone);
    if (moment.offset || (moves && !is_all_zero && conversion->type->kind != TYPE_DATE))
        return conversion_refuse(conversion, "has a zero in its date, and so cannot change zones");
    if (!convert_moment(&unmoved, &moment))
        return false;
    if (memcmp(conversion->cell->data, STAND_IN_DATE, DATE_LENGTH) != 0)
        return conversion_refuse(conversion, "has a zero in its date, and so has no next day");
    return conversion_set(conversion,
                          join(conversion, date, cell_after(conversion, DATE_LENGTH), ""));
}

static bool set_elapsed(const Conversion *conversion, Moment *size, bool negative)
{
    const size_t hour_digits = 2;
    int64_t hours = size->seconds / SECONDS_PER_HOUR;

    size->seconds %= SECONDS_PER_HOUR;
    if (!convert_moment(conversion, size))
        return false;

    bool is_zero = hours == 0 && span_equal(cell_span(*conversion->cell), span_of("00:00:00"));
    hours += digits_value((Span){ conversion->cell->data, hour_digits }); /* rounding may carry */
    if (hours > MAX_ELAPSED_HOURS)
        return conversion_refuse(conversion, "is past the %d:59:59 that the column holds",
                                 MAX_ELAPSED_HOURS);

    Span digits =
        arena_printf(conversion->arena, "%s%02" PRId64, negative && !is_zero ? "-" : "", hours);
    return conversion_set(conversion,
                          join(conversion, digits, cell_after(conversion, hour_digits), ""));
}

static bool convert_elapsed(const Conversion *conversion, const LongTime *clock)
{
    Moment size;

    if (conversion->type->subkind != SUBKIND_ELAPSED) {
        conversion_refuse_time(conversion);
        return fault_hint(conversion->fault, "it needs a column of an interval type, or of text");
    }
    if (!read_stand_in(conversion, span_of("00"), clock->after_hours, &size))
        return false;
    size.seconds += clock->hours * SECONDS_PER_HOUR;
    return set_elapsed(conversion, &size, clock->negative);
}

bool convert_elapsed_count(const Conversion *conversion, Number *count, EpochUnit unit)
{
    bool negative = count->negative;
    Moment size;

    count->negative = false;
    return epoch_to_moment(conversion, count, unit, &size) &&
           set_elapsed(conversion, &size, negative);
}

bool convert_extreme_time(const Conversion *conversion, Span text)
{
    IsoDate date;
    LongTime clock;

    if (conversion->type->kind == TYPE_TIME)
        return split_clock(text, &clock) && convert_elapsed(conversion, &clock);
    return split_date(text, &date) && (date.has_zero_part ? convert_zero_date(conversion, text)
                                                          : convert_far_year(conversion, &date));
}
