#include "src/service/body_buffer.h"

enum {
    BLOCK_SIZE = 256 * 1024,
    MOST_BLOCKS = 8,
};

bool body_buffer_flush(BodyBuffer *buffer, Fault **fault)
{
    Span gathered = { buffer->block, buffer->gathered };
    buffer->gathered = 0;
    return gathered.size == 0 || spool_append(buffer->spool, gathered, fault);
}

void body_buffer_release(BodyBuffer *buffer)
{
    if (buffer->block)
        --*buffer->blocks_in_use;
    g_clear_pointer(&buffer->block, g_free);
}

bool body_buffer_append(BodyBuffer *buffer, Span bytes, Fault **fault)
{
    if (!buffer->block && spool_size(buffer->spool) > BLOCK_SIZE &&
        *buffer->blocks_in_use < MOST_BLOCKS) {
        buffer->block = g_malloc(BLOCK_SIZE);
        ++*buffer->blocks_in_use;
    }
    if (!buffer->block)
        return spool_append(buffer->spool, bytes, fault);

    for (size_t done = 0; done < bytes.size;) {
        /* Each block ends on a multiple of its size in the file. */
        size_t room =
            BLOCK_SIZE - (size_t)(spool_size(buffer->spool) % BLOCK_SIZE) - buffer->gathered;
        size_t size = MIN(room, bytes.size - done);
        memcpy(buffer->block + buffer->gathered, bytes.data + done, size);
        buffer->gathered += size;
        done += size;
        if (size == room && !body_buffer_flush(buffer, fault))
            return false;
    }
    return true;
}
