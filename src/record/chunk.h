/* How readers fill a chunk. */
#pragma once

#include "src/record/record.h"

/* The chunk's shape with these names. NULL, with FAULT_BAD_INPUT, if one repeats or holds NUL. */
const Shape *chunk_shape(Chunk *chunk, const Span *names, guint count, Fault **fault);

/* Takes the fault, if any. All else that the record points at must be in the chunk's arena. */
void chunk_add(Chunk *chunk, const Record *record, Fault *fault);

/* The memory that its records take. */
size_t chunk_bytes(const Chunk *chunk);
