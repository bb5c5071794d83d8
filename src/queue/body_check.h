/* What is wrong with a body, as far as that can be told without its table. Blocks. */
#pragma once

#include "src/write/write_request.h"

/*
 * Fails only if the request would fail in any database, and leave nothing written. Adds the
 * records that it reads to `*count`.
 */
bool body_check(const WriteRequest *write, int64_t *count, Fault **fault);

/* Whether that takes too little time to hold up other requests. */
bool body_check_is_quick(const WriteRequest *write);
