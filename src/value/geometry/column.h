/* What the converters of geometry columns share. */
#pragma once

#include "src/value/conversion.h"
#include "src/value/geometry/geometry.h"

/* Whether the value is a geometry in any of the spellings that values.md lists. */
bool geometry_read_value(const Conversion *conversion, Geometry *geometry);
