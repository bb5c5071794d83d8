/*
 * Many tenants' records in one spool. Each tenant has a chain of frames, in which each points back
 * to the one before, so memory holds only where the last is.
 */
#pragma once

#include "src/record/part/part.h"

typedef struct {
    int64_t offset;
    int64_t size;
} SpoolExtent;

/* Starts zeroed. */
typedef struct {
    RecordBlock block; /* not yet in the spool */
    bool is_listed;    /* among the chains that may have a block */
    SpoolExtent last;
    int64_t size; /* of all its frames */
} Chain;

typedef struct ChainedSpool ChainedSpool;

ChainedSpool *chained_spool_new(SpoolSpace *space);
void chained_spool_free(ChainedSpool *spool);

/* As record_block_add. The chain must stay where it is until the flush. */
bool chained_spool_add(ChainedSpool *spool, Chain *chain, const Record *records, size_t count,
                       const RecordCursor *cursor, Fault **fault);

/* After this any number of threads may read it. */
bool chained_spool_flush(ChainedSpool *spool, Fault **fault);

const Spool *chained_spool_bytes(const ChainedSpool *spool);

/* Appends the SpoolExtent of each of the chain's frames, in order. */
bool chained_spool_list(const ChainedSpool *spool, const Chain *chain, GArray *extents,
                        Fault **fault);
