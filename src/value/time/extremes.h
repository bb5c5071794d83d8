/* Times that only some engines hold: far years, zero dates, and times of more than a day. */
#pragma once

#include "src/value/conversion.h"

/* Whether the text is one of them. If the column does not hold it, convert_extreme_time says so. */
bool time_is_extreme(const Type *type, Span text);
bool convert_extreme_time(const Conversion *conversion, Span text);

/* For a SUBKIND_ELAPSED column. */
bool convert_elapsed_count(const Conversion *conversion, Number *count, EpochUnit unit);
