/* What the files of src/value share. Other layers use convert.h. */
#pragma once

#include "src/core/json_scan.h"
#include "src/value/convert.h"
#include "src/value/number.h"
#include "src/value/time/moment.h"
#include "src/value/time/zone.h"

/* The conversion of one value, which is not NULL, to one cell. */
typedef struct {
    Converter *converter;
    const Type *type;
    Value value;
    Arena *arena;
    Cell *cell;
    Fault **fault;
} Conversion;

/* A sender's own conventions for values that its format has no type for. Zeroed, it has none. */
typedef struct {
    BinaryFormat binary_format; /* replaces the default, BINARY_UTF8 */
    EpochUnit date_unit;        /* these two override the epoch_unit option */
    const char *interval_unit;
    bool counts_local_time; /* a timestamp without a zone is counted as if its zone were UTC */
    bool prefixes_bits;     /* b101 is a bit string */
    bool strings_hold_json; /* a string sent to a JSON column is always the text of a document */
    const char *bad_number_hint;
    /* Corrects the unit that the options give, or refuses the count as ambiguous. */
    bool (*choose_epoch_unit)(const Conversion *conversion, const Number *count, EpochUnit *unit);
    /* Gives the usual spelling of a date or a time for which the sender has its own. */
    Value (*respell_time)(const Conversion *conversion);
} SenderRules;

extern const SenderRules debezium_rules;

struct Converter {
    ValueOptions options;
    SenderRules sender;
    DecimalMark decimal_mark;
    const char *null_marks; /* as in InputTraits */
    DateStyle date_style;
    Zone input_zone;
    Zone database_zone;

    /* Those of the last convert_field. Without a convention, a value is read by itself. */
    Convention *convention;
    const Record *record;
};

/* Fills in the cell, and returns true. */
static inline bool conversion_set(const Conversion *conversion, Span text)
{
    *conversion->cell = (Cell){ text.data, (uint32_t)text.size, conversion->type->kind };
    return true;
}

/* The same with a copy of the text. */
bool conversion_set_copy(const Conversion *conversion, const GString *text);

/* Each sets FAULT_BAD_VALUE, with a message that starts with the value, and returns false. */
bool conversion_refuse(const Conversion *conversion, const char *format, ...) G_GNUC_PRINTF(2, 3);
bool conversion_refuse_decimals(const Conversion *conversion, int scale);
bool conversion_refuse_label(const Conversion *conversion);
bool conversion_refuse_time(const Conversion *conversion); /* as out of range */

/* The value without the spaces around it, no-break ones included. */
Span conversion_text(const Conversion *conversion);

/* Whether the value, or text that it holds, is a JSON object or array as `kind` says. */
bool conversion_parse_json(const Conversion *conversion, ValueKind kind, JsonToken *token);

/* The text of a token within the value. */
bool conversion_unescape(const Conversion *conversion, const JsonToken *token, Span *text);

static inline DecimalMark conversion_decimal_mark(const Conversion *conversion)
{
    const Converter *converter = conversion->converter;

    if (conversion->value.kind == VALUE_NUMBER)
        return MARK_POINT;
    /* For an integer column, 1.000 is at least as likely to be a thousand as to be one. */
    bool expects_no_decimals = conversion->type && conversion->type->kind == TYPE_INTEGER &&
                               converter->options.excess_digits != EXCESS_DIGITS_ROUND;
    if (converter->decimal_mark == MARK_LIKELY_POINT && expects_no_decimals)
        return MARK_UNKNOWN;
    return converter->decimal_mark;
}

/*
 * These need a convention. A check is for a value that shows its spelling, and settling is for one
 * that does not: it leaves the spelling unknown if no row shows it. Each refuses a contradiction.
 */
bool convention_check_order(const Conversion *conversion, DateOrder shown);
bool convention_settle_order(const Conversion *conversion, DateOrder *order);
bool convention_check_mark(const Conversion *conversion, char shown);
bool convention_settle_mark(const Conversion *conversion, const Amount *amount, DecimalMark *mark);
bool convention_check_currency(const Conversion *conversion, Span currency);

/* What becomes of the decimals of a second past the `scale` that a column keeps. */
typedef enum {
    DECIMALS_REFUSED,
    DECIMALS_CUT,
    DECIMALS_ROUNDED
} ExcessDecimals;
ExcessDecimals conversion_excess_decimals(const Conversion *conversion, int scale);

/* For an integer column. False unless the value is a string of at most 64 significant bits. */
bool bits_read_integer(const Conversion *conversion, uint64_t *magnitude);

/* For a BIT column: refuses a value such as 010, which may be too few bits or a decimal number. */
bool bits_check_decimal(const Conversion *conversion);

/* A count of up to this many digits is a likely time as seconds, but only early 1970 as ms. */
enum {
    MAX_DIGITS_OF_LIKELY_SECONDS = 10
};

/* The unit of numbers sent to the column, by the options and the sender's rules alone. */
EpochUnit epoch_unit(const Conversion *conversion);

/* The unit of this count. Refuses one that could as well be in another unit. */
bool epoch_choose_unit(const Conversion *conversion, const Number *count, EpochUnit *unit);

/* Names the count's likely unit in the hint of a refusal. Returns false. */
bool epoch_hint_at_unit(const Conversion *conversion, const Number *count);

bool epoch_to_moment(const Conversion *conversion, Number *count, EpochUnit unit, Moment *moment);

/* For a date, time or timestamp column. */
bool convert_moment(const Conversion *conversion, const Moment *moment);

/* An object such as {"year":2026,"month":12,"day":31} as text; any other value as it is. */
Value time_parts_spell(const Conversion *conversion);

/* The value's bytes, by binary_format. */
bool binary_decode(const Conversion *conversion, Span *bytes);

/* The converters of each kind of column, among which convert_value chooses. */
bool convert_integer(const Conversion *conversion);
bool convert_decimal(const Conversion *conversion);
bool convert_float(const Conversion *conversion);
bool convert_temporal(const Conversion *conversion);
bool convert_text(const Conversion *conversion);
bool convert_enum(const Conversion *conversion);
bool convert_binary(const Conversion *conversion);
bool convert_uuid(const Conversion *conversion);
bool convert_json(const Conversion *conversion);
bool convert_bit_string(const Conversion *conversion);
bool convert_money(const Conversion *conversion);
bool convert_interval(const Conversion *conversion);
bool convert_timetz(const Conversion *conversion);
bool convert_range(const Conversion *conversion);
bool convert_hstore(const Conversion *conversion);
bool convert_set(const Conversion *conversion);
bool convert_vector(const Conversion *conversion);
bool convert_geometry(const Conversion *conversion);
bool convert_figure(const Conversion *conversion);

typedef bool ElementConverter(Converter *converter, const Type *type, Value value, Arena *arena,
                              Cell *cell, Fault **fault);
bool convert_array(const Conversion *conversion, ElementConverter *convert_element);
bool convert_composite(const Conversion *conversion, ElementConverter *convert_element);
