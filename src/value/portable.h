/* Types by names that mean the same for every engine, such as decimal(9,2) or text[]. */
#pragma once

#include "pool/driver/table.h"
#include "src/core/fault.h"

/* Appends the name of the narrowest portable type that holds every value of `type`. */
void portable_type_append(GString *text, const Type *type);

/* Appends a column as `column_types` states it. `type` is a portable name. */
void column_types_append(GString *list, const char *name, const char *type, bool not_null);

/* Reads `id:bigint not null, "a,b":text` as a table without a name, or is FAULT_BAD_REQUEST. */
Table *column_types_read(const char *list, Fault **fault);
