/* A reply, told to a person. All but the counts and the plans go to standard error. */
#pragma once

#include "src/cli/client/reply.h"

/* Where a request's body came from. */
typedef struct {
    const char *name;       /* NULL if it is not input */
    int64_t lines_left_out; /* from the input's start, as the body is a part of it */
    int64_t records_left_out;
} Origin;

/* The error and its hint, if the reply has one. */
void summary_say_error(const Reply *reply, const Origin *origin);

/* Ignored fields and warnings, but for those already in the set `said`, which it adds to. */
void summary_say_warnings(const Reply *reply, const Origin *origin, GHashTable *said);

/* The first few. */
void summary_say_rejects(const Reply *reply, const Origin *origin);

void summary_print_plans(const Reply *reply);

/* As in "3 written, 1 rejected". */
char *summary_counts(Counts counts);
Counts reply_counts(const Reply *reply);

/* For a request without input: says its error, prints it if `as_json`, and gives its status. */
ExitStatus summary_conclude(const Reply *reply, bool as_json);
