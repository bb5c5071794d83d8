#include "src/write/exec/writer_thread.h"

#include <pthread.h>

struct WriterThread {
    Writer *writer;
    bool has_thread;
    pthread_t thread;

    pthread_mutex_t lock;
    pthread_cond_t changed;
    Row *rows;
    size_t count; /* 0 while it has none */
    bool stopping;
    Fault *fault;
};

static void *write_batches(void *data)
{
    WriterThread *writer_thread = data;
    pthread_mutex_lock(&writer_thread->lock);
    while (writer_thread->count > 0 || !writer_thread->stopping) {
        if (writer_thread->count == 0) {
            pthread_cond_wait(&writer_thread->changed, &writer_thread->lock);
            continue;
        }
        pthread_mutex_unlock(&writer_thread->lock);
        writer_write(writer_thread->writer, writer_thread->rows, writer_thread->count,
                     &writer_thread->fault);
        pthread_mutex_lock(&writer_thread->lock);
        writer_thread->count = 0;
        pthread_cond_signal(&writer_thread->changed);
    }
    pthread_mutex_unlock(&writer_thread->lock);
    return NULL;
}

WriterThread *writer_thread_new(Writer *writer, bool overlap)
{
    WriterThread *writer_thread = g_new(WriterThread, 1);
    *writer_thread = (WriterThread){ writer, .lock = PTHREAD_MUTEX_INITIALIZER,
                                     .changed = PTHREAD_COND_INITIALIZER };
    writer_thread->has_thread =
        overlap && pthread_create(&writer_thread->thread, NULL, write_batches, writer_thread) == 0;
    return writer_thread;
}

void writer_thread_free(WriterThread *writer_thread)
{
    if (writer_thread->has_thread) {
        pthread_mutex_lock(&writer_thread->lock);
        writer_thread->stopping = true;
        pthread_cond_signal(&writer_thread->changed);
        pthread_mutex_unlock(&writer_thread->lock);
        pthread_join(writer_thread->thread, NULL);
    }
    pthread_cond_destroy(&writer_thread->changed);
    pthread_mutex_destroy(&writer_thread->lock);
    fault_free(writer_thread->fault);
    g_free(writer_thread);
}

bool writer_thread_wait(WriterThread *writer_thread, Fault **fault)
{
    pthread_mutex_lock(&writer_thread->lock);
    while (writer_thread->count > 0)
        pthread_cond_wait(&writer_thread->changed, &writer_thread->lock);
    pthread_mutex_unlock(&writer_thread->lock);
    return !writer_thread->fault || fault_pass(fault, g_steal_pointer(&writer_thread->fault));
}

bool writer_thread_submit(WriterThread *writer_thread, Row *rows, size_t count, Fault **fault)
{
    if (!writer_thread->has_thread)
        return writer_write(writer_thread->writer, rows, count, fault);
    if (!writer_thread_wait(writer_thread, fault))
        return false;
    pthread_mutex_lock(&writer_thread->lock);
    writer_thread->rows = rows;
    writer_thread->count = count;
    pthread_cond_signal(&writer_thread->changed);
    pthread_mutex_unlock(&writer_thread->lock);
    return true;
}
