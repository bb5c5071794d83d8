/*
 * GLib's locks are futexes in a library that is not instrumented, so ThreadSanitizer cannot see
 * them, and reports a race whenever two threads meet at one. Linked into the program, these take
 * the place of the functions that the daemon calls, and tell it of the order that they give.
 */
#include <dlfcn.h>
#include <glib.h>

/* As in <sanitizer/tsan_interface.h>, which clang-tidy's package lacks. */
void __tsan_acquire(void *address); /* NOLINT(bugprone-reserved-identifier) */
void __tsan_release(void *address); /* NOLINT(bugprone-reserved-identifier) */

#define IN_GLIB(function) ((__typeof__(&(function)))dlsym(RTLD_NEXT, #function))

void g_mutex_lock(GMutex *mutex)
{
    IN_GLIB(g_mutex_lock)(mutex);
    __tsan_acquire(mutex);
}

void g_mutex_unlock(GMutex *mutex)
{
    __tsan_release(mutex);
    IN_GLIB(g_mutex_unlock)(mutex);
}

static void lock_queue(GAsyncQueue *queue)
{
    g_async_queue_lock(queue);
    __tsan_acquire(queue);
}

static void unlock_queue(GAsyncQueue *queue)
{
    __tsan_release(queue);
    g_async_queue_unlock(queue);
}

void g_async_queue_push(GAsyncQueue *queue, void *data)
{
    lock_queue(queue);
    g_async_queue_push_unlocked(queue, data);
    unlock_queue(queue);
}

void g_async_queue_push_front(GAsyncQueue *queue, void *item)
{
    lock_queue(queue);
    g_async_queue_push_front_unlocked(queue, item);
    unlock_queue(queue);
}

void *g_async_queue_try_pop(GAsyncQueue *queue)
{
    lock_queue(queue);
    void *item = g_async_queue_try_pop_unlocked(queue);
    unlock_queue(queue);
    return item;
}
