#include "src/record/avro/codec.h"

#include <snappy-c.h>
#include <zlib.h>
#include <zstd.h>

enum {
    GROWTH = 64 * 1024
};

static bool decompress_null(Span packed, GString *plain, size_t limit G_GNUC_UNUSED)
{
    g_string_append_len(plain, packed.data, (gssize)packed.size);
    return true;
}

static bool decompress_deflate(Span packed, GString *plain, size_t limit)
{
    z_stream stream = { .next_in = (Bytef *)packed.data, .avail_in = (uInt)packed.size };
    int status = inflateInit2(&stream, -MAX_WBITS);
    while (status == Z_OK && plain->len <= limit) {
        g_string_set_size(plain, stream.total_out + GROWTH);
        stream.next_out = (Bytef *)plain->str + stream.total_out;
        stream.avail_out = GROWTH;
        status = inflate(&stream, Z_NO_FLUSH);
        g_string_truncate(plain, stream.total_out);
    }
    inflateEnd(&stream);
    return status == Z_STREAM_END || status == Z_OK;
}

static bool decompress_snappy(Span packed, GString *plain, size_t limit)
{
    uint32_t checksum;
    size_t size;
    if (packed.size < sizeof checksum)
        return false;
    packed.size -= sizeof checksum;
    memcpy(&checksum, packed.data + packed.size, sizeof checksum);
    if (snappy_validate_compressed_buffer(packed.data, packed.size) != SNAPPY_OK ||
        snappy_uncompressed_length(packed.data, packed.size, &size) != SNAPPY_OK)
        return false;
    g_string_set_size(plain, MIN(size, limit + 1));
    return size > limit ||
           (snappy_uncompress(packed.data, packed.size, plain->str, &size) == SNAPPY_OK &&
            crc32_z(0, (Bytef *)plain->str, size) == GUINT32_FROM_BE(checksum));
}

static bool decompress_zstandard(Span packed, GString *plain, size_t limit)
{
    ZSTD_DStream *stream = ZSTD_createDStream();
    ZSTD_inBuffer in = { packed.data, packed.size };
    size_t status;
    bool full;
    do {
        size_t done = plain->len;
        g_string_set_size(plain, done + GROWTH);
        ZSTD_outBuffer out = { plain->str, plain->len, done };
        status = ZSTD_decompressStream(stream, &out, &in);
        full = out.pos == out.size;
        g_string_truncate(plain, out.pos);
    } while (!ZSTD_isError(status) && plain->len <= limit &&
             (in.pos < in.size || (full && status != 0)));
    ZSTD_freeDStream(stream);
    return status == 0 || plain->len > limit;
}

AvroCodec *avro_codec_find(Span name, Fault **fault)
{
    static const struct {
        const char *name;
        AvroCodec *decompress;
    } codecs[] = {
        { "null", decompress_null },
        { "deflate", decompress_deflate },
        { "snappy", decompress_snappy },
        { "zstandard", decompress_zstandard },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(codecs); i++) {
        if (span_equal(name, span_of(codecs[i].name)))
            return codecs[i].decompress;
    }
    fault_set(fault, FAULT_BAD_INPUT, "the Avro codec %s is not supported", excerpt(name).text);
    fault_hint(fault, "write the file with deflate, snappy, zstandard or no codec");
    return NULL;
}
