/*
 * The few records of a body that show how it spells dates and numbers. They are looked for only as
 * far as some tenant needs them, and once for all tenants. Any thread.
 */
#pragma once

#include "src/write/plan/convention_set.h"

typedef struct Witnesses Witnesses;

/* Borrows it all. */
Witnesses *witnesses_new(const WriteRequest *request, const Shaping *shaping, LookAheadOpener *open,
                         void *context);
void witnesses_free(Witnesses *witnesses);

RecordCursor *witnesses_open(Witnesses *witnesses);

/* Reads the body to its end. The result holds frames of a part, and changes no more. */
const Spool *witnesses_find_all(Witnesses *witnesses, Fault **fault);
