/* What sql and query share: a statement as the body, and the values of its parameters. */
#pragma once

#include "src/cli/arguments.h"
#include "src/pipeline/session_request.h"

extern const Option statement_flags[];

/* The second operand, or all of standard input if that is -. */
char *statement_text(const Arguments *arguments, Fault **fault);

/* The body to send: the SQL, or JSON that also has the --arg flags, as it tells `request`. */
char *statement_encode(SessionRequest *request, const Arguments *arguments, const char *sql);
