/* The plain path: writes one record with standard SQL. Every faster path must match its effect. */
#pragma once

#include "src/write/exec/returned_rows.h"

/*
 * Sets the row's result. After a failure the caller must undo whatever was sent. `returned` may be
 * NULL, to drop the rows that come back.
 */
bool single_row_write(Connection *connection, Row *row, ReturnedRows *returned, Fault **fault);
