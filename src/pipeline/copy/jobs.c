/*
 * Writes the groups of tables, and builds their indexes, on several of the target's connections.
 * The jobs take turns at the source's one transaction, so every engine gives them one snapshot.
 */
#include <pthread.h>

#include "src/pipeline/copy/schema/schema.h"

#define POLL_INTERVAL (10 * G_TIME_SPAN_MILLISECOND)

typedef struct {
    const GPtrArray *tables;
    pthread_mutex_t lock; /* for the rest, and for each table's is_written */
    pthread_cond_t changed;
    guint next;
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

/* An empty group means that the work is over. */
static TableGroup take_group(JobQueue *queue)
{
    pthread_mutex_lock(&queue->lock);
    TableGroup group = dependencies_group_at(queue->tables, queue->next);
    queue->next += group.count;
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
        fault_pass(queue->fault ? NULL : &queue->fault, fault);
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

static void work(DatabaseCopy *copy, JobQueue *queue)
{
    Fault *fault = NULL;

    for (TableGroup group; !fault && (group = take_group(queue)).count > 0;) {
        if (!copy_write_group(copy, group, &fault))
            break;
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

bool jobs_write_tables(DatabaseCopy *copy, Fault **fault)
{
    const SqlEngine *engine = copy->to.engine;
    guint count = (guint)MIN(copy->settings->jobs, copy->tables->len);
    JobQueue queue = { copy->tables };

    pthread_mutex_init(&queue.lock, NULL);
    pthread_cond_init(&queue.changed, NULL);
    if (count > 1 && engine && !engine->dialect->has_one_writer)
        run_jobs(copy, &queue, count);
    else
        work(copy, &queue);
    pthread_cond_destroy(&queue.changed);
    pthread_mutex_destroy(&queue.lock);
    return !queue.fault || fault_pass(fault, queue.fault);
}
