/* One request on one connection: what its parts share, and what outlives an attempt at it. */
#pragma once

#include "src/write/exec/contention.h"
#include "src/write/exec/reject_table.h"
#include "src/write/ledger/idempotency_lock.h"
#include "src/write/plan/target_set.h"
#include "src/write/result_builder.h"

typedef enum {
    SCOPE_OWN,    /* it begins and commits transactions */
    SCOPE_CLIENT, /* a savepoint in the caller's transaction stands for one */
    SCOPE_NONE,   /* a dry run, or a statement that must have none */
} TransactionScope;

typedef struct {
    Connection *connection;
    SchemaCache *cache;
    WriteRequest *request;
    const WriteOptions *options;
    TransactionScope scope;
    ResultBuilder builder;
    Contention *contention;
    Ledger *ledger;            /* these three are NULL unless the request asks for them */
    IdempotencyLock *key_lock; /* of its idempotency key */
    RejectTable *reject_table; /* where its rejects are stored */
    GPtrArray *dry_run_tables; /* of Table: what a dry run would have created or altered; or NULL */

    /* Of the present attempt. */
    SchemaCheck *schema_check;
    TargetSet *targets;
    bool in_transaction;
    bool ran_pre_sql;
    bool ran_sql;           /* the user's own, of any kind */
    bool has_hidden_writes; /* the open transaction ran SQL or triggers, which may write to any
                               table */
    bool try_again;         /* it failed only to learn one of the things below */

    /* What earlier attempts have taught. */
    Freshness freshness;
    int changes_met; /* changes to tables, while the job stood at `changed_at` */
    int64_t changed_at;
    bool use_savepoints; /* what is sent must be undoable by itself */
    int64_t
        single_rows_until; /* records up to this one go alone, since a group's failure undid all */
    GHashTable
        *known_faults;     /* record number to Fault, for those whose failure undid all; or NULL */
    int64_t records_rerun; /* on account of those */
} Job;

/* The number of the last record that the job has dealt with. */
static inline int64_t job_position(const Job *job)
{
    return job->options->skip + counts_total(job->builder.counts);
}

/* How many of those records the open transaction holds. */
static inline int64_t job_uncommitted(const Job *job)
{
    return counts_total(job->builder.counts) - counts_total(job->request->result.counts);
}
