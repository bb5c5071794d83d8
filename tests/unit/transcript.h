/* Reads a text through, and writes down what each record holds. */
#pragma once

#include "src/record/script/script.h"
#include "src/record/source.h"

/*
 * A line a record: `name=value` for each field, or `!` and the message of its fault. Untyped text
 * has a ~ before it, and bytes a #. `script` may be NULL.
 */
char *transcribe(const InputOptions *options, Script *script, const char *text);
