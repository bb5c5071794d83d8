/* What the files of src/value share. Other layers use convert.h. */
#pragma once

#include "src/value/convert.h"
#include "src/value/number.h"
#include "src/value/time/moment.h"
#include "src/value/time/zone.h"

struct Converter {
    ValueOptions options;
    InputTraits traits;
    DecimalMark decimal_mark;
    DateStyle date_style;
    Zone input_zone;
    Zone database_zone;
};

/* One value, not NULL, on its way to one cell. */
typedef struct {
    Converter *converter;
    const Type *type;
    Value value;
    Arena *arena;
    Cell *cell;
    Fault **fault;
} Conversion;

/* Fills in the cell, and returns true. */
static inline bool conversion_set(const Conversion *conversion, Span text)
{
    *conversion->cell = (Cell){ text.data, (uint32_t)text.size, conversion->type->kind };
    return true;
}

/* Fails with a message that starts with the value, and returns false. */
bool conversion_refuse(const Conversion *conversion, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* For a value that has more decimals than the column keeps. */
bool conversion_refuse_decimals(const Conversion *conversion, int scale);

/* The value without the spaces around it, no-break ones included. */
Span conversion_text(const Conversion *conversion);

static inline DecimalMark conversion_decimal_mark(const Conversion *conversion)
{
    return conversion->value.kind == VALUE_NUMBER ? MARK_POINT
                                                  : conversion->converter->decimal_mark;
}

/* For an integer column: false unless the value is a string of bits, which 64 bits hold. */
bool bits_read_integer(const Conversion *conversion, uint64_t *magnitude);

/* For an integer column, and any other value: refuses one that looks like too few bits. */
bool bits_check_decimal(const Conversion *conversion);

/* For a date or time that the column's type cannot hold. */
bool temporal_refuse_range(const Conversion *conversion);

/* What a number sent to the column counts. */
EpochUnit epoch_unit(const Conversion *conversion);

bool convert_integer(const Conversion *conversion);
bool convert_decimal(const Conversion *conversion);
bool convert_float(const Conversion *conversion);
bool convert_temporal(const Conversion *conversion);
bool convert_moment(const Conversion *conversion, const Moment *moment);
bool convert_epoch_count(const Conversion *conversion, Number *count);
bool convert_binary(const Conversion *conversion);
bool convert_uuid(const Conversion *conversion);
bool convert_json(const Conversion *conversion);
bool convert_array(const Conversion *conversion);
bool convert_bit_string(const Conversion *conversion);
bool convert_money(const Conversion *conversion);
bool convert_interval(const Conversion *conversion);
bool convert_timetz(const Conversion *conversion);
bool convert_range(const Conversion *conversion);
