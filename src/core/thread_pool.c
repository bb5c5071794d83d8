#include "src/core/thread_pool.h"

#include <errno.h>
#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <unistd.h>

enum {
    IDLE_SECONDS = 10,
    /* Below the size of a huge page, so that a stack costs only what it touches. */
    STACK_SIZE = 1024 * 1024,
};

typedef struct {
    GList link;
    Callback *work;
    Callback *done;
    void *data;
} Work;

typedef struct {
    GList link;
    CompletionQueue *pool;
    pthread_t thread;
    pthread_cond_t wake;
    Work *job;
} Worker;

struct CompletionQueue {
    int doorbell;
    struct event *doorbell_event;
    guint threads; /* the loop's own count */

    pthread_mutex_t lock; /* for the rest, and for each Worker's job */
    GQueue idle;          /* the most recent first, so that the others time out */
    GQueue backlog;       /* jobs for which the system refused a thread */
    GQueue finished;
    bool stopping;
};

static Work *job_new(Callback *work, Callback *done, void *data)
{
    Work *job = g_new(Work, 1);

    *job = (Work){ { job }, work, done, data };
    return job;
}

static void *pop(GQueue *queue)
{
    GList *link = g_queue_pop_head_link(queue);
    return link ? link->data : NULL;
}

/* Called with the lock, which it lets go of before it wakes the loop. */
static void finish_and_unlock(CompletionQueue *pool, Work *job)
{
    bool first = pool->finished.length == 0;

    g_queue_push_tail_link(&pool->finished, &job->link);
    pthread_mutex_unlock(&pool->lock);
    if (first)
        eventfd_write(pool->doorbell, 1);
}

void completion_queue_post(CompletionQueue *pool, Callback *callback, void *data)
{
    Work *job = job_new(NULL, callback, data);

    pthread_mutex_lock(&pool->lock);
    finish_and_unlock(pool, job);
}

static void make_due_calls(CompletionQueue *pool)
{
    eventfd_t rings;

    eventfd_read(pool->doorbell, &rings);
    pthread_mutex_lock(&pool->lock);
    GQueue due = pool->finished;
    g_queue_init(&pool->finished);
    pthread_mutex_unlock(&pool->lock);

    for (Work *job; (job = pop(&due));) {
        job->done(job->data);
        g_free(job);
    }
}

static void on_doorbell(evutil_socket_t doorbell G_GNUC_UNUSED, short what G_GNUC_UNUSED,
                        void *data)
{
    make_due_calls(data);
}

/* NULL if none came for a while, and the worker should end. */
static Work *await_job(Worker *worker)
{
    CompletionQueue *pool = worker->pool;
    struct timespec deadline;

    clock_gettime(CLOCK_MONOTONIC, &deadline);
    deadline.tv_sec += IDLE_SECONDS;
    pthread_mutex_lock(&pool->lock);
    while (!worker->job && !pool->stopping &&
           pthread_cond_timedwait(&worker->wake, &pool->lock, &deadline) != ETIMEDOUT)
        continue;
    Work *job = worker->job;
    if (!job)
        g_queue_unlink(&pool->idle, &worker->link);
    pthread_mutex_unlock(&pool->lock);
    return job;
}

static void join_worker(void *data)
{
    Worker *worker = data;

    pthread_join(worker->thread, NULL);
    pthread_cond_destroy(&worker->wake);
    worker->pool->threads--;
    g_free(worker);
}

static void *run_worker(void *data)
{
    Worker *worker = data;
    CompletionQueue *pool = worker->pool;

    for (Work *job; (job = await_job(worker));) {
        job->work(job->data);
        /* Idle before the loop hears of it, so that the job that follows needs no new thread. */
        pthread_mutex_lock(&pool->lock);
        worker->job = pop(&pool->backlog);
        if (!worker->job)
            g_queue_push_head_link(&pool->idle, &worker->link);
        finish_and_unlock(pool, job);
    }
    completion_queue_post(pool, join_worker, worker);
    return NULL;
}

/* Returns 0 or an errno. Signals are left to the loop. */
static int start_thread(Worker *worker)
{
    pthread_attr_t attributes;
    sigset_t signals;

    sigfillset(&signals);
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_SIZE);
    pthread_attr_setsigmask_np(&attributes, &signals);
    int error = pthread_create(&worker->thread, &attributes, run_worker, worker);
    pthread_attr_destroy(&attributes);
    return error;
}

/* Called with the lock. */
static void start_worker(CompletionQueue *pool, Work *job)
{
    Worker *worker = g_new(Worker, 1);
    pthread_condattr_t monotonic;

    *worker = (Worker){ .link.data = worker, .pool = pool, .job = job };
    pthread_condattr_init(&monotonic);
    pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
    pthread_cond_init(&worker->wake, &monotonic);

    int error = start_thread(worker);
    if (!error) {
        pool->threads++;
        return;
    }
    if (pool->threads == 0)
        g_error("cannot start a thread: %s", g_strerror(error));
    if (pool->backlog.length == 0)
        g_warning("cannot start more than %u threads: %s", pool->threads, g_strerror(error));
    g_queue_push_tail_link(&pool->backlog, &job->link);
    pthread_cond_destroy(&worker->wake);
    g_free(worker);
}

void thread_pool_run(CompletionQueue *pool, Callback *work, Callback *done, void *data)
{
    Work *job = job_new(work, done, data);

    pthread_mutex_lock(&pool->lock);
    Worker *worker = pop(&pool->idle);
    if (worker)
        worker->job = job;
    else
        start_worker(pool, job);
    pthread_mutex_unlock(&pool->lock);
    if (worker)
        pthread_cond_signal(&worker->wake);
}

CompletionQueue *completion_queue_new(struct event_base *loop, Fault **fault)
{
    int doorbell = eventfd(0, EFD_CLOEXEC);
    if (doorbell < 0) {
        fault_set(fault, FAULT_UNAVAILABLE, "cannot make an eventfd: %s", g_strerror(errno));
        return NULL;
    }
    /* Each arena keeps its own freed memory, and by default there are eight for each core. */
    mallopt(M_ARENA_MAX, (int)g_get_num_processors() + 1);

    CompletionQueue *pool = g_new(CompletionQueue, 1);
    *pool = (CompletionQueue){
        .doorbell = doorbell,
        .doorbell_event = event_new(loop, doorbell, EV_READ | EV_PERSIST, on_doorbell, pool),
        .lock = PTHREAD_MUTEX_INITIALIZER,
    };
    event_add(pool->doorbell_event, NULL);
    return pool;
}

void completion_queue_free(CompletionQueue *pool)
{
    pthread_mutex_lock(&pool->lock);
    pool->stopping = true;
    for (GList *link = pool->idle.head; link; link = link->next)
        pthread_cond_signal(&((Worker *)link->data)->wake);
    pthread_mutex_unlock(&pool->lock);

    /* The extra ring keeps the first read from blocking when there are no threads. */
    eventfd_write(pool->doorbell, 1);
    do
        make_due_calls(pool);
    while (pool->threads > 0);

    event_free(pool->doorbell_event);
    close(pool->doorbell);
    g_free(pool);
}
