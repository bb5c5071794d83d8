#include "src/write/exec/writer_thread.h"

#include "src/core/thread_pool.h"

struct WriterThread {
    Writer *writer;
    bool overlap;

    /* While there is a `writing`, the rest belongs to its thread. */
    Future *writing;
    Row *rows;
    size_t count;
    Fault *fault;
};

static void write_rows(void *data)
{
    WriterThread *thread = data;
    writer_write(thread->writer, thread->rows, thread->count, &thread->fault);
}

WriterThread *writer_thread_new(Writer *writer, bool overlap)
{
    return g_memdup2(&(WriterThread){ writer, overlap }, sizeof(WriterThread));
}

void writer_thread_free(WriterThread *thread)
{
    writer_thread_wait(thread, NULL);
    g_free(thread);
}

bool writer_thread_wait(WriterThread *thread, Fault **fault)
{
    g_clear_pointer(&thread->writing, future_join);
    return !thread->fault || fault_pass(fault, g_steal_pointer(&thread->fault));
}

bool writer_thread_submit(WriterThread *thread, Row *rows, size_t count, Fault **fault)
{
    if (!writer_thread_wait(thread, fault))
        return false;
    thread->rows = rows;
    thread->count = count;
    thread->writing = thread->overlap ? thread_pool_start(write_rows, thread, NULL) : NULL;
    return thread->writing || writer_write(thread->writer, rows, count, fault);
}
