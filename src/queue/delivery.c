#include "src/queue/delivery.h"

#include <inttypes.h>

#include "src/queue/dequeue.h"
#include "src/queue/entry_reader.h"
#include "src/queue/merged_write.h"
#include "src/queue/tenant_check.h"
#include "src/write/exec/write.h"
#include "src/write/ledger/queue_position.h"

enum {
    LONGEST_RUN = 4096,
    LARGEST_RUN_BYTES = 1024 * 1024,
    /* Further tenants make do with short runs, so that memory does not grow with them. */
    MOST_LONG_RUNS = 2,
    SHORT_RUN_DIVISOR = 16,
};

static atomic_int steps_running;

struct Delivery {
    Store *store;
    char *tenant;
    char series[SERIES_TOKEN_LENGTH + 1];
    QueuePosition position;
    int64_t reported_data_loss;
    /* Halved when a run fails, down to 0: its first entry then goes alone, to learn why. */
    guint run_length;
    /* Set by a claim: the next entry may have been written, in part, under its key alone. */
    bool may_have_begun;
};

typedef struct {
    Delivery *delivery;
    Connection *connection;
    SchemaCache *cache;
    const Admission *admission;
    const WriteRequest *base;
    QueueRun *run;
    EntryReader *reader;
    DeliveryReport report;
} DeliveryStep;

Delivery *delivery_new(Store *store, const char *tenant)
{
    Delivery *delivery = g_new(Delivery, 1);
    *delivery = (Delivery){ store, g_strdup(tenant), .run_length = LONGEST_RUN };
    delivery->position.series = delivery->series;
    return delivery;
}

void delivery_free(Delivery *delivery)
{
    g_free(delivery->tenant);
    g_free(delivery);
}

static LogEntry log_about(const DeliveryStep *step, LogLevel level, const char *message,
                          int64_t number)
{
    LogEntry entry = log_entry(level, message);
    log_add_text(&entry, "database", step->delivery->tenant);
    log_add_text(&entry, "id", queue_id(step->run->token, number).text);
    return entry;
}

/* The entries in between have left the queue, so all that can be done is to say so. */
static void report_data_loss(DeliveryStep *step)
{
    Delivery *delivery = step->delivery;
    int64_t known = step->run->position;

    if (delivery->position.at >= known || delivery->reported_data_loss == known)
        return;
    delivery->reported_data_loss = known;
    step->report.data_losses++;
    LogEntry entry = log_about(step, LOG_LEVEL_ERROR,
                               "the database no longer has queued requests that it had committed, "
                               "as after a restore from a backup",
                               delivery->position.at + 1);
    log_add_text(&entry, "last_id", queue_id(step->run->token, known).text);
    log_write(&entry);
}

static Ledger *open_ledger(const DeliveryStep *step, Fault **fault)
{
    Connection *connection = step->connection;

    if (!write_options_set_timeouts(&step->base->options, connection, fault))
        return NULL;
    return ledger_open(connection, step->cache, true, fault);
}

static bool claim_position(DeliveryStep *step, bool *was_held, Fault **fault)
{
    g_autoptr(Ledger) ledger = open_ledger(step, fault);
    if (!ledger || !tenant_check_ledger(step->run, step->admission->pool, ledger, fault) ||
        !queue_position_claim(ledger, step->base->tenancy, &step->delivery->position, was_held,
                              fault))
        return false;
    step->delivery->may_have_begun = true;
    report_data_loss(step);
    return true;
}

/* Comes before the first entry is kept for an operator. */
static bool mark_first(const DeliveryStep *step, Fault **fault)
{
    g_autoptr(Ledger) ledger = open_ledger(step, fault);
    return ledger && queue_position_mark(ledger, step->base->tenancy, &step->delivery->position,
                                         queue_run_entry(step->run, 0)->number, fault);
}

/* Whether any of the first `count` entries has a mark. */
static bool find_marks(const DeliveryStep *step, size_t count, bool *has_marks, Fault **fault)
{
    g_autoptr(Ledger) ledger = open_ledger(step, fault);
    return ledger && queue_position_has_marks(
                         ledger, &step->delivery->position, queue_run_entry(step->run, 0)->number,
                         queue_run_entry(step->run, count - 1)->number, has_marks, fault);
}

