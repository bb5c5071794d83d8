/* The one way from a request's bytes to its records, for the planner and for making tables. */
#pragma once

#include "src/write/plan/shaping.h"

/*
 * Opens the reader, and the steps after it that do not depend on the table. The records have the
 * envelopes that `shaping` needs. `expected_fields` is as in Input. Borrows the first two.
 */
RecordCursor *request_records_open(const WriteRequest *request, const Shaping *shaping,
                                   GHashTable *expected_fields, Fault **fault);

/* Goes by the name of the file in it. What is wrong with the zip is left for the reader. */
void request_take_format_from_zip(WriteRequest *request);
