/*
 * Puts each record through a script. All that are made of one record have its number and line, and
 * come together in one chunk. A record that the script drops stays, as one to be skipped.
 */
#pragma once

#include <stdatomic.h>

#include "src/record/script/script.h"
#include "src/record/source.h"

/* Takes `input`, and borrows the rest. Reading fails once `cancelled` is set. */
RecordCursor *script_cursor_open(Script *script, RecordCursor *input, const InputLimits *limits,
                                 const atomic_bool *cancelled);
