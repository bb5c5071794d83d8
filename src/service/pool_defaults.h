/*
 * A pool's defaults describe what its usual senders send. A sender that prints the records itself,
 * as copy does, has them set aside here.
 */
#pragma once

#include "src/write/options.h"

typedef enum {
    IGNORE_NO_DEFAULTS,
    IGNORE_SPELLING_DEFAULTS, /* those that say how records, text and bytes are encoded */
    IGNORE_ALL_DEFAULTS,      /* also those that read values, and map and judge records */
} IgnoredDefaults;

/* The options that a request starts from. */
WriteOptions pool_defaults(const WriteOptions *of_pool, IgnoredDefaults ignored);
