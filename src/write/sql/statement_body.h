/* A request whose body is SQL, with its arguments in sql.args or beside it in JSON. */
#pragma once

#include "src/write/sql/template.h"
#include "src/write/write_request.h"

typedef struct {
    Value value;
    const char *type; /* these two are NULL where not given */
    const char *format;
} StatementArgument;

typedef struct {
    const WriteRequest *request;
    Arena *arena;
    Span sql;
    GArray *arguments; /* of StatementArgument */
} StatementBody;

/* It is the same for either way of sending a statement. The request must outlive it. */
StatementBody *statement_body_read(const WriteRequest *request, Fault **fault);
void statement_body_free(StatementBody *body);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(StatementBody, statement_body_free)

/* At least one statement, with a parameter for each argument and an argument for each parameter. */
Template *statement_body_parse(const StatementBody *body, const Dialect *dialect, Fault **fault);

/* A cell for each argument, which lasts as long as the body. NULL only on failure. */
const Cell *statement_body_cells(StatementBody *body, const SchemaCache *cache, Fault **fault);
