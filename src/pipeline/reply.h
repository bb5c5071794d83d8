/* The service's reply. Its rejects and returned rows are spooled, since there may be millions. */
#pragma once

#include <stdio.h>

#include "src/core/json_tree.h"
#include "src/pipeline/observer.h"
#include "src/write/result.h"

typedef struct Reply Reply;

Reply *reply_new(void);
void reply_free(Reply *reply);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Reply, reply_free)

bool reply_append(Reply *reply, Span json, Fault **fault);
bool reply_finish(Reply *reply, Fault **fault);

/* For a request that got no reply, or whose rows went to a receiver. `fault` may be NULL. */
Reply *reply_from_outcome(Outcome outcome, const Fault *fault);

/* A request that is queued has the outcome success here, since its sender is done with it. */
Outcome reply_outcome(const Reply *reply);
bool reply_is_queued(const Reply *reply);

Counts reply_counts(const Reply *reply);
void reply_add_counts(const Reply *reply, Counts *total);
int64_t reply_records(const Reply *reply);

/* As in "3 written, 1 rejected". */
char *counts_format(Counts counts);

/* False unless the request claimed a watermark. `*note` may be NULL. */
bool reply_watermark(const Reply *reply, int64_t *position, const char **note);

/* In a reply to OPERATION_DEFAULTS: the pool's value for the option, or NULL. */
const char *reply_default(const Reply *reply, const char *option);

/* Where a request's body came from, by which the places in its reply are named. */
typedef struct {
    const char *name;       /* NULL if it is not input */
    int64_t lines_left_out; /* from the input's start, as the body is a part of it */
    int64_t records_left_out;
} InputOrigin;

/* NULL if the reply has no error. */
const Fault *reply_fault(const Reply *reply);

/* May change the cause. False stops the visits. */
typedef bool RejectVisitor(void *context, Fault *cause, Fault **fault);
bool reply_for_each_reject(const Reply *reply, RejectVisitor *visit, void *context, Fault **fault);

/*
 * Reports ignored fields and warnings, after `origin` unless that is NULL. Leaves out those in the
 * set `seen`, and adds the others to it.
 */
void reply_report_warnings(const Reply *reply, const Observer *observer, const char *origin,
                           GHashTable *seen);

/* All of it but the two lists, each of which holds only its size in bytes here. */
const JsonNode *reply_json(const Reply *reply);

/* From a reply's error, or from one of its rejects. */
Fault *fault_from_json(const JsonNode *json);

typedef enum {
    LIST_REJECTS,
    LIST_RETURNED,
    LIST_COUNT
} ReplyList;

/*
 * JSON records, or NULL if the reply has no such list. Those of a routed request are of all its
 * databases, and each returned row starts with `database`.
 */
const Spool *reply_list(const Reply *reply, ReplyList list);

/* As it came, on one line. */
bool reply_print(const Reply *reply, FILE *stream, Fault **fault);
