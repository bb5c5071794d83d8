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
} Job;

typedef struct {
    GList link;
    Workers *workers;
    pthread_t thread;
    pthread_cond_t wake;
    Job *job;
} Worker;

struct Workers {
    int doorbell;
    struct event *doorbell_event;
    guint threads; /* the loop's own count */

    pthread_mutex_t lock; /* for the rest, and for each Worker's job */
    GQueue idle;          /* the most recent first, so that the others time out */
    GQueue backlog;       /* jobs for which the system refused a thread */
    GQueue finished;
    bool stopping;
};

static Job *job_new(Callback *work, Callback *done, void *data)
{
    Job *job = g_new(Job, 1);

    *job = (Job){ { job }, work, done, data };
    return job;
}

static void *pop(GQueue *queue)
{
    GList *link = g_queue_pop_head_link(queue);
    return link ? link->data : NULL;
}

/* Called with the lock, which it lets go of before it wakes the loop. */
static void finish_and_unlock(Workers *workers, Job *job)
{
    bool first = workers->finished.length == 0;

    g_queue_push_tail_link(&workers->finished, &job->link);
    pthread_mutex_unlock(&workers->lock);
    if (first)
        eventfd_write(workers->doorbell, 1);
}

void workers_post(Workers *workers, Callback *callback, void *data)
{
    Job *job = job_new(NULL, callback, data);

    pthread_mutex_lock(&workers->lock);
    finish_and_unlock(workers, job);
}

static void make_due_calls(Workers *workers)
{
    eventfd_t rings;

    eventfd_read(workers->doorbell, &rings);
    pthread_mutex_lock(&workers->lock);
    GQueue due = workers->finished;
    g_queue_init(&workers->finished);
    pthread_mutex_unlock(&workers->lock);

    for (Job *job; (job = pop(&due));) {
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
static Job *await_job(Worker *worker)
{
    Workers *workers = worker->workers;
    struct timespec deadline;

    clock_gettime(CLOCK_MONOTONIC, &deadline);
    deadline.tv_sec += IDLE_SECONDS;
    pthread_mutex_lock(&workers->lock);
    while (!worker->job && !workers->stopping &&
           pthread_cond_timedwait(&worker->wake, &workers->lock, &deadline) != ETIMEDOUT)
        continue;
    Job *job = worker->job;
    if (!job)
        g_queue_unlink(&workers->idle, &worker->link);
    pthread_mutex_unlock(&workers->lock);
    return job;
}

static void bury(void *data)
{
    Worker *worker = data;

    pthread_join(worker->thread, NULL);
    pthread_cond_destroy(&worker->wake);
    worker->workers->threads--;
    g_free(worker);
}

static void *run_worker(void *data)
{
    Worker *worker = data;
    Workers *workers = worker->workers;

    for (Job *job; (job = await_job(worker));) {
        job->work(job->data);
        /* Idle before the loop hears of it, so that the job that follows needs no new thread. */
        pthread_mutex_lock(&workers->lock);
        worker->job = pop(&workers->backlog);
        if (!worker->job)
            g_queue_push_head_link(&workers->idle, &worker->link);
        finish_and_unlock(workers, job);
    }
    workers_post(workers, bury, worker);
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
static void hire(Workers *workers, Job *job)
{
    Worker *worker = g_new(Worker, 1);
    pthread_condattr_t monotonic;

    *worker = (Worker){ .link.data = worker, .workers = workers, .job = job };
    pthread_condattr_init(&monotonic);
    pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
    pthread_cond_init(&worker->wake, &monotonic);

    int error = start_thread(worker);
    if (!error) {
        workers->threads++;
        return;
    }
    if (workers->threads == 0)
        g_error("cannot start a thread: %s", g_strerror(error));
    if (workers->backlog.length == 0)
        g_warning("cannot start more than %u threads: %s", workers->threads, g_strerror(error));
    g_queue_push_tail_link(&workers->backlog, &job->link);
    pthread_cond_destroy(&worker->wake);
    g_free(worker);
}

void workers_run(Workers *workers, Callback *work, Callback *done, void *data)
{
    Job *job = job_new(work, done, data);

    pthread_mutex_lock(&workers->lock);
    Worker *worker = pop(&workers->idle);
    if (worker)
        worker->job = job;
    else
        hire(workers, job);
    pthread_mutex_unlock(&workers->lock);
    if (worker)
        pthread_cond_signal(&worker->wake);
}

Workers *workers_new(struct event_base *loop, Fault **fault)
{
    int doorbell = eventfd(0, EFD_CLOEXEC);
    if (doorbell < 0) {
        fault_set(fault, FAULT_UNAVAILABLE, "cannot make an eventfd: %s", g_strerror(errno));
        return NULL;
    }
    /* Each arena keeps its own freed memory, and by default there are eight for each core. */
    mallopt(M_ARENA_MAX, (int)g_get_num_processors() + 1);

    Workers *workers = g_new(Workers, 1);
    *workers = (Workers){
        .doorbell = doorbell,
        .doorbell_event = event_new(loop, doorbell, EV_READ | EV_PERSIST, on_doorbell, workers),
        .lock = PTHREAD_MUTEX_INITIALIZER,
    };
    event_add(workers->doorbell_event, NULL);
    return workers;
}

void workers_free(Workers *workers)
{
    pthread_mutex_lock(&workers->lock);
    workers->stopping = true;
    for (GList *link = workers->idle.head; link; link = link->next)
        pthread_cond_signal(&((Worker *)link->data)->wake);
    pthread_mutex_unlock(&workers->lock);

    /* The extra ring keeps the first read from blocking when there are no threads. */
    eventfd_write(workers->doorbell, 1);
    do
        make_due_calls(workers);
    while (workers->threads > 0);

    event_free(workers->doorbell_event);
    close(workers->doorbell);
    g_free(workers);
}
