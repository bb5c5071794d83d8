/*
 * A query's `cast` option: rewrites a column's values for a target column of another type, which
 * would misread their usual form.
 */
#pragma once

#include "pool/driver/change.h"

typedef struct Casts Casts;

/* `list` is as in 2:bits,5:real, with columns counted from 1. Fails with FAULT_BAD_REQUEST. */
Casts *casts_new(const char *list, const Column *columns, guint count, Fault **fault);
void casts_free(Casts *casts);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Casts, casts_free)

/* The row as cast, valid until the next call. A value that would change is FAULT_BAD_VALUE. */
const Cell *casts_apply(Casts *casts, const Cell *cells, Fault **fault);
