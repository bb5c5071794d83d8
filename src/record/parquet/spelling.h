/* Turns a value as a column stores it into a record's value. */
#pragma once

#include "src/core/text.h"
#include "src/record/parquet/type.h"
#include "src/record/time_text.h"

typedef struct {
    int max_depth; /* of a JSON column's values */
    GString *text;
    NumberText number;
    TimeText time;
} SpellingBuffer;

/*
 * The value is in `buffer` or `stored`. For one that stands for nothing, this fails with
 * FAULT_BAD_INPUT, and still gives what can be shown of it in a reject.
 */
bool parquet_spell(const ParquetType *type, Span stored, SpellingBuffer *buffer, Value *value,
                   Fault **fault);

Value parquet_spell_integer(int64_t number, int scale, SpellingBuffer *buffer);
