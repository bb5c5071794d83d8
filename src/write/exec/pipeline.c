#include "src/write/exec/pipeline.h"

#include <inttypes.h>

#include "src/write/exec/transaction.h"
#include "src/write/exec/writer_thread.h"
#include "src/write/plan/planner.h"

enum {
    LARGE_BATCH = 1024 * 1024,
    SMALL_BATCH = 64 * 1024,
    /* Further requests make do with small batches, so that memory does not grow with them. */
    MOST_LARGE_FEEDS = 8,
};

static atomic_int large_feeds;

typedef struct {
    Job *job;
    Planner *planner;
    Reader *reader;
    Courier *courier;
    bool is_idle; /* the courier has no rows */
    int64_t records_read;
} Feed;

static bool wait_for_courier(Feed *feed, Fault **fault)
{
    feed->is_idle = true;
    return courier_wait(feed->courier, fault);
}

static bool plan_and_hand_over(Feed *feed, Batch *batch, Fault **fault)
{
    for (size_t handed = 0;; handed = batch->rows->len) {
        g_autoptr(Fault) failure = NULL;
        Planned planned = planner_plan(feed->planner, batch, feed->reader, feed->is_idle, &failure);
        feed->is_idle = false;
        if (batch->rows->len > handed && !courier_hand(feed->courier, batch_row(batch, handed),
                                                       batch->rows->len - handed, fault))
            return false;
        if (planned == PLANNED_ALL)
            return batch->rows->len > handed || wait_for_courier(feed, fault);
        if (!wait_for_courier(feed, fault))
            return false;
        if (planned == PLANNING_FAILED)
            return fault_pass(fault, g_steal_pointer(&failure));
    }
}

/* While the courier has one of the batches, the other is filled. */
static bool pump(Feed *feed, Batch **batches, size_t batch_bytes, Fault **fault)
{
    for (size_t turn = 0; !reader_at_end(feed->reader); turn = !turn) {
        Batch *batch = batches[turn] ? batches[turn] : (batches[turn] = batch_new());
        batch_clear(batch);
        g_autoptr(Fault) unreadable = NULL;
        reader_read(feed->reader, batch->chunk, batch_bytes, &unreadable);
        feed->job->request->progress = reader_position(feed->reader);

        /* The records before that point may hold an earlier error, or be due for a commit. */
        if (!plan_and_hand_over(feed, batch, fault))
            return false;
        feed->records_read += batch->rows->len;
        if (unreadable && !wait_for_courier(feed, fault))
            return false;
        if (unreadable && fault_blame(unreadable) == BLAME_DATA)
            return transaction_give_up(feed->job, g_steal_pointer(&unreadable), fault);
        if (unreadable)
            return fault_pass(fault, g_steal_pointer(&unreadable));
    }
    return wait_for_courier(feed, fault);
}

bool feed_records(Job *job, Fault **fault)
{
    const WriteRequest *request = job->request;
    g_autoptr(Planner) planner =
        planner_new(job->options, job->connection->dialect,
                    database_settings(job->database)->database_time_zone, job->tables, fault);
    g_autoptr(Reader) reader = planner ? planner_open_reader(planner, request, fault) : NULL;
    if (!reader)
        return false;
    planner_pass_over(planner, job_position(job));

    int64_t size = request->gzip ? INT64_MAX : spool_size(request->body);
    bool wants_large = size > SMALL_BATCH / 2;
    bool large = wants_large && large_feeds++ < MOST_LARGE_FEEDS;
    g_autoptr(Writer) writer = writer_new(job, reader);
    Feed feed = { job, planner, reader, courier_new(writer, large && size > LARGE_BATCH), true };
    Batch *batches[2] = { NULL };

    bool fed = pump(&feed, batches, large ? LARGE_BATCH : SMALL_BATCH, fault);

    courier_free(feed.courier);
    for (size_t i = 0; i < G_N_ELEMENTS(batches); i++)
        g_clear_pointer(&batches[i], batch_free);
    large_feeds -= wants_large;
    if (reader_traits(reader)->notice)
        report_warn(&job->request->report, "%s", reader_traits(reader)->notice);
    if (fed && feed.records_read < job->options->skip)
        report_warn(&job->request->report, "skip passes the last record, which is number %" PRId64,
                    feed.records_read);
    return fed;
}
