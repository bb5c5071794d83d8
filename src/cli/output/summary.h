/* Prints a reply for a person. All but the counts and the plans go to standard error. */
#pragma once

#include "src/cli/command.h"
#include "src/pipeline/reply.h"

/* The error and its hint, if the reply has one. */
void summary_print_error(const Reply *reply, const InputOrigin *origin);

/* The first few. */
void summary_print_rejects(const Reply *reply, const InputOrigin *origin);

void summary_print_plans(const Reply *reply);

ExitStatus summary_exit_status(const Reply *reply);

/* For a request without input. Prints its error, and the whole reply if `as_json`. */
ExitStatus summary_print_reply(const Reply *reply, bool as_json);
