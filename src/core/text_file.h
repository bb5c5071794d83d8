/* Files that a setting or a flag names, such as a schema or a token. */
#pragma once

#include "src/core/fault.h"

/* For a small one. Drops any byte order mark. */
char *read_text_file(const char *path, Fault **fault);

/* Sets FAULT_BAD_REQUEST, with the cause that errno gives. Returns false. */
bool fail_to_write_file(const char *path, Fault **fault);
