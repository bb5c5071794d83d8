/* Numbers that count time: since 1970, since midnight, or as spreadsheets do. */
#include "src/value/conversion.h"
#include "src/value/cursor.h"

enum {
    MAX_DIGITS_OF_SECONDS = 12, /* enough to pass the year 9999 */
    /* A count with no more digits is a time in this century as seconds, and in early 1970 as ms. */
    MAX_DIGITS_OF_LIKELY_SECONDS = 10,
    EXCEL_1970 = 25569,
    EXCEL_LEAP_DAY = 60, /* 29 February 1900, which only spreadsheets have */
};

/* The unit in which Debezium counts for a source column of this precision, MySQL's times aside. */
static EpochUnit debezium_unit(const Type *type)
{
    return type->scale <= 3 ? EPOCH_MS : type->scale <= 6 ? EPOCH_US : EPOCH_NS;
}

EpochUnit epoch_unit(const Conversion *conversion)
{
    const Converter *converter = conversion->converter;

    if (converter->traits.is_debezium && conversion->type->kind == TYPE_DATE)
        return EPOCH_DAYS;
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

/* Without epoch_unit, a number counts milliseconds only if no other reading is likely. */
static bool check_only_milliseconds_fit(const Conversion *conversion, const Number *count)
{
    Fault **fault = conversion->fault;

    if (count->count == 0)
        return true;
    if (conversion->type->kind == TYPE_TIME) {
        conversion_refuse(conversion, "is a number, which does not say what time of day it means");
        return fault_hint(fault,
                          "write the time as 17:45, or set epoch_unit=%s if the number "
                          "counts from midnight",
                          count->point <= 0   ? "excel"
                          : count->point <= 5 ? "s"
                                              : "ms");
    }
    const char *format = compact_format(conversion_text(conversion));
    if (format) {
        conversion_refuse(conversion, "is ambiguous: it may spell a date, or count milliseconds");
        return fault_hint(fault, "set date_format=%s or epoch_unit=ms", format);
    }
    const char *unit = likely_unit(count);
    if (g_str_equal(unit, "ms"))
        return true;
    conversion_refuse(conversion, "is a number whose unit of time is not known");
    return fault_hint(fault,
                      "epoch_unit=%s is the likely one; the units are s, ms, us, ns, days "
                      "and excel",
                      unit);
}

static bool refuse_without_schema(const Conversion *conversion, const char *unit)
{
    conversion_refuse(conversion, "is a number whose unit Debezium gives only in the schema");
    if (!unit)
        return fault_hint(conversion->fault, "send the schemas (schemas.enable=true)");
    return fault_hint(conversion->fault,
                      "send the schemas (schemas.enable=true), or set epoch_unit=%s if all of the "
                      "source's times count those",
                      unit);
}

/* For a count whose size is no guide: 253402300799000 is in 9999 as ms, and in 1978 as us. */
static bool refuse_ms_or_us(const Conversion *conversion)
{
    refuse_without_schema(conversion, NULL);
    return fault_hint(conversion->fault,
                      "send the schemas (schemas.enable=true), or set epoch_unit=ms if the "
                      "source's columns keep up to 3 decimals, and epoch_unit=us if up to 6");
}

/* The column's precision need not be the source's, so by itself it does not settle the unit. */
static bool choose_debezium_time_unit(const Conversion *conversion, const Number *count,
                                      EpochUnit *unit)
{
    static const char *const names[EPOCH_EXCEL + 1] = {
        [EPOCH_MS] = "ms", [EPOCH_US] = "us", [EPOCH_NS] = "ns"
    };
    EpochUnit of_column = debezium_unit(conversion->type);
    uint64_t size = UINT64_MAX;

    number_magnitude(count, &size);
    bool may_be_ms = size <= (uint64_t)SECONDS_PER_DAY * 1000;
    bool may_be_ns = of_column == EPOCH_NS || *unit == EPOCH_NS;
    if (size == 0 || (!may_be_ms && !may_be_ns)) {
        *unit = EPOCH_US;
        return true;
    }
    return *unit == of_column || refuse_without_schema(conversion, names[of_column]);
}

/* One stream may count in several units, each column in that of its precision. */
static bool check_debezium_timestamp(const Conversion *conversion, const Number *count,
                                     EpochUnit unit)
{
    enum {
        MIN_DIGITS_OF_MS = 12, /* from 1973 */
        MAX_DIGITS_OF_MS = 13, /* to 2286 */
        MAX_DIGITS_OF_US = 16,
    };
    if (unit == EPOCH_AUTO && count->point >= MAX_DIGITS_OF_US)
        return refuse_without_schema(conversion, count->point > MAX_DIGITS_OF_US + 1 ? "ns" : "us");
    if (unit == EPOCH_AUTO) {
        bool is_ms =
            count->point > MAX_DIGITS_OF_LIKELY_SECONDS && count->point <= MAX_DIGITS_OF_MS;
        return is_ms || count->count == 0 || refuse_ms_or_us(conversion);
    }
    int64_t coarser = unit == EPOCH_US ? MAX_DIGITS_OF_MS : unit == EPOCH_NS ? MAX_DIGITS_OF_US : 0;
    bool may_be_coarser = count->point >= MIN_DIGITS_OF_MS && count->point <= coarser;
    return !may_be_coarser || refuse_without_schema(conversion, NULL);
}

static bool choose_unit(const Conversion *conversion, const Number *count, EpochUnit *unit)
{
    TypeKind kind = conversion->type->kind;
    bool is_debezium = conversion->converter->traits.is_debezium;

    *unit = epoch_unit(conversion);
    if (is_debezium && kind == TYPE_TIME)
        return choose_debezium_time_unit(conversion, count, unit);
    if (is_debezium && !check_debezium_timestamp(conversion, count, *unit))
        return false;
    /* Debezium's numbers never spell a date, though text from its source may. */
    if (is_debezium && conversion->value.kind == VALUE_NUMBER)
        return true;
    return *unit != EPOCH_AUTO || check_only_milliseconds_fit(conversion, count);
}

/* Before 1970 a time is the whole second before it, plus what its decimals lack of one. */
static Span complement(Span fraction, Arena *arena)
{
    char *digits = arena_alloc(arena, fraction.size);

    for (size_t i = 0; i < fraction.size; i++)
        digits[i] = (char)('0' + '9' - fraction.data[i] + (i == fraction.size - 1));
    return (Span){ digits, fraction.size };
}

/* Spreadsheets keep milliseconds, so whatever is finer is the noise of a double. */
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
        return temporal_refuse_range(conversion);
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

bool convert_epoch_count(const Conversion *conversion, Number *count)
{
    TypeKind kind = conversion->type->kind;
    EpochUnit unit;

    if (!choose_unit(conversion, count, &unit))
        return false;
    /* Debezium counts a timestamp without a zone as if it were in UTC, and days have no zone. */
    bool is_local = unit == EPOCH_DAYS || unit == EPOCH_EXCEL ||
                    (conversion->converter->traits.is_debezium && kind == TYPE_TIMESTAMP);
    Moment moment = { .has_date = kind != TYPE_TIME, .has_offset = kind != TYPE_TIME && !is_local };

    if (read_count(conversion, count, unit, &moment)) {
        /* Senders count a date up to its midnight, in UTC or where they are. */
        if (kind == TYPE_DATE && !is_local && moment.seconds % SECONDS_PER_DAY)
            moment.seconds = zone_to_local(&conversion->converter->input_zone, moment.seconds);
        if (convert_moment(conversion, &moment))
            return true;
    }
    return fault_hint(conversion->fault, "a number counts epoch_unit (s, ms, us, ns, days or "
                                         "excel) since 1970, or for a time since midnight");
}
