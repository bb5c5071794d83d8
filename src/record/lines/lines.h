/* For formats in which a line is a record. */
#pragma once

#include "src/record/format.h"

/* Begins the draft with the next line that is not blank, without its end. */
Step lines_next(Reading *reading, Fault **fault);
