/* A body's unpacked bytes at any offset, for the formats that cannot be read from start to end. */
#pragma once

#include "src/record/source.h"

typedef struct PlainSource PlainSource;

/* Unpacks a compressed body into a spool, within max_body. Borrows the input's source. */
PlainSource *plain_source_new(const Input *input, Fault **fault);
void plain_source_free(PlainSource *plain);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PlainSource, plain_source_free)

/* For source_size and source_read_bytes alone. */
const RecordSource *plain_source_bytes(const PlainSource *plain);
