/* What sql and query share: a statement as the body, and the values of its parameters. */
#pragma once

#include "src/cli/arguments.h"
#include "src/pipeline/session_request.h"

extern const Option statement_flags[];

/* The second operand, or all of standard input if that is -. */
char *statement_text(const Arguments *arguments, Fault **fault);

/* Makes sql.args of the --arg flags. */
void statement_set_arguments(SessionRequest *request, const Arguments *arguments);
