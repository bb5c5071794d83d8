#include "src/service/body_buffer.h"

enum {
    BLOCK_SIZE = 256 * 1024,
    MOST_BLOCKS = 8,
};

static bool flush(Intake *intake, Fault **fault)
{
    Span gathered = { intake->block, intake->gathered };
    intake->gathered = 0;
    return gathered.size == 0 || spool_append(intake->spool, gathered, fault);
}

static void release_block(Intake *intake)
{
    if (intake->block)
        --*intake->blocks_in_use;
    g_clear_pointer(&intake->block, g_free);
}

bool intake_append(Intake *intake, Span bytes, Fault **fault)
{
    if (!intake->block && spool_size(intake->spool) > BLOCK_SIZE &&
        *intake->blocks_in_use < MOST_BLOCKS) {
        intake->block = g_malloc(BLOCK_SIZE);
        ++*intake->blocks_in_use;
    }
    if (!intake->block)
        return spool_append(intake->spool, bytes, fault);

    for (size_t done = 0; done < bytes.size;) {
        /* Each block ends on a multiple of its size in the file. */
        size_t room =
            BLOCK_SIZE - (size_t)(spool_size(intake->spool) % BLOCK_SIZE) - intake->gathered;
        size_t size = MIN(room, bytes.size - done);
        memcpy(intake->block + intake->gathered, bytes.data + done, size);
        intake->gathered += size;
        done += size;
        if (size == room && !flush(intake, fault))
            return false;
    }
    return true;
}

bool intake_finish(Intake *intake, Fault **fault)
{
    bool flushed = flush(intake, fault);
    release_block(intake);
    return flushed;
}

void intake_clear(Intake *intake)
{
    release_block(intake);
    g_clear_pointer(&intake->spool, spool_free);
}
