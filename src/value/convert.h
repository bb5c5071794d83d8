/* Converts a record's value to a cell of its column's type without loss, or refuses it. */
#pragma once

#include "pool/driver/change.h"
#include "src/record/reader.h"
#include "src/value/convention.h"

typedef enum {
    EPOCH_AUTO, /* milliseconds, where no other reading is likely */
    EPOCH_MS,
    EPOCH_S,
    EPOCH_US,
    EPOCH_NS,
    EPOCH_DAYS,
    EPOCH_EXCEL, /* days as spreadsheets number them, with the time as a fraction */
} EpochUnit;
typedef enum {
    BINARY_UTF8,
    BINARY_HEX,
    BINARY_BASE64
} BinaryFormat;
typedef enum {
    EXCESS_DIGITS_AUTO, /* drops only a double's noise, and what is finer than a microsecond */
    EXCESS_DIGITS_FAIL,
    EXCESS_DIGITS_ROUND
} ExcessDigits;

/* Users' options. Zeroed, they are the defaults. */
typedef struct {
    const char *decimal;
    const char *date_format;
    const char *time_zone;
    EpochUnit epoch_unit;
    BinaryFormat binary_format;
    ExcessDigits excess_digits; /* decimals of a number or a second that the column cannot keep */
    bool verbatim;
} ValueOptions;

/* One thread at a time. */
typedef struct Converter Converter;

/* Cheap with the default options. Borrows its arguments. Bad options are FAULT_BAD_REQUEST. */
Converter *converter_new(const ValueOptions *options, const char *database_time_zone,
                         Fault **fault);
void converter_free(Converter *converter);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Converter, converter_free)

void converter_set_traits(Converter *converter, const InputTraits *traits);

/*
 * The cell points into the value if that needs no change, else into `arena`. Fails with
 * FAULT_BAD_VALUE, whose hint names the option that would resolve an ambiguity.
 */
bool convert_value(Converter *converter, const Type *type, Value value, Arena *arena, Cell *cell,
                   Fault **fault);

/* Whether the option `verbatim` holds for such a column. JSON cannot tell the others' values. */
bool type_can_be_verbatim(const Type *type);

/* Whether values for such a column may depend on its convention. */
bool type_has_convention(const Type *type);

/*
 * As convert_value, for a value of `record` that is held to its column's convention, which may be
 * NULL. A converter serves either this or convert_value, and not both.
 */
bool convert_field(Converter *converter, Convention *convention, const Record *record,
                   const Type *type, Value value, Arena *arena, Cell *cell, Fault **fault);

/* A value as the parameter of users' SQL, where no column says what it should be. */
Cell convert_untyped(Value value, Arena *arena);

/* A statement's argument, by its JDBC type number and NiFi's format; either may be NULL. */
bool convert_argument(Converter *converter, const char *jdbc_type, const char *format, Value value,
                      Arena *arena, Cell *cell, Fault **fault);
