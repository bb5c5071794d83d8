/* Prints a reply for a person. All but the counts and the plans go to standard error. */
#pragma once

#include "src/cli/command.h"
#include "src/pipeline/reply.h"

/* Where a request's body came from. */
typedef struct {
    const char *name;       /* NULL if it is not input */
    int64_t lines_left_out; /* from the input's start, as the body is a part of it */
    int64_t records_left_out;
} InputOrigin;

/* The error and its hint, if the reply has one. */
void summary_print_error(const Reply *reply, const InputOrigin *origin);

/* The first few. */
void summary_print_rejects(const Reply *reply, const InputOrigin *origin);

void summary_print_plans(const Reply *reply);

/* As in "3 written, 1 rejected". */
char *summary_format_counts(Counts counts);

ExitStatus summary_exit_status(const Reply *reply);

/* For a request without input: prints its error, and all of it if `as_json`, and gives its status.
 */
ExitStatus summary_print_reply(const Reply *reply, bool as_json);
