#include "src/core/thread_pool.h"

#include <errno.h>
#include <malloc.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <unistd.h>

enum {
    IDLE_SECONDS = 10,
    /* Below the size of a huge page, so that a stack costs only what it touches. */
    STACK_SIZE = 1024 * 1024,
};

struct Future {
    GList link;
    Callback *work;
    void *data;
    CompletionQueue *queue; /* NULL if the caller waits */
    Callback *done;
    bool is_done;
    pthread_cond_t became_done;
};

typedef struct {
    GList link;
    Future *future; /* NULL while idle */
    sem_t wake;
} Worker;

struct CompletionQueue {
    int eventfd; /* written once each time that `finished` stops being empty */
    struct event *readable;
    guint running;
    GQueue backlog; /* work for which the system refused a thread */
    GQueue finished;
};

/* Guards the idle list, and whatever changes in any of the structs above. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static GQueue idle_workers; /* the most recent first, so that the others time out */

static Future *future_new(Callback *work, void *data, CompletionQueue *queue, Callback *done)
{
    Future *future = g_new(Future, 1);

    *future = (Future){ { future }, work, data, queue, done, false, PTHREAD_COND_INITIALIZER };
    return future;
}

static void *pop(GQueue *queue)
{
    GList *link = g_queue_pop_head_link(queue);
    return link ? link->data : NULL;
}

/* Lets go of the lock before it wakes the loop, which would at once wait for it. */
static void complete_and_unlock(Future *future)
{
    CompletionQueue *queue = future->queue;
    int to_wake = queue && queue->finished.length == 0 ? queue->eventfd : -1;

    future->is_done = true;
    if (queue)
        g_queue_push_tail_link(&queue->finished, &future->link);
    else
        pthread_cond_signal(&future->became_done);
    pthread_mutex_unlock(&lock);
    if (to_wake >= 0)
        eventfd_write(to_wake, 1);
}

/* NULL if none came for a while, and the worker should end. */
static Future *await_work(Worker *worker)
{
    if (sem_timedwait(&worker->wake, &(struct timespec){ time(NULL) + IDLE_SECONDS }) == 0)
        return worker->future;

    pthread_mutex_lock(&lock);
    bool is_idle = !worker->future;
    if (is_idle)
        g_queue_unlink(&idle_workers, &worker->link);
    pthread_mutex_unlock(&lock);
    return is_idle ? NULL : await_work(worker);
}

static void *run_worker(void *first)
{
    Worker worker = { .link.data = &worker };

    sem_init(&worker.wake, 0, 0);
    for (Future *future = first, *next; future; future = next ? next : await_work(&worker)) {
        future->work(future->data);

        /* Idle before the caller hears of it, so that the work that follows needs no new thread. */
        pthread_mutex_lock(&lock);
        next = worker.future = future->queue ? pop(&future->queue->backlog) : NULL;
        if (!next)
            g_queue_push_head_link(&idle_workers, &worker.link);
        if (!next && future->queue)
            future->queue->running--;
        complete_and_unlock(future);
    }
    sem_destroy(&worker.wake);
    return NULL;
}

/* Returns 0 or an errno. */
static int start_worker(Future *future)
{
    pthread_t thread;
    pthread_attr_t attributes;
    sigset_t signals;

    sigfillset(&signals);
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_SIZE);
    pthread_attr_setsigmask_np(&attributes, &signals);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    int error = pthread_create(&thread, &attributes, run_worker, future);
    pthread_attr_destroy(&attributes);
    return error;
}

/* The work will follow some that is running. */
static void add_to_backlog(CompletionQueue *queue, Future *future, int error)
{
    if (queue->running == 0)
        g_error("cannot start a thread: %s", g_strerror(error));
    if (queue->backlog.length == 0)
        g_warning("cannot start more than %u threads: %s", queue->running, g_strerror(error));
    g_queue_push_tail_link(&queue->backlog, &future->link);
}

/* Returns 0, or the errno for which no thread has the work. */
static int dispatch(Future *future)
{
    CompletionQueue *queue = future->queue;

    pthread_mutex_lock(&lock);
    Worker *worker = pop(&idle_workers);
    int error = worker ? 0 : start_worker(future);
    if (worker)
        worker->future = future;
    if (queue && error)
        add_to_backlog(queue, future, error);
    else if (queue)
        queue->running++;
    pthread_mutex_unlock(&lock);
    if (worker)
        sem_post(&worker->wake);
    return error;
}

Future *thread_pool_start(Callback *work, void *data, Fault **fault)
{
    g_autofree Future *future = future_new(work, data, NULL, NULL);
    int error = dispatch(future);

    if (!error)
        return g_steal_pointer(&future);
    fault_set(fault, FAULT_UNAVAILABLE, "cannot start a thread: %s", g_strerror(error));
    return NULL;
}

bool future_is_done(const Future *future)
{
    pthread_mutex_lock(&lock);
    bool is_done = future->is_done;
    pthread_mutex_unlock(&lock);
    return is_done;
}

void future_join(Future *future)
{
    if (!future)
        return;
    pthread_mutex_lock(&lock);
    while (!future->is_done)
        pthread_cond_wait(&future->became_done, &lock);
    pthread_mutex_unlock(&lock);
    pthread_cond_destroy(&future->became_done);
    g_free(future);
}

void thread_pool_run(CompletionQueue *queue, Callback *work, Callback *done, void *data)
{
    dispatch(future_new(work, data, queue, done));
}

void completion_queue_post(CompletionQueue *queue, Callback *callback, void *data)
{
    Future *future = future_new(NULL, data, queue, callback);

    pthread_mutex_lock(&lock);
    complete_and_unlock(future);
}

/* Blocks until at least one is due. */
static void make_due_calls(evutil_socket_t eventfd, short what G_GNUC_UNUSED, void *data)
{
    CompletionQueue *queue = data;
    eventfd_t count;

    TEMP_FAILURE_RETRY(eventfd_read(eventfd, &count));
    pthread_mutex_lock(&lock);
    GQueue due = queue->finished;
    g_queue_init(&queue->finished);
    pthread_mutex_unlock(&lock);

    for (Future *future; (future = pop(&due));) {
        future->done(future->data);
        g_free(future);
    }
}

CompletionQueue *completion_queue_new(struct event_base *loop, Fault **fault)
{
    int descriptor = eventfd(0, EFD_CLOEXEC);
    if (descriptor < 0) {
        fault_set(fault, FAULT_UNAVAILABLE, "cannot make an eventfd: %s", g_strerror(errno));
        return NULL;
    }
    /* Each arena keeps its own freed memory, and by default there are eight for each core. */
    mallopt(M_ARENA_MAX, (int)g_get_num_processors() + 1);

    CompletionQueue *queue = g_new0(CompletionQueue, 1);
    queue->eventfd = descriptor;
    queue->readable = event_new(loop, descriptor, EV_READ | EV_PERSIST, make_due_calls, queue);
    event_add(queue->readable, NULL);
    return queue;
}

static bool has_calls_to_come(const CompletionQueue *queue)
{
    pthread_mutex_lock(&lock);
    bool has_any = queue->running > 0 || queue->finished.length > 0;
    pthread_mutex_unlock(&lock);
    return has_any;
}

void completion_queue_free(CompletionQueue *queue)
{
    while (has_calls_to_come(queue))
        make_due_calls(queue->eventfd, EV_READ, queue);
    event_free(queue->readable);
    close(queue->eventfd);
    g_free(queue);
}
