/* How put and sql send their input: a request for each file, until one does not succeed. */
#pragma once

#include "src/cli/command.h"
#include "src/pipeline/session_request.h"

/* Where records go, as in { OPERATION_RECORDS, "table", "orders" }. */
typedef struct {
    OperationId operation;
    const char *option;
    const char *value;
} Destination;

/* `operands` are files and directories, NULL-terminated. */
ExitStatus send_files(const Arguments *arguments, const Destination *destination,
                      const char *const *operands);
