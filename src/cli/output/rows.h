/* Prints rows, which are JSON objects, on standard output. */
#pragma once

#include "src/core/spool.h"

bool rows_print_table(const Spool *json, Fault **fault);

/* Prints a table on a terminal, and otherwise an object a line. */
bool rows_print(const Spool *json, Fault **fault);
