/*
 * A part is some of a body's records, read and put through any script: those of one tenant. Its
 * encoded form is a stored format, and needs nothing else to be read. It is a series of frames:
 * the head, any examples, the records, and perhaps a stop.
 */
#pragma once

#include "src/record/part/record_block.h"

/* These numbers are stored. */
typedef enum {
    FRAME_HEAD = 1,
    FRAME_EXAMPLES, /* a RecordBlock of those that show how the body spells dates and numbers */
    FRAME_RECORDS,  /* a RecordBlock */
    FRAME_STOP,     /* why the body could not be read further */
} FrameKind;

/* Each appends a frame. */
void part_append_head(GString *bytes, const char *digest, const InputTraits *traits);
void part_append_block(GString *bytes, FrameKind kind, const RecordBlock *block);
void part_append_stop(GString *bytes, const Fault *cause);

/* Reads the frame at `*offset` into the chunk, and moves on. */
bool part_read_block(const RecordSource *bytes, int64_t *offset, Chunk *chunk, int64_t *number,
                     Fault **fault);

/* The `open` of a source whose bytes are a part. */
RecordCursor *part_open_cursor(const Input *input, Fault **fault);

/* A part, from bytes that source_read_bytes once gave. */
typedef struct StoredPart StoredPart;

/* Borrows `bytes`. Fails with FAULT_BAD_REQUEST unless they start as a part does. */
StoredPart *stored_part_open(const RecordSource *bytes, Fault **fault);
void stored_part_free(StoredPart *part);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(StoredPart, stored_part_free)

const RecordSource *stored_part_source(const StoredPart *part);
