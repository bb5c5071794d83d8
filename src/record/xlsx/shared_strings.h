/* The table of strings that cells refer to by number. It may be as large as all the sheets. */
#pragma once

#include "src/record/xlsx/package.h"

typedef struct SharedStrings SharedStrings;

/* `part` may be NULL. */
SharedStrings *shared_strings_read(Package *package, const char *part, Fault **fault);
void shared_strings_free(SharedStrings *strings);

/* `number` is a cell's stored value. */
bool shared_strings_append(SharedStrings *strings, const char *number, GString *text,
                           Fault **fault);
