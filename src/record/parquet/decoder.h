/*
 * Decodes the values of a page. Whatever the encoding, each comes out as PLAIN stores it, except
 * that a boolean takes a byte and a string has no count before it.
 */
#pragma once

#include "src/record/parquet/delta.h"
#include "src/record/parquet/rle.h"
#include "src/record/parquet/type.h"

/* By the format's numbers. */
typedef enum {
    ENCODING_PLAIN = 0,
    ENCODING_PLAIN_DICTIONARY = 2,
    ENCODING_RLE = 3,
    ENCODING_BIT_PACKED = 4,
    ENCODING_DELTA = 5,
    ENCODING_DELTA_LENGTH = 6,
    ENCODING_DELTA_BYTES = 7,
    ENCODING_RLE_DICTIONARY = 8,
    ENCODING_BYTE_STREAM_SPLIT = 9,
    ENCODING_ALP = 10,
} PageEncoding;

typedef struct {
    char *page; /* NULL if the column has no dictionary */
    uint32_t count;
    uint32_t *offsets; /* of each entry's count of bytes, if the width varies */
} PageDictionary;

/* Takes the page, even if it fails. */
bool dictionary_load(PageDictionary *dictionary, const ParquetType *type, char *page, size_t size,
                     uint32_t count, Fault **fault);
void dictionary_clear(PageDictionary *dictionary);

#define NOT_IN_DICTIONARY UINT32_MAX

typedef struct ValueDecoder {
    /* False if the data is bad or has ended. The value lasts until the next call. */
    bool (*read)(struct ValueDecoder *decoder, Span *value);
    uint32_t index; /* of that value, or NOT_IN_DICTIONARY */
    /* The rest is private. */
    size_t width;
    Span rest;
    const PageDictionary *dictionary;
    union {
        RleDecoder runs;
        struct {
            DeltaDecoder numbers; /* or the sizes of strings, or of their suffixes */
            DeltaDecoder prefixes;
        };
        size_t streams_read;
    };
    GString *joined; /* a value that is not in one piece in the page; or NULL */
    uint64_t number;
} ValueDecoder;

/* `decoder` is zeroed or cleared. It borrows the data and the dictionary. */
bool value_decoder_start(ValueDecoder *decoder, const ParquetType *type, int64_t encoding,
                         Span data, const PageDictionary *dictionary, Fault **fault);
void value_decoder_clear(ValueDecoder *decoder);

/* How many more times the last value is known to come. */
static inline uint64_t value_decoder_repeats_left(const ValueDecoder *decoder)
{
    return decoder->index == NOT_IN_DICTIONARY ? 0 : rle_repeats_left(&decoder->runs);
}
