/* Finds the type of a column from the values that it is to hold. */
#pragma once

#include "pool/driver/dialect.h"
#include "src/value/convert.h"

/* What a column's numbers have shown. */
typedef struct {
    int64_t digits; /* the most that any has: in all, */
    int64_t whole;  /* before its point, */
    int64_t scale;  /* and after it */
    /* Bit N is set once a number with the whole part N has been spelt like N.9, or like N.10. */
    uint64_t with_one_decimal;
    uint64_t with_padding;
    guint seen; /* of NumberSeen, in infer_number.c */
} NumberGuess;

/* What the values so far have shown. Starts zeroed. */
typedef struct {
    bool has_values;
    guint ruled_out; /* 1 << TypeKind */
    NumberGuess numbers;
    bool has_nanoseconds;
    bool has_nulls;
    char null_mark[sizeof "(null)"]; /* such as NA, if a value was one; else empty */
    int64_t doubted_by; /* the number of a bad record that may hold a code for it, or 0 */
} TypeGuess;

/* `scratch` may be cleared as soon as it returns. */
void type_guess_add(TypeGuess *guess, Converter *converter, Value value, Arena *scratch);

/* Whether the text of a record that could not be read has a cell such as 00501 or +4930123. */
bool source_has_numeric_code(Span source);

/* The engine's narrowest type that holds all of the values without loss; text if no other does. */
Type type_guess_result(const TypeGuess *guess, const Dialect *dialect);

/* What users should know of the result, to follow the column's name; NULL if nothing. */
char *type_guess_remark(const TypeGuess *guess, const Type *result);

/* The next two are for writes to columns that this request, or an earlier one, has inferred. */

/* Whether the value is a mark such as NA, which inference passes over in a column of this type. */
bool inferred_type_reads_as_null(const Type *type, Value value);

/* Refuses a code such as 00501 for a number, as inference would have made that column text. */
bool inferred_type_check_code(const Type *type, Value value, Fault **fault);
