/* Reorders rows so that those of one plan come together, where the result stays the same.
 *
 * A key's first change goes into the first wave, its second into the second, and so on. No change
 * is dropped, so each is still checked and counted as it would be alone. The order of the locks
 * does change, which other transactions can notice: see contention.h.
 */
#pragma once

#include "src/write/plan/plan.h"

enum {
    NO_WAVE = 0
};

/*
 * Sets each row's wave. Rows that share one, other than NO_WAVE, have different keys. With
 * `in_order` no row moves, and a wave ends where a key comes again.
 */
void regroup_rows(Row **rows, size_t count, bool in_order);

/* Whether these rows might go faster in another order, here or in a driver's bulk call. */
bool regroup_could_help(const Row *rows, size_t count);
