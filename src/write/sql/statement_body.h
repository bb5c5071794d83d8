/* A request whose body is SQL, with sql.args for its parameters. */
#pragma once

#include "src/write/sql/template.h"
#include "src/write/write_request.h"

/* At least one statement, with as many parameters in all as the request has arguments. */
Template *statement_body_parse(const WriteRequest *request, const Dialect *dialect, Fault **fault);

/* A cell for each argument. NULL only on failure. */
const Cell *statement_body_arguments(const WriteRequest *request, const SchemaCache *cache,
                                     Arena *arena, Fault **fault);
