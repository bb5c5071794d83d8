#include "src/service/router/chained_spool.h"

enum {
    FULL_BLOCK = 28 * 1024,
    /* For all blocks together. Past it they are written as they are, however small. */
    MOST_BYTES_IN_BLOCKS = 4 * 1024 * 1024,
    WRITE_SIZE = 256 * 1024,
};

struct ChainedSpool {
    Spool *spool;
    GString *unwritten; /* frames, each after the SpoolExtent of its chain's previous one */
    GPtrArray *listed;  /* of Chain */
    size_t bytes_in_blocks;
};

ChainedSpool *chained_spool_new(SpoolSpace *space)
{
    ChainedSpool *spool = g_new(ChainedSpool, 1);
    *spool = (ChainedSpool){ spool_new(space), g_string_new(NULL), g_ptr_array_new() };
    return spool;
}

void chained_spool_free(ChainedSpool *spool)
{
    g_ptr_array_unref(spool->listed);
    g_string_free(spool->unwritten, true);
    spool_free(spool->spool);
    g_free(spool);
}

static size_t memory_of(const RecordBlock *block)
{
    return block->bytes ? block->bytes->allocated_len : 0;
}

static bool write_frames(ChainedSpool *spool, Fault **fault)
{
    GString *frames = spool->unwritten;
    bool is_written = spool_append(spool->spool, (Span){ frames->str, frames->len }, fault);

    g_string_truncate(frames, 0);
    return is_written;
}

static bool end_block(ChainedSpool *spool, Chain *chain, Fault **fault)
{
    GString *frames = spool->unwritten;

    g_string_append_len(frames, (const char *)&chain->last, sizeof chain->last);
    size_t start = frames->len;
    part_append_block(frames, FRAME_RECORDS, &chain->block);
    chain->last =
        (SpoolExtent){ spool_size(spool->spool) + (int64_t)start, (int64_t)(frames->len - start) };
    chain->size += chain->last.size;

    spool->bytes_in_blocks -= memory_of(&chain->block);
    record_block_clear(&chain->block);
    return frames->len < WRITE_SIZE || write_frames(spool, fault);
}

static bool end_all_blocks(ChainedSpool *spool, Fault **fault)
{
    for (guint i = 0; i < spool->listed->len; i++) {
        Chain *chain = spool->listed->pdata[i];
        chain->is_listed = false;
        if (chain->block.bytes && !end_block(spool, chain, fault))
            return false;
    }
    g_ptr_array_set_size(spool->listed, 0);
    return true;
}

bool chained_spool_add(ChainedSpool *spool, Chain *chain, const Record *records, size_t count,
                       const RecordCursor *cursor, Fault **fault)
{
    if (!chain->is_listed)
        g_ptr_array_add(spool->listed, chain);
    chain->is_listed = true;

    spool->bytes_in_blocks -= memory_of(&chain->block);
    record_block_add(&chain->block, records, count, cursor);
    spool->bytes_in_blocks += memory_of(&chain->block);
    if (chain->block.bytes->len >= FULL_BLOCK)
        return end_block(spool, chain, fault);
    return spool->bytes_in_blocks <= MOST_BYTES_IN_BLOCKS || end_all_blocks(spool, fault);
}

bool chained_spool_flush(ChainedSpool *spool, Fault **fault)
{
    return end_all_blocks(spool, fault) && write_frames(spool, fault);
}

const Spool *chained_spool_bytes(const ChainedSpool *spool)
{
    return spool->spool;
}

bool chained_spool_list(const ChainedSpool *spool, const Chain *chain, GArray *extents,
                        Fault **fault)
{
    g_autoptr(GArray) backwards = g_array_new(false, false, sizeof(SpoolExtent));

    for (SpoolExtent extent = chain->last; extent.size > 0;) {
        g_array_append_val(backwards, extent);
        if (spool_read(spool->spool, extent.offset - (int64_t)sizeof extent, (char *)&extent,
                       sizeof extent, fault) < 0)
            return false;
    }
    for (guint i = backwards->len; i-- > 0;)
        g_array_append_val(extents, g_array_index(backwards, SpoolExtent, i));
    return true;
}
