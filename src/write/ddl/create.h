/* create_table and add_columns. */
#pragma once

#include "src/write/ddl/schema_inference.h"

/* Makes the tables and columns that the request's records need, before its first transaction. */
bool create_missing_schema(DdlContext *ddl, Fault **fault);
