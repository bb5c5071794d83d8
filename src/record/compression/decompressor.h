/* Reads a body from its start, unpacks it if it is compressed, and enforces max_body. */
#pragma once

#include "src/record/source.h"

typedef struct Decompressor Decompressor;

Decompressor *decompressor_new(const Input *input);
void decompressor_free(Decompressor *reader);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Decompressor, decompressor_free)

/* Fills `buffer` unless the body ends first. Returns the count, or -1. */
ssize_t decompressor_read(Decompressor *reader, char *buffer, size_t size, Fault **fault);

/* How far into the source it has read. */
int64_t decompressor_position(const Decompressor *reader);
