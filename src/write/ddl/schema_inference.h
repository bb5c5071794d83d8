/* Reads a request's whole body to learn which tables and columns are missing, and their types. */
#pragma once

#include "src/write/ddl/inferred_table.h"

/*
 * An array of InferredTable, in the order in which the records name their tables. If anything is
 * missing, fails on input that the write could not get past, with the reader's fault.
 */
GPtrArray *schema_inference_run(const DdlContext *ddl, Fault **fault);
