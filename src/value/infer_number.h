/* Whether a column's values are numbers, and which type holds them. For infer.c. */
#pragma once

#include "src/value/conversion.h"
#include "src/value/infer.h"

/* Returns false, and learns nothing, if the value is no number or is a code such as 00501. */
bool number_guess_add(NumberGuess *guess, const Conversion *trial);

/* Why the values may be something else, though each reads as a number; or NULL. */
const char *number_guess_doubt(const NumberGuess *guess);

/* Text if no type of number holds them all. */
Type number_guess_result(const NumberGuess *guess, const Dialect *dialect);

bool number_guess_is_integer(const NumberGuess *guess);

/* NaN or an infinity, as programs print them. */
bool is_non_finite(Span text);

/* Whether the text is digits that a number would not keep as they are: 00501, +4930123. */
bool is_numeric_code(Span text);
