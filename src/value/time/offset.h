/* Offsets from UTC, in seconds east, and the ways in which programs write one after a time. */
#pragma once

#include <stdbool.h>

#include "src/core/span.h"

/* Z, UTC, +09:00, -0330, GMT+8. */
bool offset_read(Span text, int *offset);

/*
 * The same, an abbreviation that has only one meaning, or an offset with a zone's name beside it.
 * If there is only some other name, returns false and sets `name`.
 */
bool offset_read_suffix(Span text, int *offset, Span *name);
