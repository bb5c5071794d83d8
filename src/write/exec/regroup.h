/* Reorders rows so that those of one plan come together, where the result stays the same.
 *
 * A key's first change goes into the first wave, its second into the second, and so on. No change
 * is dropped, so each is still checked and counted as it would be alone. The order of the locks
 * does change, which other transactions can notice: see contention.h.
 *
 * Where rows can collide, as in a second unique index, their order decides which is refused. Those
 * keep their order, and a wave ends where a key comes again. Only the deletes move, to the end of
 * their wave. A row that stays for longer can make a good record fail, which the plain path then
 * puts right, but it cannot let a bad one pass.
 */
#pragma once

#include "src/write/plan/plan.h"

enum {
    NO_WAVE = 0
};

typedef struct {
    bool in_order;        /* no row may move */
    bool deletes_stay;    /* none may move among rows that can collide */
    bool checks_in_order; /* see Driver.bulk_can_keep_order; without it such rows get no wave */
} RegroupLimits;

/* Sets each row's wave. Rows that share one, other than NO_WAVE, have different keys. */
void regroup_rows(Row **rows, size_t count, RegroupLimits limits);

/* Whether these rows might go faster in another order, here or in a driver's bulk call. */
bool regroup_could_help(const Row *rows, size_t count);
