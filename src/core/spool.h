/* Bytes that are appended and read back: in memory while small, else in an unlinked file. */
#pragma once

#include <stdatomic.h>

#include "src/core/fault.h"

/*
 * The room that spools share, on any threads. A space with a parent also counts against it, which
 * is how one tenant is kept to a share of the whole.
 */
typedef struct SpoolSpace {
    struct SpoolSpace *parent;
    const char *directory;       /* NULL: the parent's, or the system's for temporary files */
    _Atomic int64_t max_on_disk; /* or NO_LIMIT; past it, appending fails */
    int64_t max_in_memory;       /* or NO_LIMIT; past it, even small spools go to disk */
    bool is_one_request;         /* so that no room comes free by waiting */
    _Atomic int64_t on_disk;
    _Atomic int64_t in_memory;
} SpoolSpace;

/* Fails with FAULT_TOO_LARGE if that many bytes would not fit even in the empty space. */
bool spool_space_check_size(const SpoolSpace *space, uint64_t size, Fault **fault);

/* One thread at a time. */
typedef struct Spool Spool;

/* `space` must outlive the spool. */
Spool *spool_new(SpoolSpace *space);
void spool_free(Spool *spool);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Spool, spool_free)

/*
 * Fails, and appends nothing, when room or descriptors run out: with FAULT_TOO_LARGE if one request
 * has filled its space alone, else with FAULT_UNAVAILABLE.
 */
bool spool_append(Spool *spool, Span bytes, Fault **fault);

int64_t spool_size(const Spool *spool);
void spool_truncate(Spool *spool, int64_t size);

/* Fills `buffer` unless the spool ends first. Returns the count, or -1. */
ssize_t spool_read(const Spool *spool, int64_t offset, char *buffer, size_t size, Fault **fault);

/* The whole content, until the next change; `data` is NULL if it is on disk. */
Span spool_in_memory(const Spool *spool);
