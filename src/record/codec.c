#include "src/record/codec.h"

#include <brotli/decode.h>
#include <glib.h>
#include <lz4.h>
#include <snappy-c.h>
#include <zlib.h>
#include <zstd.h>
#include <zstd_errors.h>

static UnpackResult unpack_none(Span packed, char *plain, size_t *size)
{
    if (packed.size > *size)
        return UNPACK_NO_ROOM;
    memcpy(plain, packed.data, packed.size);
    *size = packed.size;
    return UNPACK_DONE;
}

static UnpackResult unpack_zlib(Span packed, char *plain, size_t *size, bool has_members)
{
    enum {
        WITH_GZIP_OR_ZLIB_HEADER = MAX_WBITS + 32,
        WITHOUT_HEADER = -MAX_WBITS,
    };
    z_stream stream = { .next_in = (Bytef *)packed.data, .avail_in = (uInt)packed.size };
    stream.next_out = (Bytef *)plain;
    stream.avail_out = (uInt)*size;
    if (inflateInit2(&stream, has_members ? WITH_GZIP_OR_ZLIB_HEADER : WITHOUT_HEADER) != Z_OK)
        return UNPACK_DAMAGED;
    int status = inflate(&stream, Z_FINISH);
    while (has_members && status == Z_STREAM_END && stream.avail_in > 0) {
        inflateReset(&stream);
        status = inflate(&stream, Z_FINISH);
    }
    inflateEnd(&stream);

    *size -= stream.avail_out;
    if (status == Z_STREAM_END)
        return UNPACK_DONE;
    return status == Z_BUF_ERROR && stream.avail_out == 0 ? UNPACK_NO_ROOM : UNPACK_DAMAGED;
}

static UnpackResult unpack_deflate(Span packed, char *plain, size_t *size)
{
    return unpack_zlib(packed, plain, size, false);
}

static UnpackResult unpack_gzip(Span packed, char *plain, size_t *size)
{
    return unpack_zlib(packed, plain, size, true);
}

static UnpackResult unpack_snappy(Span packed, char *plain, size_t *size)
{
    snappy_status status = snappy_uncompress(packed.data, packed.size, plain, size);
    if (status == SNAPPY_OK)
        return UNPACK_DONE;
    /* The size is only the block's own claim until the rest has been checked. */
    bool is_whole = snappy_validate_compressed_buffer(packed.data, packed.size) == SNAPPY_OK;
    return is_whole ? UNPACK_NO_ROOM : UNPACK_DAMAGED;
}

static UnpackResult unpack_zstd(Span packed, char *plain, size_t *size)
{
    size_t result = ZSTD_decompress(plain, *size, packed.data, packed.size);
    if (ZSTD_getErrorCode(result) == ZSTD_error_dstSize_tooSmall)
        return UNPACK_NO_ROOM;
    if (ZSTD_isError(result))
        return UNPACK_DAMAGED;
    *size = result;
    return UNPACK_DONE;
}

static UnpackResult unpack_lz4(Span packed, char *plain, size_t *size)
{
    int result = LZ4_decompress_safe(packed.data, plain, (int)packed.size, (int)*size);
    if (result < 0)
        return UNPACK_DAMAGED;
    *size = (size_t)result;
    return UNPACK_DONE;
}

static bool take_hadoop_size(Span *rest, size_t *size)
{
    uint32_t big_endian;
    if (rest->size < sizeof big_endian)
        return false;
    memcpy(&big_endian, rest->data, sizeof big_endian);
    *size = GUINT32_FROM_BE(big_endian);
    *rest = (Span){ rest->data + sizeof big_endian, rest->size - sizeof big_endian };
    return true;
}

/* A frame is its plain size, and then blocks that each start with their packed size. */
static bool unpack_hadoop_frame(Span *rest, char *plain, size_t *size)
{
    size_t wanted;
    if (!take_hadoop_size(rest, &wanted) || wanted > *size)
        return false;
    *size = 0;
    do {
        Span block;
        size_t added = wanted - *size;
        if (!take_hadoop_size(rest, &block.size) || block.size > rest->size)
            return false;
        block.data = rest->data;
        if (unpack_lz4(block, plain + *size, &added) != UNPACK_DONE)
            return false;
        *rest = (Span){ rest->data + block.size, rest->size - block.size };
        *size += added;
    } while (*size < wanted);
    return true;
}

static UnpackResult unpack_lz4_hadoop(Span packed, char *plain, size_t *size)
{
    size_t done = 0;
    for (Span rest = packed; rest.size > 0;) {
        size_t added = *size - done;
        if (!unpack_hadoop_frame(&rest, plain + done, &added))
            return unpack_lz4(packed, plain, size);
        done += added;
    }
    *size = done;
    return UNPACK_DONE;
}

static UnpackResult unpack_brotli(Span packed, char *plain, size_t *size)
{
    size_t room = *size;
    if (BrotliDecoderDecompress(packed.size, (const uint8_t *)packed.data, size,
                                (uint8_t *)plain) == BROTLI_DECODER_RESULT_SUCCESS)
        return UNPACK_DONE;
    return *size == room ? UNPACK_NO_ROOM : UNPACK_DAMAGED;
}

UnpackResult codec_unpack(Codec codec, Span packed, char *plain, size_t *size)
{
    static UnpackResult (*const unpack[])(Span, char *, size_t *) = {
        [CODEC_NONE] = unpack_none,
        [CODEC_DEFLATE] = unpack_deflate,
        [CODEC_GZIP] = unpack_gzip,
        [CODEC_SNAPPY] = unpack_snappy,
        [CODEC_ZSTD] = unpack_zstd,
        [CODEC_LZ4] = unpack_lz4,
        [CODEC_LZ4_HADOOP] = unpack_lz4_hadoop,
        [CODEC_BROTLI] = unpack_brotli,
    };
    return unpack[codec](packed, plain, size);
}