static EndedEntries first_entries(const DeliveryStep *step, size_t count)
{
    return (EndedEntries){ step->run, count, step->delivery->position.at, step->admission };
}

static void count_records(DeliveryStep *step, const WriteResult *result)
{
    if (result->replayed)
        return;
    counts_add(&step->report.records, result->counts);
}

static bool dequeue_done(DeliveryStep *step, WriteRequest *const *writes, size_t count,
                         Fault **fault)
{
    EndedEntries ended = first_entries(step, count);
    bool has_rejects = writes && writes[0]->result.counts.rejected > 0;

    if (has_rejects && !mark_first(step, fault))
        return false;
    for (size_t i = 0; writes && i < count; i++)
        count_records(step, &writes[i]->result);
    if (has_rejects ? !dequeue_with_rejects(&ended, writes[0], fault)
                    : !dequeue_as_done(&ended, writes, fault))
        return false;
    step->report.delivered += (int64_t)count;
    return true;
}

static bool note_failure(DeliveryStep *step, const Fault *cause)
{
    LogEntry entry = log_about(step, LOG_LEVEL_WARNING, "a queued request failed, and is kept",
                               queue_run_entry(step->run, 0)->number);
    log_add_fault(&entry, cause);
    log_write(&entry);
    step->report.failed++;
    return true;
}

/* Any other cause for which an entry does not open may pass, and becomes the step's fault. */
static bool check_is_unreadable(Fault **cause, Fault **fault)
{
    if ((*cause)->code == FAULT_QUEUE_DAMAGED)
        fault_prefix(cause, "the queued request is damaged: ");
    else if ((*cause)->code != FAULT_BAD_REQUEST)
        return fault_pass(fault, g_steal_pointer(cause));
    return true;
}

static bool dequeue_unreadable(DeliveryStep *step, Fault *taken, Fault **fault)
{
    g_autoptr(Fault) cause = taken;
    EndedEntries ended = first_entries(step, 1);

    return check_is_unreadable(&cause, fault) && mark_first(step, fault) &&
           dequeue_as_unreadable(&ended, cause, fault) && note_failure(step, cause);
}

static bool dequeue_failed(DeliveryStep *step, const WriteRequest *write, Fault **fault)
{
    EndedEntries ended = first_entries(step, 1);

    /* One that is in doubt must not run again, even if the database has gone. */
    if (write->result.has_uncounted_writes && !step->connection->broken)
        mark_first(step, NULL);
    if (!write->result.has_uncounted_writes && !mark_first(step, fault))
        return false;
    count_records(step, &write->result);
    return dequeue_as_failed(&ended, write, fault) && note_failure(step, write->result.fault);
}

static bool may_pass(const WriteResult *result)
{
    const Fault *fault = result->fault;
    return fault && !result->has_uncounted_writes &&
           (fault_blame(fault) == BLAME_CIRCUMSTANCE || fault->code == FAULT_UNKNOWN_DATABASE ||
            fault->code == FAULT_FENCED);
}

static bool dequeue_refused(DeliveryStep *step, WriteRequest *write, Fault **fault)
{
    WriteResult *result = &write->result;

    /* The error is the request's own only if the ledger is still as it was. */
    if (!result->has_uncounted_writes) {
        bool was_held = false;
        if (!claim_position(step, &was_held, fault))
            return false;
        if (!was_held)
            return true;
        if (write->options.rollback_on_failure) {
            step->report.verdict = DELIVERY_HELD;
            step->delivery->run_length = 0;
            return fault_pass(fault, g_steal_pointer(&result->fault));
        }
    }
    return dequeue_failed(step, write, fault);
}

/* A request that goes alone has a key, so that it can resume, and its rejects outlive a crash. */
static void write_under_key(DeliveryStep *step, WriteRequest *write)
{
    QueueId id = queue_id(step->run->token, queue_run_entry(step->run, 0)->number);

    if (!write->idempotency_key)
        write->idempotency_key = arena_printf(step->run->arena, "queue %s", id.text).data;
    write_in_own_transactions(step->connection, step->cache, write);
}

static bool key_may_have_expired(const DeliveryStep *step, const QueueEntry *entry)
{
    GTimeSpan keep = schema_cache_settings(step->cache)->ledger_keep;
    return keep != NO_LIMIT && g_get_real_time() - entry->accepted_at > keep;
}

