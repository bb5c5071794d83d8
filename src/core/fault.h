/*
 * What went wrong, in the terms of a reply. As with GError, a function that can fail takes
 * `Fault **fault` last, sets it exactly when it fails, and accepts NULL for "don't tell me".
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#include "src/core/span.h"

/* Clients see these by name, so a name never changes. */
typedef enum {
    FAULT_BAD_REQUEST,
    FAULT_BAD_CONFIG,
    FAULT_UNAUTHORIZED,
    FAULT_FORBIDDEN,
    FAULT_NOT_FOUND,
    FAULT_UNKNOWN_DATABASE,
    FAULT_UNKNOWN_TABLE,
    FAULT_UNKNOWN_TRANSACTION,
    FAULT_TOO_LARGE,
    FAULT_NONTRANSACTIONAL,
    FAULT_SQL_ERROR,
    FAULT_KEY_REUSED,
    FAULT_FENCED,
    FAULT_KEY_EXPIRED,
    FAULT_QUEUE_DAMAGED,
    FAULT_TENANT_CHANGED,

    FAULT_BAD_INPUT,
    FAULT_BAD_VALUE,
    FAULT_UNMATCHED_FIELD,
    FAULT_UNMATCHED_COLUMN,
    FAULT_MISSING_KEY,
    FAULT_NO_MATCH,
    FAULT_CONSTRAINT,

    FAULT_POOL_EXHAUSTED,
    FAULT_QUEUE_FULL,
    FAULT_RATE_LIMITED,
    FAULT_UNAVAILABLE,
    FAULT_TIMEOUT,
    FAULT_DEADLOCK,
    FAULT_COMMIT_UNKNOWN,
} FaultCode;

typedef enum {
    BLAME_REQUEST,      /* it would fail again, whatever its records */
    BLAME_DATA,         /* the one kind that can make a record a reject */
    BLAME_CIRCUMSTANCE, /* the same request may succeed later */
} Blame;

typedef struct {
    FaultCode code;
    char *message; /* the thing and the cause; valid UTF-8, and never a secret */
    char *hint;    /* what to do about it, or NULL */
    char *column;  /* or NULL */
    char sqlstate[6];
    int64_t record;        /* from 1; 0 if unknown */
    int64_t line;          /* likewise */
    int64_t retry_after;   /* seconds before which it would fail again; 0 if unknown */
    bool duplicate_key;    /* a constraint fault that a unique index raised */
    bool deferred;         /* rows sent earlier were bad: see Bulk.may_defer */
    bool partial_rollback; /* the rollback that followed left rows written */
} Fault;

Fault *fault_new(FaultCode code, const char *format, ...) G_GNUC_PRINTF(2, 3);
Fault *fault_copy(const Fault *fault);
void fault_free(Fault *fault);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Fault, fault_free)

static inline void fault_clear(Fault **fault)
{
    if (fault)
        g_clear_pointer(fault, fault_free);
}

/* These return false, so that failing takes one line: `return fault_set(fault, ...);` */
bool fault_set(Fault **fault, FaultCode code, const char *format, ...) G_GNUC_PRINTF(3, 4);
bool fault_hint(Fault **fault, const char *format, ...) G_GNUC_PRINTF(2, 3);
bool fault_prefix(Fault **fault, const char *format, ...) G_GNUC_PRINTF(2, 3);
bool fault_pass(Fault **fault, Fault *taken);

const char *fault_code_name(FaultCode code);
/* FAULT_BAD_REQUEST for a name that is not known. */
FaultCode fault_code_from_name(const char *name);
Blame fault_blame(const Fault *fault);
/* For a failure that no record can have caused: one that would blame the data blames the SQL. */
void fault_blame_sql(Fault *fault);

/* Users' text fit for a message: quoted, escaped and cut to a readable length. */
typedef struct {
    char text[400];
} Excerpt;
Excerpt excerpt(Span text);

/* The same for a string, as an argument of a call. It lasts until the end of the statement. */
#define QUOTED(string) (excerpt(span_of(string)).text)
