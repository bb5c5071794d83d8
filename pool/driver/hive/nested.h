/* Arrays, maps and structs in the forms that each server can parse. */
#pragma once

#include "pool/driver/hive/nested_type.h"
#include "src/core/span.h"

/* These return false if the JSON document does not fit the type exactly. */

/* Appends it as JSON of the type with STRINGS_SCALARS. */
bool nested_append_for_spark(GString *text, const NestedType *type, Span document);

/* Appends it as in a text file, and adds each of its times to `times`, with a comma after it. */
bool nested_append_for_hive(GString *text, const NestedType *type, Span document, GString *times);
