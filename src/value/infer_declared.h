/* Gives a column the type that the input's schema declares, unless its values say otherwise. */
#pragma once

#include "pool/driver/dialect.h"
#include "src/record/declared_type.h"
#include "src/value/convert.h"

/* Starts zeroed. */
typedef struct {
    DeclaredField declared;
    bool is_ruled_out; /* by a value, which a script may have changed, or by a second field */
    bool has_infinities;
    bool has_nan;
} DeclaredGuess;

/* For each field that fills the column, before its values. `declared` is NULL if it has no type. */
void declared_guess_add_field(DeclaredGuess *guess, const DeclaredField *declared);

/* `scratch` may be cleared as soon as it returns. */
void declared_guess_add(DeclaredGuess *guess, Converter *converter, Value value, Arena *scratch);

/* False if the type must come from the values after all, or the engine has no such type. */
bool declared_guess_result(const DeclaredGuess *guess, const Dialect *dialect, Type *type);
