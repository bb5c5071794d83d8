#include "src/write/exec/pipeline.h"

#include <inttypes.h>

#include "src/core/thread_pool.h"
#include "src/write/exec/transaction.h"
#include "src/write/exec/writer.h"

enum {
    LARGE_BATCH = 1024 * 1024,
    SMALL_BATCH = 64 * 1024,
    /* Further requests make do with small batches, so that memory does not grow with them. */
    MOST_LARGE_PIPELINES = 8,
};

static atomic_int large_pipelines;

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
} WritePipeline;

static void write_rows(void *data)
{
    WritePipeline *pipeline = data;
    writer_write(pipeline->writer, pipeline->rows, pipeline->count, &pipeline->fault);
}

static bool wait_for_writer(WritePipeline *pipeline, Fault **fault)
{
    g_clear_pointer(&pipeline->writing, future_join);
    pipeline->is_idle = true;
    return !pipeline->fault || fault_pass(fault, g_steal_pointer(&pipeline->fault));
}

/* Waits for the rows before, and fails if they did. Without a thread, writes these at once. */
static bool submit_rows(WritePipeline *pipeline, Row *rows, size_t count, Fault **fault)
{
    if (!wait_for_writer(pipeline, fault))
        return false;
    pipeline->is_idle = false;
    pipeline->rows = rows;
    pipeline->count = count;
    pipeline->writing = pipeline->overlaps ? thread_pool_start(write_rows, pipeline, NULL) : NULL;
    return pipeline->writing || writer_write(pipeline->writer, rows, count, fault);
}

static bool plan_and_submit(WritePipeline *pipeline, Batch *batch, Fault **fault)
{
    for (size_t submitted = 0;; submitted = batch->rows->len) {
        g_autoptr(Fault) failure = NULL;
        PlannerStatus planned =
            planner_plan(pipeline->planner, batch, pipeline->cursor, pipeline->is_idle, &failure);
        pipeline->is_idle = false;
        /* Rows that were sent earlier have aborted the transaction, so it can take no more. */
        if (failure && failure->deferred)
            return fault_pass(fault, g_steal_pointer(&failure));
        if (batch->rows->len > submitted && !submit_rows(pipeline, batch_row(batch, submitted),
                                                         batch->rows->len - submitted, fault))
            return false;
        if (planned == PLANNED_ALL)
            return batch->rows->len > submitted || wait_for_writer(pipeline, fault);
        if (!wait_for_writer(pipeline, fault))
            return false;
        if (planned == PLANNING_FAILED)
            return fault_pass(fault, g_steal_pointer(&failure));
    }
}

/* While the writer thread has one of the batches, the other is filled. */
static bool write_all_batches(WritePipeline *pipeline, Batch **batches, size_t batch_bytes,
                              Fault **fault)
{
    for (size_t turn = 0; !pipeline->cursor->at_end; turn = !turn) {
        Batch *batch = batches[turn] ? batches[turn] : (batches[turn] = batch_new());
        batch_clear(batch);
        g_autoptr(Fault) unreadable = NULL;
        record_cursor_read(pipeline->cursor, batch->chunk, batch_bytes, &unreadable);
        pipeline->job->request->progress = pipeline->cursor->position;

        /* The records before that point may hold an earlier error, or be due for a commit. */
        if (!plan_and_submit(pipeline, batch, fault))
            return false;
        pipeline->records_read += batch->rows->len;
        if (unreadable && !wait_for_writer(pipeline, fault))
            return false;
        if (unreadable && fault_blame(unreadable) == BLAME_DATA)
            return transaction_fail_at_record(pipeline->job, g_steal_pointer(&unreadable), fault);
        if (unreadable)
            return fault_pass(fault, g_steal_pointer(&unreadable));
    }
    return wait_for_writer(pipeline, fault);
}

bool write_pipeline_run(Job *job, Fault **fault)
{
    const WriteRequest *request = job->request;
    g_autoptr(Planner) planner = job_new_planner(job, fault);
    g_autoptr(RecordCursor) cursor = planner ? planner_open_source(planner, request, fault) : NULL;
    if (!cursor)
        return false;
    job->attempt.cursor = cursor;

    SourceSize encoded = source_size(request->source);
    int64_t size = encoded.is_compressed ? INT64_MAX : encoded.bytes;
    bool wants_large = size > SMALL_BATCH / 2;
    bool large = wants_large && large_pipelines++ < MOST_LARGE_PIPELINES;
    g_autoptr(Writer) writer = writer_new(job);
    WritePipeline pipeline = { job, planner, cursor, writer, large && size > LARGE_BATCH, true };
    Batch *batches[2] = { NULL };

    bool succeeded =
        write_all_batches(&pipeline, batches, large ? LARGE_BATCH : SMALL_BATCH, fault);

    wait_for_writer(&pipeline, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(batches); i++)
        g_clear_pointer(&batches[i], batch_free);
    large_pipelines -= wants_large;
    job->attempt.cursor = NULL;
    if (cursor->traits->notice)
        write_result_warn(&job->request->result, "%s", cursor->traits->notice);
    if (succeeded && pipeline.records_read < job->options->skip)
        write_result_warn(&job->request->result,
                          "skip passes the last record, which is number %" PRId64,
                          pipeline.records_read);
    return succeeded;
}
