/* Decompresses one block of an Avro or Parquet file, whole. */
#pragma once

#include "src/core/span.h"

typedef enum {
    CODEC_NONE,
    CODEC_DEFLATE, /* with no header */
    CODEC_GZIP,    /* any number of members */
    CODEC_SNAPPY,
    CODEC_ZSTD,
    CODEC_LZ4,
    CODEC_LZ4_HADOOP, /* or plain LZ4, which some writers put under the same name */
    CODEC_BROTLI,
} Codec;

typedef enum {
    UNPACK_DONE,
    UNPACK_NO_ROOM, /* LZ4 cannot tell this from damage */
    UNPACK_DAMAGED,
} UnpackResult;

/* `*size` is the room in `plain`, and becomes the size of what it holds. Sizes are below 2 GiB. */
UnpackResult codec_unpack(Codec codec, Span packed, char *plain, size_t *size);
