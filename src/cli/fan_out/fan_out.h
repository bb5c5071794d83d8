/* Sends one request to each database of a list or pattern, a few at a time. */
#pragma once

#include "src/cli/command.h"
#include "src/pipeline/session.h"

#define FAN_OUT_DESCRIPTION                                                                        \
    "\nDB may also be a list such as acme,beta or a pattern such as 't_*'. The command then runs " \
    "on each of those databases, names those on which it failed, and gives rows a first column "   \
    "\"database\"."

extern const Option fan_out_flags[];

/* Whether a DB operand is a list or a pattern. */
bool fan_out_applies(const char *operand);

/* A database on which the request has succeeded. */
typedef struct {
    const char *database;
    const Reply *reply;
    const Spool *rows; /* of a query, as NDJSON; else NULL */
} FanOutResult;

typedef struct {
    /* Each database gets a copy. One that only reads has its results taken in order of name. */
    const SessionRequest *request;
    bool prints_replies; /* as JSON, failures included */
    /* Called on the caller's thread. False makes that database a failure. */
    bool (*take)(void *context, const FanOutResult *result, Fault **fault);
    void *context;
    const bool *is_stopped; /* once `take` has set it, no more are begun; or NULL */
} FanOutTask;

/* For the databases of the first operand. Reports progress and failures. */
ExitStatus fan_out_run(const Arguments *arguments, const FanOutTask *task);

/* A copy of the request, for one database. */
SessionRequest *fan_out_request_for(const SessionRequest *request, const char *database);
