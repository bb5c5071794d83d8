#include "src/record/avro/block.h"

#include <zlib.h>

enum {
    USUAL_BLOCK = 120 * 1024
};

bool avro_find_codec(Span name, Codec *codec, Fault **fault)
{
    static const struct {
        const char *name;
        Codec codec;
    } codecs[] = {
        { "null", CODEC_NONE },
        { "deflate", CODEC_DEFLATE },
        { "snappy", CODEC_SNAPPY },
        { "zstandard", CODEC_ZSTD },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(codecs); i++) {
        if (span_equal(name, span_of(codecs[i].name))) {
            *codec = codecs[i].codec;
            return true;
        }
    }
    fault_set(fault, FAULT_BAD_INPUT, "the Avro codec %s is not supported", excerpt(name).text);
    return fault_hint(fault, "write the file with deflate, snappy, zstandard or no codec");
}

/* A block does not state its plain size, so the room is doubled until it fits. */
static UnpackResult unpack_growing(Codec codec, Span packed, GString *plain, size_t limit)
{
    for (size_t room = MAX(plain->allocated_len - 1, USUAL_BLOCK);; room *= 2) {
        size_t size = MIN(room, limit);
        g_string_set_size(plain, size);
        UnpackResult result = codec_unpack(codec, packed, plain->str, &size);
        if (result == UNPACK_DONE)
            g_string_truncate(plain, size);
        if (result != UNPACK_NO_ROOM || room >= limit)
            return result;
    }
}

UnpackResult avro_unpack_block(Codec codec, Span packed, GString *plain, size_t limit)
{
    if (codec != CODEC_SNAPPY)
        return unpack_growing(codec, packed, plain, limit);

    uint32_t checksum;
    if (packed.size < sizeof checksum)
        return UNPACK_DAMAGED;
    packed.size -= sizeof checksum;
    memcpy(&checksum, packed.data + packed.size, sizeof checksum);
    UnpackResult result = unpack_growing(codec, packed, plain, limit);
    if (result == UNPACK_DONE &&
        crc32_z(0, (Bytef *)plain->str, plain->len) != GUINT32_FROM_BE(checksum))
        return UNPACK_DAMAGED;
    return result;
}
