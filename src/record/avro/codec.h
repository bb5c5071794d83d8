/* The ways in which an Avro file's blocks are compressed. */
#pragma once

#include "src/core/fault.h"

/* Fills the empty `plain`, and may stop once that is over `most` bytes. False if it is damaged. */
typedef bool AvroCodec(Span packed, GString *plain, size_t limit);

/* Fails with FAULT_BAD_INPUT. */
AvroCodec *avro_codec_find(Span name, Fault **fault);
