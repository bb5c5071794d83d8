#include "src/write/exec/read_loop.h"

#include <inttypes.h>

#include "src/core/thread_pool.h"
#include "src/write/exec/transaction.h"
#include "src/write/exec/writer.h"

enum {
    LARGE_BATCH = 1024 * 1024,
    SMALL_BATCH = 64 * 1024,
    /* Further requests make do with small batches, so that memory does not grow with them. */
    MOST_LARGE_LOOPS = 8,
};

static atomic_int large_loops;

typedef struct {
    Job *job;
    Planner *planner;
    RecordCursor *cursor;
    Writer *writer;
    bool overlaps; /* a second thread writes one batch while this one prepares the next */
    bool is_idle;  /* the writer has no rows */
    int64_t records_read;

    /* While there is a `writing`, these, the writer and the job belong to its thread. */
    Future *writing;
    Row *rows;
    size_t count;
    Fault *fault;
} ReadLoop;

static void write_rows(void *data)
{
    ReadLoop *loop = data;
    writer_write(loop->writer, loop->rows, loop->count, &loop->fault);
}

static bool wait_for_writer(ReadLoop *loop, Fault **fault)
{
    g_clear_pointer(&loop->writing, future_join);
    loop->is_idle = true;
    return !loop->fault || fault_pass(fault, g_steal_pointer(&loop->fault));
}

/* Waits for the rows before, and fails if they did. Without a thread, writes these at once. */
static bool submit_rows(ReadLoop *loop, Row *rows, size_t count, Fault **fault)
{
    if (!wait_for_writer(loop, fault))
        return false;
    loop->is_idle = false;
    loop->rows = rows;
    loop->count = count;
    loop->writing = loop->overlaps ? thread_pool_start(write_rows, loop, NULL) : NULL;
    return loop->writing || writer_write(loop->writer, rows, count, fault);
}

static bool plan_and_submit(ReadLoop *loop, Batch *batch, Fault **fault)
{
    for (size_t submitted = 0;; submitted = batch->rows->len) {
        g_autoptr(Fault) failure = NULL;
        PlannerStatus planned =
            planner_plan(loop->planner, batch, loop->cursor, loop->is_idle, &failure);
        loop->is_idle = false;
        /* Rows that were sent earlier have aborted the transaction, so it can take no more. */
        if (failure && failure->deferred)
            return fault_pass(fault, g_steal_pointer(&failure));
        if (batch->rows->len > submitted &&
            !submit_rows(loop, batch_row(batch, submitted), batch->rows->len - submitted, fault))
            return false;
        if (planned == PLANNED_ALL)
            return batch->rows->len > submitted || wait_for_writer(loop, fault);
        if (!wait_for_writer(loop, fault))
            return false;
        if (planned == PLANNING_FAILED)
            return fault_pass(fault, g_steal_pointer(&failure));
    }
}

/* While the writer thread has one of the batches, the other is filled. */
static bool write_all_batches(ReadLoop *loop, Batch **batches, size_t batch_bytes, Fault **fault)
{
    for (size_t turn = 0; !loop->cursor->at_end; turn = !turn) {
        Batch *batch = batches[turn] ? batches[turn] : (batches[turn] = batch_new());
        batch_clear(batch);
        g_autoptr(Fault) unreadable = NULL;
        record_cursor_read(loop->cursor, batch->chunk, batch_bytes, &unreadable);
        loop->job->request->progress = loop->cursor->position;

        /* The records before that point may hold an earlier error, or be due for a commit. */
        if (!plan_and_submit(loop, batch, fault))
            return false;
        if (batch->rows->len > 0)
            loop->records_read = batch_row(batch, batch->rows->len - 1)->record->number;
        if (unreadable && !wait_for_writer(loop, fault))
            return false;
        if (unreadable && fault_blame(unreadable) == BLAME_DATA)
            return transaction_fail_at_record(loop->job, g_steal_pointer(&unreadable), fault);
        if (unreadable)
            return fault_pass(fault, g_steal_pointer(&unreadable));
    }
    return wait_for_writer(loop, fault);
}

bool read_loop_run(Job *job, Fault **fault)
{
    const WriteRequest *request = job->request;
    g_autoptr(Planner) planner = job_new_planner(job, fault);
    g_autoptr(RecordCursor) cursor = planner ? planner_open_source(planner, request, fault) : NULL;
    if (!cursor)
        return false;
    job->attempt.cursor = cursor;

    SourceSize encoded = source_size(request->source);
    int64_t size = encoded.compression ? INT64_MAX : encoded.bytes;
    bool wants_large = size > SMALL_BATCH / 2;
    bool large = wants_large && large_loops++ < MOST_LARGE_LOOPS;
    g_autoptr(Writer) writer = writer_new(job);
    ReadLoop loop = { job, planner, cursor, writer, large && size > LARGE_BATCH, true };
    Batch *batches[2] = { NULL };

    bool succeeded = write_all_batches(&loop, batches, large ? LARGE_BATCH : SMALL_BATCH, fault);

    wait_for_writer(&loop, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(batches); i++)
        g_clear_pointer(&batches[i], batch_free);
    large_loops -= wants_large;
    job->attempt.cursor = NULL;
    planner_add_remarks(planner, &job->request->result);
    if (cursor->traits->notice)
        write_result_warn(&job->request->result, "%s", cursor->traits->notice);
    if (succeeded && loop.records_read < job->options->skip)
        write_result_warn(&job->request->result,
                          "skip passes the last record, which is number %" PRId64,
                          loop.records_read);
    return succeeded;
}
