/* A statement with its arguments as one JSON object: {"sql": "...", "args": [...]}. */
#pragma once

#include "src/write/sql/statement_body.h"

/* Fills in `body`, which then points into `text`. That is UTF-8, and is followed by a NUL. */
bool statement_json_read(StatementBody *body, Span text, Fault **fault);
