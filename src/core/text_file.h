/* Reads a small file that a setting names, such as a schema or a token. */
#pragma once

#include "src/core/fault.h"

/* Drops any byte order mark. */
char *read_text_file(const char *path, Fault **fault);
