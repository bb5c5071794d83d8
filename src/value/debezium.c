/* How Debezium writes values in JSON. These rules apply where no schema has decoded them. */
#include "src/record/logical.h"
#include "src/value/conversion.h"

/* The unit that Debezium uses for a source column of this precision, except MySQL's TIME. */
static EpochUnit unit_for_precision(const Type *type)
{
    return type->scale <= 3 ? EPOCH_MS : type->scale <= 6 ? EPOCH_US : EPOCH_NS;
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

/* For a count that is likely in both units: 253402300799000 is in 9999 as ms, in 1978 as us. */
static bool refuse_ms_or_us(const Conversion *conversion)
{
    refuse_without_schema(conversion, NULL);
    return fault_hint(conversion->fault,
                      "send the schemas (schemas.enable=true), or set epoch_unit=ms if the "
                      "source's columns keep up to 3 decimals, and epoch_unit=us if up to 6");
}

/* The column's precision may differ from the source's, so alone it does not decide the unit. */
static bool choose_time_unit(const Conversion *conversion, const Number *count, EpochUnit *unit)
{
    static const char *const names[EPOCH_EXCEL + 1] = {
        [EPOCH_MS] = "ms", [EPOCH_US] = "us", [EPOCH_NS] = "ns"
    };
    EpochUnit of_column = unit_for_precision(conversion->type);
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
static bool check_timestamp_unit(const Conversion *conversion, const Number *count, EpochUnit unit)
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

static bool choose_epoch_unit(const Conversion *conversion, const Number *count, EpochUnit *unit)
{
    if (conversion->type->kind == TYPE_TIME)
        return choose_time_unit(conversion, count, unit);
    if (!check_timestamp_unit(conversion, count, *unit))
        return false;
    /* A JSON number is always a count, but a string of digits may be a date such as 202612312359.
     */
    if (*unit == EPOCH_AUTO && conversion->value.kind == VALUE_NUMBER)
        *unit = EPOCH_MS;
    return true;
}

static const char *find_infinity(const Conversion *conversion)
{
    static const LogicalType date = { .kind = LOGICAL_DATE };
    static const LogicalType timestamps[] = {
        { .kind = LOGICAL_LOCAL_TIMESTAMP, .digits = 3 },
        { .kind = LOGICAL_LOCAL_TIMESTAMP, .digits = 9, .ends_are_infinite = true },
    };
    Span text = value_span(conversion->value);
    int64_t count;

    if (conversion->value.kind != VALUE_NUMBER)
        return logical_text_infinity(text);
    if (!json_integer((JsonToken){ text, VALUE_NUMBER }, &count))
        return NULL;
    if (conversion->type->kind == TYPE_DATE)
        return logical_count_infinity(&date, count);
    const char *infinity = logical_count_infinity(&timestamps[0], count);
    return infinity ? infinity : logical_count_infinity(&timestamps[1], count);
}

static Value respell_time(const Conversion *conversion)
{
    const char *infinity = find_infinity(conversion);
    Value value = conversion->value;

    if (infinity)
        return (Value){ infinity, (uint32_t)strlen(infinity), VALUE_STRING };
    /* The isostring mode ends a date alone, and a time alone, in a Z that means nothing. */
    bool is_alone = conversion->type->kind == TYPE_TIME || !memchr(value.data, ':', value.size);
    if (is_alone && value.size > 0 && value.data[value.size - 1] == 'Z')
        value.size--;
    return value;
}

const SenderRules debezium_rules = {
    .binary_format = BINARY_BASE64,
    .date_unit = EPOCH_DAYS,
    .interval_unit = "us",
    .counts_local_time = true,
    .prefixes_bits = true,
    .strings_hold_json = true,
    .bad_number_hint = "Debezium's encoded decimals need their schema: send it, or set "
                       "decimal.handling.mode=string there",
    .choose_epoch_unit = choose_epoch_unit,
    .respell_time = respell_time,
};
