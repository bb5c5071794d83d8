/* The one way from a request's bytes to the records that are planned, or that tables are made for.
 */
#pragma once

#include "src/write/plan/target.h"
#include "src/write/write_request.h"

/*
 * Opens the reader, and the steps after it that the options ask for. `expected_fields` is as in
 * Input. Which objects are flattened depends on the table, so they stay whole unless a `target` is
 * given. Borrows the request and the target.
 */
RecordCursor *request_records_open(const WriteRequest *request, GHashTable *expected_fields,
                                   const Target *target, Fault **fault);
