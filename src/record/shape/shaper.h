/*
 * Turns a record as it was read into the flat one that is planned: objects give way to their
 * members, paths become fields, and what `set` and record_column ask for is added.
 */
#pragma once

#include "src/record/shape/field_tree.h"
#include "src/record/source.h"

typedef struct Shaper Shaper;

/* Borrows the rules and the limits. `guide` is copied. */
Shaper *shaper_new(const ShapingRules *rules, const ColumnGuide *guide, const InputLimits *limits);
void shaper_free(Shaper *shaper);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Shaper, shaper_free)

/*
 * The result lasts until the next call, the text of its values as long as `arena` and the record's,
 * and its shape as long as the shaper. A shape's position is among the shaper's. NULL for a bad
 * record, or with FAULT_TOO_LARGE.
 */
const Record *shaper_apply(Shaper *shaper, const Record *record, Arena *arena, Fault **fault);

/* Grows with each new field and shape, so that its owner must in time replace the shaper. */
size_t shaper_bytes(const Shaper *shaper);
