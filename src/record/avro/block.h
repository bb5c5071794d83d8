/* Unpacks the blocks of an Avro file. */
#pragma once

#include "src/core/fault.h"
#include "src/record/codec.h"

/* By its name in the file's header. Fails with FAULT_BAD_INPUT. */
bool avro_find_codec(Span name, Codec *codec, Fault **fault);

/* Replaces the content of `plain`. UNPACK_NO_ROOM means that the block is over `limit` bytes. */
UnpackResult avro_unpack_block(Codec codec, Span packed, GString *plain, size_t limit);
