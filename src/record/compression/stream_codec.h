/*
 * The decoders of gzip, zstd, xz and bzip2 behind one interface. They call the formats' own
 * libraries, since libarchive's filters do not check gzip's CRC, take a damaged second member of
 * gzip or bzip2 for the end, and can neither limit nor report the size of a dictionary.
 */
#pragma once

#include "src/record/compression/compression.h"

/* A decoder advances both. */
typedef struct {
    Span input;
    bool input_ends; /* nothing follows `input` */
    char *output;
    size_t room;
} CodecBuffers;

typedef enum {
    CODEC_FAILED,
    CODEC_WITHIN_MEMBER,
    CODEC_BETWEEN_MEMBERS, /* all so far is complete and checked; another may follow */
} CodecState;

typedef struct {
    void *(*open)(void);
    CodecState (*decode)(void *decoder, CodecBuffers *buffers, Fault **fault);
    size_t (*memory)(const void *decoder);
    void (*close)(void *decoder);
} StreamCodec;

/* NULL for COMPRESSION_NONE and COMPRESSION_ZIP. */
const StreamCodec *stream_codec_for(Compression compression);
