/* Good records as bytes that need no parsing. A block depends on no other. A stored format. */
#pragma once

#include "src/record/source.h"

/* Starts zeroed. */
typedef struct {
    GString *bytes; /* NULL while it is empty */
    /* Where the latest names are in those: of a record as it was read, and of one that was made. */
    struct {
        size_t offset;
        size_t size;
    } signatures[2];
} RecordBlock;

/*
 * Adds a record, or all that a script has made of one. `cursor` gives their resendable text; with
 * NULL, that will be their source.
 */
void record_block_add(RecordBlock *block, const Record *records, size_t count,
                      const RecordCursor *cursor);

void record_block_clear(RecordBlock *block);

/*
 * Adds a block's records to the chunk, in whose arena the bytes must be. They are numbered on from
 * `*number`, and keep their own as `number_in_body`. False if the bytes are no block.
 */
bool record_block_decode(Span bytes, Chunk *chunk, int64_t *number);

/* For a record that was decoded. */
void record_block_append_resendable(const Record *record, GString *text);
