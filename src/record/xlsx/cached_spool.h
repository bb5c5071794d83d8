/* A spool that is written once, in small pieces, and then read in small pieces at any offset. */
#pragma once

#include "src/core/spool.h"

typedef struct CachedSpool CachedSpool;

CachedSpool *cached_spool_new(Spool *taken);
void cached_spool_free(CachedSpool *spool);

bool cached_spool_append(CachedSpool *spool, Span bytes, Fault **fault);
int64_t cached_spool_size(const CachedSpool *spool);

/* The bytes must all be there. */
bool cached_spool_read(CachedSpool *spool, int64_t offset, char *buffer, size_t size,
                       Fault **fault);
