/* How readers fill a chunk. */
#pragma once

#include "src/record/record.h"

/* The chunk's shape with these names. NULL, with FAULT_BAD_INPUT, if one repeats or holds NUL. */
const Shape *chunk_shape(Chunk *chunk, const Span *names, guint count, Fault **fault);

/* Takes ownership of `fault`, if any. All else that the record points to must be in the arena. */
void chunk_add(Chunk *chunk, const Record *record, Fault *fault);

/* Keeps the first `count` records. The others must not be bad ones. */
void chunk_truncate(Chunk *chunk, size_t count);

/* For a record that is already bad. Takes `fault`, and gives it the record's number and line. */
void chunk_replace_fault(Chunk *chunk, size_t index, Fault *fault);

/* No other chunk has it, nor this one once it is cleared. */
int64_t chunk_number(Chunk *chunk);

/* The memory that the chunk's records use. */
size_t chunk_bytes(const Chunk *chunk);
