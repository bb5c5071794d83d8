/* A shaper for each table that a request writes to, and what is known of the shapes they give. */
#pragma once

#include "src/write/plan/shape_cache.h"
#include "src/write/plan/shaping.h"

typedef struct ShaperSet ShaperSet;

/* A record, and what is cached for its shape. */
typedef struct {
    const Record *record;
    CachedShape *cached;
} KnownRecord;

/* Borrows everything, and the targets that it is given. */
ShaperSet *shaper_set_new(const Shaping *shaping, const WriteOptions *options,
                          const InputLimits *limits);
void shaper_set_free(ShaperSet *shapers);

/* As shaper_apply. Without a target, no object is flattened. */
bool shaper_set_apply(ShaperSet *shapers, Target *target, const Record *record, Arena *arena,
                      KnownRecord *shaped, Fault **fault);

/* A full set must be replaced, so that input with ever new fields takes bounded memory. */
bool shaper_set_is_full(const ShaperSet *shapers);