/* A repeat writes nothing, so it has not moved the position. Its key will not last as long. */
static bool pass_repeat(const DeliveryStep *step, Fault **fault)
{
    const QueuePosition *position = &step->delivery->position;
    g_autoptr(Ledger) ledger = open_ledger(step, fault);
    return ledger && queue_position_move(ledger, position, position->to, fault);
}

static bool deliver_alone(DeliveryStep *step, bool is_marked, Fault **fault)
{
    Delivery *delivery = step->delivery;
    const RunEntry *entry = queue_run_entry(step->run, 0);
    g_auto(EntryWrite) alone = { 0 };
    WriteRequest *write = &alone.write;
    Fault *failure = NULL;

    delivery->run_length = 2;
    if (!entry_write_open(&alone, step->reader, entry, &failure))
        return dequeue_unreadable(step, failure, fault);
    delivery->position.to = entry->number;
    write->queue_position = &delivery->position;
    write->needs_known_key =
        (is_marked || entry->entry.was_tried) && key_may_have_expired(step, &entry->entry);
    write_under_key(step, write);

    if (may_pass(&write->result))
        return fault_pass(fault, g_steal_pointer(&write->result.fault));
    if (write->result.fault)
        return dequeue_refused(step, write, fault);
    if (write->result.replayed && !pass_repeat(step, fault))
        return false;
    delivery->position.at = entry->number;
    return dequeue_done(step, &write, 1, fault);
}

/* If the entry went alone, the ledger has its reply and its rejects. */
static bool recall_entry(DeliveryStep *step, bool is_marked, Fault **fault)
{
    g_auto(EntryWrite) recalled = { 0 };
    WriteRequest *write = &recalled.write;
    WriteResult *result = &write->result;
    g_autoptr(Fault) failure = NULL;

    if (!entry_write_open(&recalled, step->reader, queue_run_entry(step->run, 0), &failure))
        return is_marked ? dequeue_unreadable(step, g_steal_pointer(&failure), fault)
                         : dequeue_done(step, NULL, 1, fault);
    write->needs_known_key = true;
    write_under_key(step, write);
    if (may_pass(result))
        return fault_pass(fault, g_steal_pointer(&result->fault));
    if (!result->fault || !is_marked)
        return dequeue_done(step, result->fault ? NULL : &write, 1, fault);

    if (result->fault->code == FAULT_KEY_EXPIRED) {
        fault_clear(&result->fault);
        result->fault =
            fault_new(FAULT_KEY_EXPIRED, "the request failed in another copy of the queue, and the "
                                         "ledger does not show that it was written since");
        fault_hint(&result->fault, "look in the table, and then retry it or drop it");
    }
    return dequeue_failed(step, write, fault);
}

/* For entries that the position has passed, though the store was not told, or is from a backup. */
static bool dequeue_passed(DeliveryStep *step, Fault **fault)
{
    bool has_marks = false;
    size_t count = 0;

    while (count < step->run->entries->len &&
           queue_run_entry(step->run, count)->number < step->delivery->position.at)
        count++;
    for (; count > 0; count /= 2) {
        if (!find_marks(step, count, &has_marks, fault))
            return false;
        if (!has_marks)
            return dequeue_done(step, NULL, count, fault);
    }
    return recall_entry(step, has_marks, fault);
}

static bool deliver_merged(DeliveryStep *step, const QueuedWrites *writes, Fault **fault)
{
    Delivery *delivery = step->delivery;
    QueuePosition *position = &delivery->position;
    g_autoptr(Fault) failure = NULL;

    position->to = queue_run_entry(step->run, writes->count - 1)->number;
    if (merged_write_run(step->connection, step->cache, position, writes, &failure)) {
        position->at = position->to;
        delivery->run_length =
            MIN(MAX(delivery->run_length, (guint)writes->count * 4), LONGEST_RUN);
        return dequeue_done(step, writes->requests, writes->count, fault);
    }
    /* Even a lost connection may be one request's doing, if the server drops it for its size. */
    delivery->run_length = (guint)writes->count / 2;
    if (step->connection->broken || failure->code == FAULT_COMMIT_UNKNOWN ||
        failure->code == FAULT_FENCED)
        return fault_pass(fault, g_steal_pointer(&failure));
    return true;
}

