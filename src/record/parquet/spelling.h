/* Turns a value as a column stores it into a record's value. */
#pragma once

#include "src/core/text.h"
#include "src/record/parquet/type.h"
#include "src/record/time_text.h"

/* What spelling needs. The caller sets `text` and `type`, and takes `bad_value`. */
typedef struct {
    GString *text;
    const ParquetType *type; /* of the value at hand */
    Fault *bad_value;
    NumberText number;
    TimeText time;
} Spelling;

/*
 * The value is in `spelling` or `stored`. One that stands for nothing sets `bad_value`, and gives
 * what can be shown of it in a reject.
 */
typedef Value ValueSpeller(Spelling *spelling, Span stored);

ValueSpeller *parquet_find_speller(const ParquetType *type);
Value parquet_spell_integer(Spelling *spelling, int64_t number, int scale);
