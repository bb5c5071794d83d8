/* Finds the type of a column from the values that it is to hold. */
#pragma once

#include "src/value/convert.h"

/* What the values so far have shown. Starts zeroed. */
typedef struct {
    bool has_values;
    guint ruled_out; /* 1 << TypeKind */
    int64_t digits;  /* the most that any number has: in all, */
    int64_t whole;   /* before its point, */
    int64_t scale;   /* and after it */
    bool has_exponent;
} TypeGuess;

/* `scratch` may be cleared as soon as it returns. */
void type_guess_add(TypeGuess *guess, Converter *converter, Value value, Arena *scratch);

/* The narrowest type that holds all of the values without loss; text if no other does. */
Type type_guess_result(const TypeGuess *guess);
