#include <semaphore.h>
#include <unistd.h>

#include "src/core/thread_pool.h"
#include "tests/unit/unit.h"

static void await_release(void *gate)
{
    sem_wait(gate);
}

static void release(void *gate)
{
    sem_post(gate);
}

static void note_thread(void *thread)
{
    *(pid_t *)thread = gettid();
}

START_TEST(blocked_work_holds_up_no_other)
{
    sem_t gate;
    sem_init(&gate, 0, 0);
    Future *blocked = thread_pool_start(await_release, &gate, NULL);

    ck_assert(!future_is_done(blocked));
    future_join(thread_pool_start(release, &gate, NULL));
    while (!future_is_done(blocked))
        g_usleep(G_TIME_SPAN_MILLISECOND);
    future_join(blocked);
}
END_TEST

START_TEST(an_idle_thread_is_reused)
{
    pid_t first, second;

    future_join(thread_pool_start(note_thread, &first, NULL));
    future_join(thread_pool_start(note_thread, &second, NULL));
    ck_assert_int_ne(first, gettid());
    ck_assert_int_eq(first, second);
}
END_TEST

static CompletionQueue *queue;

static void note_post(void *log)
{
    g_string_append(log, "posted ");
}

static void note_done(void *log)
{
    g_string_append(log, "done");
}

static void post_twice(void *log)
{
    completion_queue_post(queue, note_post, log);
    g_usleep(G_TIME_SPAN_MILLISECOND);
    completion_queue_post(queue, note_post, log);
}

START_TEST(freeing_a_queue_makes_its_calls_in_order)
{
    struct event_base *loop = event_base_new();
    g_autoptr(GString) log = g_string_new(NULL);

    queue = completion_queue_new(loop, NULL);
    thread_pool_run(queue, post_twice, note_done, log);
    completion_queue_free(queue);
    ck_assert_str_eq(log->str, "posted posted done");
    event_base_free(loop);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, blocked_work_holds_up_no_other);
    tcase_add_test(tests, an_idle_thread_is_reused);
    tcase_add_test(tests, freeing_a_queue_makes_its_calls_in_order);
}
