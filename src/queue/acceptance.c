#include "src/queue/acceptance.h"

#include "src/core/json.h"
#include "src/queue/backlog.h"
#include "src/queue/body_check.h"
#include "src/queue/direct_attempts.h"
#include "src/queue/envelope.h"
#include "src/write/ledger/digest.h"
#include "src/write/plan/request_records.h"

enum {
    USUAL_PLACES_SIZE = 256,
    LARGEST_BATCH = 1024,
    LARGEST_BATCH_BYTES = 2 * 1024 * 1024,
};

/* A request on its way to the disk. */
typedef struct {
    Queue *queue;
    Request *request;
    Backlog *backlog;
    int64_t bytes;
    bool has_own_key; /* the one that `auto` gave it, of which its sender knows nothing */
    GList link;

    /* These belong to the worker, with the request's write. */
    NewEntry new;
    int64_t records;
    char *envelope; /* NULL until it is prepared */
    char *digests[2];
    Arena *arena; /* for the name of its body's file, if it needs one */
    Fault *fault;
} Arrival;

typedef struct {
    Queue *queue;
    GPtrArray *arrivals;
    GStringChunk *places; /* copies, since a reload may free a pool's settings */
} ArrivalBatch;

static bool may_have_written(const WriteRequest *write)
{
    return write->has_lost_commit || write_result_has_kept_any(&write->result);
}

/* A key makes `retry` safe for a sender that has it. Any other must learn what was written. */
static void forget_own_key(WriteRequest *write)
{
    WriteResult *result = &write->result;

    write->idempotency_key = NULL;
    if (result->outcome != OUTCOME_RETRY && result->outcome != OUTCOME_PARTIAL)
        return;
    if (write->has_lost_commit) {
        result->outcome = OUTCOME_UNKNOWN;
        result->fault->code = FAULT_COMMIT_UNKNOWN;
    } else if (write_result_has_kept_any(result)) {
        result->outcome = OUTCOME_PARTIAL;
    }
}

static void refuse(Request *request, bool has_own_key, Fault *taken)
{
    WriteRequest *write = request_write(request);
    WriteResult *result = &write->result;

    write_result_fail(result, taken);
    if (fault_blame(taken) == BLAME_DATA && write->options.rollback_on_failure)
        result->outcome = OUTCOME_RETRY;
    if (result->outcome == OUTCOME_FAILURE && may_have_written(write))
        result->outcome = OUTCOME_RETRY;
    if (has_own_key)
        forget_own_key(write);
    else if (write->idempotency_key && result->outcome != OUTCOME_FAILURE)
        result->outcome = OUTCOME_RETRY;
    request_finish(request, NULL);
}

static void acknowledge(const Arrival *arrival)
{
    WriteResult *result = &request_write(arrival->request)->result;

    write_result_clear(result);
    result->outcome = OUTCOME_QUEUED;
    result->queued = arrival->records;
    result->replayed = arrival->new.result == APPENDED_BEFORE;
    arrival->queue->accepted += !result->replayed;
    json_add_text(request_members(arrival->request), "id", arrival->new.id.text);
    request_finish(arrival->request, NULL);
}

static void arrival_end(Arrival *arrival)
{
    backlog_end_arrival(arrival->backlog, arrival->bytes);
    if (arrival->fault)
        refuse(arrival->request, arrival->has_own_key, arrival->fault);
    else
        acknowledge(arrival);
    g_free(arrival->envelope);
    g_free(arrival->digests[0]);
    g_free(arrival->digests[1]);
    g_clear_pointer(&arrival->arena, arena_free);
    g_free(arrival);
}

static bool store_body(Arrival *arrival, Arena *arena)
{
    return content_make(&arrival->new.entry.body, request_write(arrival->request)->source,
                        store_content_directory(arrival->queue->store), arena, &arrival->fault);
}

/* On a worker: all that comes before the store's transaction, but for copying a small body. */
static void prepare(void *data)
{
    Arrival *arrival = data;
    WriteRequest *write = request_write(arrival->request);
    NewEntry *new = &arrival->new;

    request_take_format_from_zip(write);
    if (!body_check(write, &arrival->records, &arrival->fault))
        return;
    if (new->entry.key && !arrival->has_own_key &&
        !digest_both(write, &arrival->digests[0], &arrival->digests[1], &arrival->fault))
        return;
    new->digests[0] = arrival->digests[0];
    new->digests[1] = arrival->digests[1];
    new->envelope = arrival->envelope = envelope_encode(write);
    if (source_size(write->source).bytes > LARGEST_INLINE_CONTENT)
        store_body(arrival, arrival->arena = arena_new());
}