static bool deliver_next(DeliveryStep *step, Fault **fault)
{
    guint most = MIN(step->run->entries->len, step->delivery->run_length);
    g_auto(MergedRun) merged =
        merged_run_gather(step->reader, most, step->delivery->may_have_begun);
    QueuedWrites writes = { (WriteRequest **)merged.requests->pdata, (guint *)merged.kinds->data,
                            merged.requests->len };
    step->delivery->may_have_begun = false;
    return writes.count > 0 ? deliver_merged(step, &writes, fault)
                            : deliver_alone(step, false, fault);
}

/* An engine without transactions can have no ledger, so waiting would not help. */
static bool fail_without_ledger(DeliveryStep *step, Fault **fault)
{
    EndedEntries ended = { step->run, 1, step->run->position, step->admission };
    g_auto(EntryWrite) refused = { 0 };
    WriteResult *result = &refused.write.result;
    g_autoptr(Fault) cause = NULL;

    if (!entry_write_open(&refused, step->reader, queue_run_entry(step->run, 0), &cause))
        return check_is_unreadable(&cause, fault) && dequeue_as_unreadable(&ended, cause, fault) &&
               note_failure(step, cause);
    result->outcome = OUTCOME_FAILURE;
    fault_set(&result->fault, FAULT_NONTRANSACTIONAL,
              "%s has no transactions, so it cannot take queued requests",
              step->connection->dialect->name);
    fault_hint(&result->fault,
               "send what penstock queue show --body prints with delivery=direct, and drop this");
    return dequeue_as_failed(&ended, &refused.write, fault) && note_failure(step, result->fault);
}

static bool follow_move(const DeliveryStep *step, Fault **fault)
{
    g_autoptr(Ledger) ledger = open_ledger(step, fault);
    return ledger && tenant_check_move(step->run, step->admission->pool, ledger, fault);
}

static bool deliver_run(DeliveryStep *step, Fault **fault)
{
    Delivery *delivery = step->delivery;

    if (step->run->entries->len == 0)
        return true;
    if (!step->connection->dialect->has_transactions)
        return fail_without_ledger(step, fault);
    if (!g_str_equal(step->run->place, step->admission->pool->place))
        return follow_move(step, fault);
    if (!g_str_equal(delivery->series, step->run->token)) {
        g_strlcpy(delivery->series, step->run->token, sizeof delivery->series);
        *delivery->position.owner = '\0';
        delivery->reported_data_loss = 0;
    }
    if (!*delivery->position.owner && !claim_position(step, &(bool){ false }, fault))
        return false;
    if (queue_run_entry(step->run, 0)->number <= delivery->position.at)
        return dequeue_passed(step, fault);

    /* An entry that another copy of the queue has kept may since have been retried, by its key. */
    bool has_marks = false;
    if (delivery->may_have_begun && !find_marks(step, step->run->entries->len, &has_marks, fault))
        return false;
    if (!has_marks)
        return deliver_next(step, fault);
    bool is_marked = false;
    return find_marks(step, 1, &is_marked, fault) && deliver_alone(step, is_marked, fault);
}

DeliveryReport delivery_step(Delivery *delivery, Connection *connection, SchemaCache *cache,
                             const Admission *admission, const WriteRequest *base)
{
    guint divisor = steps_running++ < MOST_LONG_RUNS ? 1 : SHORT_RUN_DIVISOR;
    Fault *fault = NULL;
    g_autoptr(QueueRun) run = store_take_run(delivery->store, delivery->tenant,
                                             MIN(delivery->run_length, LONGEST_RUN / divisor),
                                             LARGEST_RUN_BYTES / divisor, &fault);
    g_autoptr(EntryReader) reader = entry_reader_new(run, base, admission->pool->directory != NULL);
    DeliveryStep step = { delivery, connection, cache, admission, base, run, reader };

    if (!run || !deliver_run(&step, &fault)) {
        /* A commit may have taken effect, or may yet, so the ledger has to be asked again. */
        *delivery->position.owner = '\0';
        bool is_held = step.report.verdict == DELIVERY_HELD || fault->code == FAULT_TENANT_CHANGED;
        step.report.verdict = is_held ? DELIVERY_HELD : DELIVERY_WAITS;
        step.report.fault = fault;
    }
    steps_running--;
    return step.report;
}
