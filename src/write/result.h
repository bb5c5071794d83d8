/* What became of a request. */
#pragma once

#include "src/core/spool.h"

typedef enum {
    OUTCOME_SUCCESS,
    OUTCOME_FAILURE,
    OUTCOME_RETRY,
    OUTCOME_PARTIAL,
    OUTCOME_UNKNOWN,
    OUTCOME_QUEUED,
} Outcome;

typedef struct {
    int64_t written;
    int64_t skipped;
    int64_t rejected;
    int64_t extra; /* of those, how many more than one a script made of their record */
} Counts;

static inline void counts_add(Counts *total, Counts more)
{
    total->written += more.written;
    total->skipped += more.skipped;
    total->rejected += more.rejected;
    total->extra += more.extra;
}

static inline int64_t counts_total(Counts counts)
{
    return counts.written + counts.skipped + counts.rejected;
}

/* How many records of the input they stand for, which is what `skip` and `committed` count. */
static inline int64_t counts_of_input(Counts counts)
{
    return counts_total(counts) - counts.extra;
}

/* A zeroed WriteResult is an empty success. It counts only what was kept, even on failure. */
typedef struct {
    Outcome outcome;
    Fault *fault; /* NULL exactly on success, or if it is queued */
    Counts counts;
    int64_t committed;
    int64_t queued; /* records, if they were counted on their way into the queue */
    int64_t rows;   /* that users' SQL matched or returned */
    bool has_watermark;
    int64_t watermark;
    char *watermark_note; /* or NULL */
    bool replayed;
    bool dry_run;
    /* Raw SQL, or an error, ended the transaction that the request ran in. */
    bool transaction_ended;
    bool kept_pre_sql;
    /* Something may have been written that is in neither the counts nor the ledger. */
    bool has_uncounted_writes;

    /* Each is NULL while empty. */
    GPtrArray *ignored_fields;
    GPtrArray *warnings;
    GPtrArray *ddl; /* that create_table and add_columns ran, and that stays */
    GString *plans; /* these three hold the elements of a JSON array, with commas between */
    Spool *rejects;
    Spool *returned;
    char *source_prologue;
    char *source_epilogue;
} WriteResult;

void write_result_clear(WriteResult *result);

static inline bool write_result_has_kept_any(const WriteResult *result)
{
    return counts_total(result->counts) > 0 || result->kept_pre_sql;
}

/* Takes the fault, and sets the outcome that its blame and the counts call for. */
void write_result_fail(WriteResult *result, Fault *fault);

void write_result_warn(WriteResult *result, const char *format, ...) G_GNUC_PRINTF(2, 3);
void write_result_add_ignored_field(WriteResult *result, const char *name);
void write_result_add_ddl(WriteResult *result, const char *sql);

const char *outcome_name(Outcome outcome);

/*
 * Adds members to the open JSON object: all from "records" on, "error" included, except for the
 * two spools, which may be too large for memory and are the caller's to stream.
 */
void write_result_add_members(GString *json, const WriteResult *result);

/* The same without the counts, for a request that has no records. */
void write_result_add_remarks(GString *json, const WriteResult *result);

/* Adds a fault's code, message and whatever else it has to the open JSON object. */
void fault_add_members(GString *json, const Fault *fault);

/* The same as an object under `key`, or nothing if there is no fault. */
void json_add_fault(GString *json, const char *key, const Fault *fault);
