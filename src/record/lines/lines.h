/* For formats in which a line is a record. */
#pragma once

#include "src/record/format.h"

/* Begins a record with the next line that is not blank, without its line end. */
ParseResult lines_next(ReaderContext *context, Fault **fault);
