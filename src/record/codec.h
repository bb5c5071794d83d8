/* Decompresses the blocks of an Avro file. */
#pragma once

#include "src/core/fault.h"

/* Fills the empty `plain`, and may stop once it is over `limit` bytes. False if the data is bad. */
typedef bool AvroCodec(Span packed, GString *plain, size_t limit);

/* Fails with FAULT_BAD_INPUT. */
AvroCodec *avro_codec_find(Span name, Fault **fault);
