/*
 * Writes groups of tables and ranges of large ones, and builds their indexes, on several of the
 * target's connections. All jobs see one snapshot: see read_rows in rows.c.
 */
#include <pthread.h>

#include "src/pipeline/copy/schema/schema.h"

#define POLL_INTERVAL (10 * G_TIME_SPAN_MILLISECOND)

typedef struct {
    const GPtrArray *tables;
    pthread_mutex_t lock; /* for the rest, and for each table's is_written and ranges_written */
    pthread_cond_t changed;
    guint next;
    guint next_range;
    Fault *fault; /* the first */
} JobQueue;

typedef struct {
    JobQueue *queue;
    DatabaseCopy copy; /* with endpoints of its own */
    bool has_committed;
    Future *future;
} CopyJob;

static bool awaits_parent(TableGroup group)
{
    for (guint i = 0; i < group.count; i++) {
        const GPtrArray *parents = group.tables[i]->parents;
        for (guint p = 0; p < parents->len; p++) {
            const TableCopy *parent = parents->pdata[p];
            if (!parent->is_written && parent->cycle != group.tables[i]->cycle)
                return true;
        }
    }
    return false;
}

/* An empty group means that the work is over. Sets `*range` for a table that is split. */
static TableGroup take_group(JobQueue *queue, guint *range)
{
    pthread_mutex_lock(&queue->lock);
    TableGroup group = dependencies_group_at(queue->tables, queue->next);
    *range = queue->next_range++;
    if (group.count == 0 || queue->next_range >= group.tables[0]->range_count) {
        queue->next += group.count;
        queue->next_range = 0;
    }
    while (!queue->fault && awaits_parent(group))
        pthread_cond_wait(&queue->changed, &queue->lock);
    if (queue->fault)
        group.count = 0;
    pthread_mutex_unlock(&queue->lock);
    return group;
}

/* Takes `fault`, which may be NULL. */
static void announce(JobQueue *queue, TableGroup written, Fault *fault)
{
    pthread_mutex_lock(&queue->lock);
    for (guint i = 0; i < written.count; i++)
        written.tables[i]->is_written = true;
    if (fault)
        fault_pass(&queue->fault, fault);
    pthread_cond_broadcast(&queue->changed);
    pthread_mutex_unlock(&queue->lock);
}

bool copy_build_indexes(DatabaseCopy *copy, TableGroup group, Fault **fault)
{
    for (guint i = 0; i < group.count; i++) {
        TableCopy *table = group.tables[i];
        table->activity = ACTIVITY_INDEXING;
        copy_show_progress(copy);
        bool is_built = schema_build_indexes(copy, table, fault);
        table->activity = ACTIVITY_NONE;
        if (!is_built)
            return table_copy_blame(table, fault);
    }
    return true;
}

/* Returns whether that was the table's last. */
static bool count_range(JobQueue *queue, TableCopy *table)
{
    pthread_mutex_lock(&queue->lock);
    bool is_last = ++table->ranges_written == table->range_count;
    pthread_mutex_unlock(&queue->lock);
    return is_last;
}

/* Returns whether the group is now written, which after a range it may not be. */
static bool write_part(DatabaseCopy *copy, JobQueue *queue, TableGroup group, guint range,
                       Fault **fault)
{
    TableCopy *table = group.tables[0];

    if (table->range_count == 0)
        return copy_write_group(copy, group, fault);
    return copy_write_range(copy, group, range, fault) && count_range(queue, table) &&
           copy_complete_table(copy, table, fault);
}

static void work(DatabaseCopy *copy, JobQueue *queue)
{
    Fault *fault = NULL;
    guint range;

    for (TableGroup group; !fault && (group = take_group(queue, &range)).count > 0;) {
        if (!write_part(copy, queue, group, range, &fault))
            continue;
        announce(queue, group, NULL);
        copy_build_indexes(copy, group, &fault);
    }
    session_rollback(&copy->to.scope);
    announce(queue, (TableGroup){ NULL }, fault);
}

static void run_job(void *data)
{
    CopyJob *job = data;

    work(&job->copy, job->queue);
}

static void start_job(CopyJob *job, const DatabaseCopy *copy, JobQueue *queue, SourceTurn *turn)
{
    Fault *fault = NULL;

    *job = (CopyJob){ queue, *copy };
    job->copy.turn = turn;
    job->copy.has_committed = &job->has_committed;
    job->copy.from.other = &job->copy.to;
    job->copy.to.other = NULL;
    job->copy.to.max_wait = "-1"; /* other jobs may have all of the pool's connections for long */
    job->future = thread_pool_start(run_job, job, &fault);
    announce(queue, (TableGroup){ NULL }, fault);
}

static void run_jobs(DatabaseCopy *copy, JobQueue *queue, guint count)
{
    g_autofree CopyJob *jobs = g_new(CopyJob, count);
    SourceTurn *turn = source_turn_new();

    for (guint i = 0; i < count; i++)
        start_job(&jobs[i], copy, queue, turn);
    for (guint i = 0; i < count; i++) {
        for (; jobs[i].future && !future_is_done(jobs[i].future); g_usleep(POLL_INTERVAL)) {
            copy_show_progress(copy);
            source_turn_keep_alive(turn, &copy->from);
        }
        future_join(jobs[i].future);
        *copy->has_committed |= jobs[i].has_committed;
    }
    source_turn_free(turn);
}

/* As many as there can be work for. */
static guint count_jobs(const DatabaseCopy *copy)
{
    const SqlEngine *engine = copy->to.engine;
    int64_t parts = 0;

    for (guint i = 0; i < copy->tables->len; i++)
        parts += MAX(((TableCopy *)copy->tables->pdata[i])->range_count, 1);
    return engine && !engine->dialect->has_one_writer ? (guint)MIN(copy->settings->jobs, parts) : 1;
}

/* After a failure. If this fails too, the next copy does it. */
static void discard_ranges(DatabaseCopy *copy)
{
    for (guint i = 0; i < copy->tables->len; i++) {
        const TableCopy *table = copy->tables->pdata[i];
        g_autoptr(Fault) failure = NULL;
        if (table->range_count > 0 && !table->is_written && !ranges_discard(copy, table, &failure))
            *copy->has_committed |= table->ranges_written > 0;
    }
}

bool jobs_write_tables(DatabaseCopy *copy, Fault **fault)
{
    JobQueue queue = { copy->tables };

    if (!ranges_plan(copy, fault))
        return false;

    guint count = count_jobs(copy);
    pthread_mutex_init(&queue.lock, NULL);
    pthread_cond_init(&queue.changed, NULL);
    if (count > 1)
        run_jobs(copy, &queue, count);
    else
        work(copy, &queue);
    pthread_cond_destroy(&queue.changed);
    pthread_mutex_destroy(&queue.lock);
    if (queue.fault)
        discard_ranges(copy);
    return !queue.fault || fault_pass(fault, queue.fault);
}