static void note_result(Arrival *arrival, const Fault *failure)
{
    const NewEntry *new = &arrival->new;
    bool may_be_stored = failure ? failure->code == FAULT_COMMIT_UNKNOWN : new->result == APPENDED;

    if (!may_be_stored)
        content_remove(store_content_directory(arrival->queue->store), new->entry.body.file);
    if (failure) {
        arrival->fault = fault_copy(failure);
        /* The request is not to blame, and can be sent again once the queue is mended. */
        if (failure->code == FAULT_QUEUE_DAMAGED)
            arrival->fault->code = FAULT_UNAVAILABLE;
    } else if (new->result == APPEND_KEY_REUSED) {
        digest_fail_as_reused(new->entry.key, &arrival->fault);
    }
}

static void append_batch(void *data)
{
    const ArrivalBatch *batch = data;
    g_autoptr(Arena) arena = arena_new();
    g_autoptr(GPtrArray) entries = g_ptr_array_sized_new(batch->arrivals->len);
    g_autoptr(Fault) failure = NULL;

    for (guint i = 0; i < batch->arrivals->len; i++) {
        Arrival *arrival = batch->arrivals->pdata[i];
        if (!arrival->envelope)
            prepare(arrival);
        if (!arrival->fault && (arrival->arena || store_body(arrival, arena)))
            g_ptr_array_add(entries, &arrival->new);
    }
    if (entries->len > 0)
        store_append(batch->queue->store, (NewEntry **)entries->pdata, entries->len, &failure);
    for (guint i = 0; i < batch->arrivals->len; i++) {
        Arrival *arrival = batch->arrivals->pdata[i];
        if (!arrival->fault)
            note_result(arrival, failure);
    }
}

/* Where the request belongs now. Its tenant may have moved or gone since it was admitted. */
static const char *place_of(const Arrival *arrival)
{
    const Admission *admission = request_admission(arrival->request);
    const PoolConfig *admitted = admission->pool;

    if (!tenant_is_removed(admission->tenant))
        return queue_next_place(admitted, tenant_config(admission->tenant));
    g_autoptr(Tenant) renamed = queue_find_tenant(arrival->queue, admitted->name, NULL);
    return renamed && !g_str_equal(tenant_name(renamed), admitted->name) ? admitted->place
                                                                         : NO_PLACE;
}

/* A move that the store was told of during the append may have come too early for this entry. */
static void follow_late_move(const Arrival *arrival)
{
    const char *place = place_of(arrival);

    if (!g_str_equal(place, arrival->new.place))
        store_note_move(arrival->queue->store, arrival->new.tenant, arrival->new.place, place);
}

static void start_batch(Queue *queue);

static void on_appended(void *data)
{
    g_autofree ArrivalBatch *batch = data;
    g_autoptr(GPtrArray) arrivals = batch->arrivals;
    Queue *queue = batch->queue;

    for (guint i = 0; i < arrivals->len; i++)
        follow_late_move(arrivals->pdata[i]);
    g_string_chunk_free(batch->places);
    queue->is_appending = false;
    start_batch(queue);
    backlogs_update(queue);
    for (guint i = 0; i < arrivals->len; i++)
        arrival_end(arrivals->pdata[i]);
}

/* Those that arrive during one fsync share the next. */
static void start_batch(Queue *queue)
{
    if (queue->is_appending || queue->arrivals.length == 0)
        return;
    ArrivalBatch *batch = g_new(ArrivalBatch, 1);
    *batch = (ArrivalBatch){ queue, g_ptr_array_new(), g_string_chunk_new(USUAL_PLACES_SIZE) };

    for (int64_t bytes = 0; queue->arrivals.length > 0 && bytes < LARGEST_BATCH_BYTES &&
                            batch->arrivals->len < LARGEST_BATCH;) {
        Arrival *arrival = g_queue_pop_head_link(&queue->arrivals)->data;
        bytes += arrival->arena ? 0 : arrival->bytes;
        arrival->new.place = g_string_chunk_insert(batch->places, place_of(arrival));
        g_ptr_array_add(batch->arrivals, arrival);
    }
    queue->is_appending = true;
    thread_pool_run(queue->service->completions, append_batch, on_appended, batch);
}

