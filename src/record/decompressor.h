/* Reads a body from its spool, inflates it if it is gzip, and enforces max_body. */
#pragma once

#include "src/record/reader.h"

typedef struct Decompressor Decompressor;

Decompressor *decompressor_new(const Input *input);
void decompressor_free(Decompressor *reader);

/* Fills `buffer` unless the body ends first. Returns the count, or -1. */
ssize_t decompressor_read(Decompressor *reader, char *buffer, size_t size, Fault **fault);

/* How far into the spool it has read. */
int64_t decompressor_position(const Decompressor *reader);
