/*
 * A request as the service's own modules see it. Loop thread only, except that a running request's
 * write, members and rows belong to its worker.
 */
#pragma once

#include "src/service/metrics.h"
#include "src/service/request.h"

Request *request_ref(Request *request);
void request_unref(Request *request);

const RequestTimes *request_times(const Request *request);

/* Every operation has its database options and its result here, whether or not it writes. */
WriteRequest *request_write(Request *request);

/* Gives it an empty body of its own, in place of any that it had. */
void request_reset_body(Request *request);

/* More for the reply's JSON object, ready for json_add_*. */
GString *request_members(Request *request);

/* For the reply of a routed request: the members of its object `databases`. */
void request_set_databases(Request *request, Spool *taken);

/* Makes a successful reply consist of rows. */
void request_expect_rows(Request *request, ReplyFormat format);

/* Where the worker prints them. Each request_flush_rows starts another block. */
GString *request_rows(Request *request);

/* Streams the block to the caller, once that has read the one before. */
bool request_flush_rows(Request *request, Fault **fault);

/* Takes a waiting request out of its queue, and returns true; or has its work given up soon. */
typedef bool Withdraw(Request *request);

/* Leaves it waiting with a runner: a checkout, a client transaction, group commit or a timer. */
void request_wait(Request *request, Withdraw *withdraw, void *runner);
void *request_runner(const Request *request);

/* Returns true if it has left the request waiting again. The request's result is complete. */
typedef bool Fallback(Request *request);

/* Has request_finish ask `fallback` first, once, and cuts max_wait to `longest_wait`. */
void request_set_fallback(Request *request, Fallback *fallback, GTimeSpan longest_wait);

/* What is left of its max_wait. */
GTimeSpan request_wait_left(const Request *request);

/* Notes that it has a connection. */
Callback request_start;

/* Whether it has been submitted, and has not finished. */
bool request_is_in_progress(const Request *request);

/* Adds how far the client's latest upload with this id has got. False if none is under way. */
bool request_add_progress(const Service *service, const char *client, const char *id,
                          GString *json);

/* Every operation's `run` leads to this. `taken`, unless NULL, fails the request. */
void request_finish(Request *request, Fault *taken);

/* Says why it was cancelled. */
Fault *request_cancellation(const Request *request);

/* As request_cancel, but its sender is told who did it. An upload is refused at its next step. */
void request_cancel_for_operator(Request *request);

/* For the list of activity; NULL once it has finished. */
const char *request_state_name(const Request *request);
