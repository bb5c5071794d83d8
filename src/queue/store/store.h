/*
 * The queue on disk: a SQLite database, and a file for each large body. A stored format: see
 * docs/queue_format.md. Any thread may call these, and all but store_next_figures and
 * store_note_move block.
 *
 * A series is what one run of the daemon accepted for one tenant. Its entries are numbered from 1,
 * and the ledger has a position for it. So a queue that comes back from a backup never gives a new
 * entry a number that the ledger has already passed.
 *
 * A series also has a place, which is a PoolConfig's. It is delivered to no other, since a name can
 * pass from one tenant to another.
 */
#pragma once

#include "src/queue/store/content.h"

typedef struct Store Store;

/* Makes the directory if it is missing. Fails if another process has the queue, or it is damaged.
 */
Store *store_open(const char *directory, Fault **fault);
void store_close(Store *store);

/* For content.h. */
const char *store_content_directory(const Store *store);

enum {
    SERIES_TOKEN_LENGTH = 16,
    ENTRY_OVERHEAD = 64, /* the bytes that an entry counts for, besides its body */
};

/* As clients see it: the series' token, a hyphen and the number. */
typedef struct {
    char text[SERIES_TOKEN_LENGTH + sizeof "-4294967295"];
} QueueId;

QueueId queue_id(const char *series_token, int64_t number);

typedef struct {
    int64_t pending;
    int64_t failed;
    int64_t with_rejects;
    int64_t bytes;
    int64_t oldest; /* when the first pending entry came, in microseconds since 1970; or 0 */
} QueueFigures;

/* Takes the next change, in the order of the commits; the caller frees `*tenant`. */
bool store_next_figures(Store *store, char **tenant, QueueFigures *figures);

/* The place of a series whose tenant was removed. */
#define NO_PLACE ""

/*
 * The tenant's series at `from`, or all of them if that is NULL, are now at `to`. Every later call
 * on the store has that on disk before it does anything else.
 */
void store_note_move(Store *store, const char *tenant, const char *from, const char *to);

/* A request, less what it shares with others, which is its envelope. */
typedef struct {
    int64_t accepted_at;
    const char *key; /* or NULL */
    bool was_tried;  /* directly, under that key, so it may have been written */
    Content body;
} QueueEntry;

/* Accepting. */

typedef struct {
    const char *tenant;
    const char *client;
    const char *place;
    const char *envelope;
    QueueEntry entry;
    const char *digests[2]; /* with a key: a repeat matches either */

    enum {
        APPENDED,
        APPENDED_BEFORE,
        APPEND_KEY_REUSED,
    } result;
    QueueId id;
} NewEntry;

/* All of them or none, with one fsync. */
bool store_append(Store *store, NewEntry *const *entries, size_t count, Fault **fault);

/* Delivering. */

typedef struct {
    QueueEntry entry;
    int64_t number;
    guint envelope;     /* among the run's */
    const char *damage; /* if not NULL, only `number` is of use */
} RunEntry;

/* The first pending entries of a tenant's oldest series. None can be dropped while it lasts. */
typedef struct {
    Store *store;
    int64_t series;
    const char *token;
    const char *tenant;
    const char *place;
    bool is_from_earlier_start;
    bool has_moved;       /* since anything of it was last dequeued */
    int64_t position;     /* the furthest that the ledger is known to have been */
    GArray *entries;      /* of RunEntry; empty if nothing is pending */
    GPtrArray *envelopes; /* their texts */
    Arena *arena;
} QueueRun;

/* At least one entry if there is any, and more within both limits. */
QueueRun *store_take_run(Store *store, const char *tenant, guint most_entries, size_t most_bytes,
                         Fault **fault);
void queue_run_free(QueueRun *run);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(QueueRun, queue_run_free)

static inline RunEntry *queue_run_entry(const QueueRun *run, size_t index)
{
    return &g_array_index(run->entries, RunEntry, index);
}

/* Takes the place from the run's series, and from any at that place that are older than the start.
 */
bool store_hold(QueueRun *run, Fault **fault);

/* The reply to the entries from `first` to `last`. */
typedef struct {
    int64_t first;
    int64_t last;
    const char *client; /* these two are NULL if they are not known */
    const char *reply;
} Receipt;

/* An entry that stays for an operator. */
typedef struct {
    bool has_failed; /* or else it is done, but for its rejects */
    const char *client;
    const char *reply;
    Content rejects;         /* as the reply lists them */
    const QueueEntry *entry; /* what a retry is to send; NULL if it is damaged */
    const char *envelope;
} KeptEntry;

typedef struct {
    size_t count;     /* of the run's first entries */
    int64_t position; /* where the ledger now stands */
    const Receipt *receipts;
    size_t receipt_count;
    const KeptEntry *kept; /* in place of receipts, for one entry */
} RunOutcome;

/* Ends the entries' time as pending. */
bool store_dequeue(const QueueRun *run, const RunOutcome *outcome, Fault **fault);

/* Operating. */

typedef enum {
    QUEUED_PENDING,
    QUEUED_FAILED,
    QUEUED_WITH_REJECTS,
    QUEUED_DONE,
    QUEUED_DROPPED,
    QUEUED_RETRIED,
} QueuedState;

/* Its text is in the caller's arena, and is NULL where it is not known or no longer kept. */
typedef struct {
    QueueId id;
    QueuedState state;
    const char *tenant;
    const char *place;
    const char *client;
    const char *envelope;
    const char *reply;
    const char *retried_as;
    QueueEntry entry; /* if it has an envelope */
    Content rejects;
} EntryReport;

/* Sets FAULT_NOT_FOUND, as store_find does for an id that it does not know. */
bool store_fail_as_unknown(const char *id, Fault **fault);

bool store_find(Store *store, const char *id, Arena *arena, EntryReport *report, Fault **fault);

/* Some entries of a tenant. `state` is one of the first three. */
typedef struct {
    const char *tenant;
    QueuedState state;
    const char *after;  /* an id, or NULL */
    const char *not_at; /* for pending ones: a place whose series are left out; or NULL */
} EntryFilter;

/* Of EntryReport, oldest first, without their contents. */
GArray *store_list(Store *store, const EntryFilter *filter, guint limit, Arena *arena,
                   Fault **fault);

/* Puts a kept entry at the end of its tenant's queue, under a new id. */
bool store_retry(Store *store, const char *id, QueueId *new_id, Fault **fault);
bool store_drop(Store *store, const char *id, Fault **fault);

/* These add to `*count` as they go. The first passes over damaged entries. */
bool store_retry_all(Store *store, const EntryFilter *filter, int64_t *count, Fault **fault);
bool store_drop_all(Store *store, const EntryFilter *filter, int64_t *count, Fault **fault);

/* Brings the filter's pending entries to the place that it leaves out, and adds to `*count`. */
bool store_release(Store *store, const EntryFilter *filter, int64_t *count, Fault **fault);

/*
 * Forgets old receipts, and gives some free space back: more readily if nothing is being delivered.
 * Sets `*has_more` if another call would do more.
 */
bool store_tidy(Store *store, bool is_quiet, bool *has_more, Fault **fault);
