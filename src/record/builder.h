/* Builds one record for a format: begin, add its fields or set `fault`, and finish. */
#pragma once

#include "src/record/null_marks.h"
#include "src/record/reader.h"

typedef struct {
    Chunk *chunk;
    Arena *arena; /* the chunk's, for values that are not slices of the record's source */
    Record record;
    Fault *fault; /* set it to make this a bad record */
    guint count;
    guint capacity;
    Span *names; /* their text need last only until builder_finish */
    Value *values;
} RecordBuilder;

void builder_clear(RecordBuilder *builder);

/* Returns the chunk's copy of the text, which ends in NUL. Text that is not UTF-8 sets `fault`. */
Span builder_begin(RecordBuilder *builder, Span source, int64_t line);

void builder_grow(RecordBuilder *builder);

static inline void builder_add(RecordBuilder *builder, Span name, Span text, ValueKind kind)
{
    if (builder->count == builder->capacity)
        builder_grow(builder);
    builder->names[builder->count] = name;
    builder->values[builder->count++] = value_of(text, kind);
}

/* For unquoted text, where the options say what an empty value and the null marks mean. */
static inline void builder_add_unquoted_as(RecordBuilder *builder, Span name, Span text,
                                           ValueKind kind, const InputOptions *options)
{
    if (text.size == 0 && options->empty == EMPTY_IS_ABSENT)
        return;
    bool is_null = text.size == 0 || (options->null && null_marks_include(options->null, text));
    builder_add(builder, name, text, is_null ? VALUE_NULL : kind);
}

static inline void builder_add_unquoted(RecordBuilder *builder, Span name, Span text,
                                        const InputOptions *options)
{
    builder_add_unquoted_as(builder, name, text, VALUE_UNTYPED, options);
}

/* Adds the record to the chunk. Fails only with FAULT_TOO_LARGE. */
bool builder_finish(RecordBuilder *builder, const InputLimits *limits, Fault **fault);

/*
 * Fails with FAULT_BAD_INPUT. `line` is where the text starts, or 0; the fault has the bad byte's.
 */
bool check_utf8(Span text, int64_t line, Fault **fault);
