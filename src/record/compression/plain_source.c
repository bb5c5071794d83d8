#include "src/record/compression/plain_source.h"

#include "src/record/body_source.h"
#include "src/record/compression/decompressor.h"
#include "src/record/input_limits.h"

enum {
    BLOCK_SIZE = 64 * 1024
};

struct PlainSource {
    SpoolSource unpacked;
    const RecordSource *original;
    Spool *spool; /* NULL if the original is plain */
};

static bool unpack(const Input *input, Spool *spool, Fault **fault)
{
    g_autoptr(Decompressor) decompressor = decompressor_new(input);
    g_autofree char *block = g_malloc(BLOCK_SIZE);
    for (ssize_t count = BLOCK_SIZE; count == BLOCK_SIZE;) {
        count = decompressor_read(decompressor, block, BLOCK_SIZE, fault);
        if (count < 0 || !spool_append(spool, (Span){ block, (size_t)count }, fault))
            return false;
    }
    return true;
}

PlainSource *plain_source_new(const Input *input, Fault **fault)
{
    g_autoptr(PlainSource) plain = g_new(PlainSource, 1);
    *plain = (PlainSource){ .original = input->source };
    SourceSize size = source_size(input->source);
    if (size.compression == COMPRESSION_NONE)
        return check_body_size(size.bytes, input->limits, fault) ? g_steal_pointer(&plain) : NULL;
    plain->spool = limits_new_spool(input->limits);
    plain->unpacked = spool_source_of(plain->spool, COMPRESSION_NONE);
    return unpack(input, plain->spool, fault) ? g_steal_pointer(&plain) : NULL;
}

void plain_source_free(PlainSource *plain)
{
    spool_free(plain->spool);
    g_free(plain);
}

const RecordSource *plain_source_bytes(const PlainSource *plain)
{
    return plain->spool ? &plain->unpacked.source : plain->original;
}