static void join_next_batch(void *data)
{
    Arrival *arrival = data;
    Queue *queue = arrival->queue;

    if (arrival->fault) {
        arrival_end(arrival);
        return;
    }
    g_queue_push_tail_link(&queue->arrivals, &arrival->link);
    start_batch(queue);
}

static void arrival_start(void *data)
{
    Arrival *arrival = data;

    if (body_check_is_quick(request_write(arrival->request)))
        join_next_batch(arrival);
    else
        limiter_run(&arrival->queue->slow_arrivals, prepare, join_next_batch, arrival);
}

/* NULL if there is no room, and it has refused the request. */
static Arrival *arrival_new(Queue *queue, Request *request, bool has_own_key)
{
    const char *tenant = request_admission(request)->pool->name;
    WriteRequest *write = request_write(request);
    int64_t bytes = source_size(write->source).bytes + ENTRY_OVERHEAD;
    Fault *fault = NULL;

    Backlog *backlog = backlog_begin_arrival(queue, tenant, bytes, &fault);
    if (!backlog) {
        refuse(request, has_own_key, fault);
        return NULL;
    }
    Arrival *arrival = g_new(Arrival, 1);
    *arrival = (Arrival){ queue, request, backlog, bytes, has_own_key, .link.data = arrival };
    arrival->new = (NewEntry){ tenant, write->client };
    arrival->new.entry = (QueueEntry){ write->admitted_at, .was_tried = may_have_written(write) };
    if (!has_own_key || arrival->new.entry.was_tried)
        arrival->new.entry.key = write->idempotency_key;

    request_wait(request, stay_with_worker, NULL);
    return arrival;
}

static bool queue_after_direct_attempt(Request *request)
{
    const Admission *admission = request_admission(request);
    WriteRequest *write = request_write(request);
    const WriteResult *result = &write->result;
    bool has_own_key = !admission->spec.idempotency_key;
    bool goes_to_queue = result->fault && fault_blame(result->fault) == BLAME_CIRCUMSTANCE &&
                         !result->has_uncounted_writes && !write->cancelled;
    Queue *queue = admission->service->queue;

    /* A refusal finishes the request, and the tenant's name is still needed. */
    request_ref(request);
    Arrival *arrival = goes_to_queue ? arrival_new(queue, request, has_own_key) : NULL;
    if (arrival)
        arrival_start(arrival);
    else if (!goes_to_queue && has_own_key)
        forget_own_key(write);
    direct_attempt_end(queue, admission->pool->name);
    request_unref(request);
    return goes_to_queue;
}

static bool is_out_of_reach(const Tenant *tenant)
{
    const Pool *pool = tenant_pool(tenant);
    PoolStats stats = pool_stats(pool);

    return pool_is_paused(pool) || (pool_failure(pool) && stats.active + stats.idle == 0);
}

/* With a key, a commit whose answer is lost is not doubled by queueing the request. */
static void prepare_direct_attempt(Request *request)
{
    WriteRequest *write = request_write(request);

    if (!write->idempotency_key) {
        g_autofree char *uuid = g_uuid_string_random();
        write->idempotency_key = g_string_chunk_insert(request_admission(request)->text, uuid);
    }
    /* If it commits and is then queued, only the ledger has its rejected records. */
    write->options.reject_source = true;
    request_set_fallback(request, queue_after_direct_attempt, LONGEST_DIRECT_WAIT);
}

bool acceptance_take_write(Queue *queue, Request *request)
{
    const Admission *admission = request_admission(request);
    WriteRequest *write = request_write(request);
    DeliveryMode mode = write->options.delivery;

    if (mode != DELIVERY_QUEUED)
        write->queued_since = backlogs_oldest(queue, admission->pool->name);
    if (mode == DELIVERY_DIRECT)
        return false;
    if (mode == DELIVERY_AUTO && !write->queued_since && !is_out_of_reach(admission->tenant)) {
        prepare_direct_attempt(request);
        direct_attempt_begin(queue, admission->pool->name);
        return false;
    }
    Arrival *arrival = arrival_new(queue, request, false);
    if (arrival)
        direct_attempts_await(queue, admission->pool->name, arrival_start, arrival);
    return true;
}
