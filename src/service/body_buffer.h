/*
 * A body on its way into a spool. It arrives in pieces of a few kilobytes, which cost the file
 * system several times what whole blocks do, so a few uploads at a time get a block to gather in.
 */
#pragma once

#include "src/core/spool.h"

/* Zero it, and set the first two. */
typedef struct {
    Spool *spool;
    guint *blocks_in_use; /* shared by all of one thread's intakes */
    char *block;
    size_t gathered;
} Intake;

bool intake_append(Intake *intake, Span bytes, Fault **fault);

/* After this the spool has it all. */
bool intake_finish(Intake *intake, Fault **fault);

/* Frees the spool too. */
void intake_clear(Intake *intake);
