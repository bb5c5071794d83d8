/*
 * A body on its way into a spool. It arrives in pieces of a few kilobytes, which cost the file
 * system several times what whole blocks do, so a few uploads at a time get a block to gather in.
 */
#pragma once

#include "src/core/spool.h"

/* Zero it, and set the first two. */
typedef struct {
    Spool *spool;
    guint *blocks_in_use; /* shared by all of one thread's body buffers */
    char *block;
    size_t gathered;
} BodyBuffer;

bool body_buffer_append(BodyBuffer *buffer, Span bytes, Fault **fault);

/* After this the spool has it all. */
bool body_buffer_flush(BodyBuffer *buffer, Fault **fault);

/* Gives back the block, and leaves the spool. */
void body_buffer_release(BodyBuffer *buffer);
