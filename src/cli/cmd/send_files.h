/* How put and sql send their input: a request for each file, until one does not succeed. */
#pragma once

#include "src/cli/command.h"

/* Where records go, as in { "/v1/records", "table", "orders" }. */
typedef struct {
    const char *path;
    const char *option;
    const char *value;
} Destination;

/* `inputs` is NULL-terminated. */
ExitStatus send_files(const Arguments *arguments, const Destination *destination,
                      const char *const *inputs);
