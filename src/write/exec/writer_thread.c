#include "src/write/exec/writer_thread.h"

#include <pthread.h>

struct Courier {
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

static void *carry(void *data)
{
    Courier *courier = data;
    pthread_mutex_lock(&courier->lock);
    while (courier->count > 0 || !courier->stopping) {
        if (courier->count == 0) {
            pthread_cond_wait(&courier->changed, &courier->lock);
            continue;
        }
        pthread_mutex_unlock(&courier->lock);
        writer_write(courier->writer, courier->rows, courier->count, &courier->fault);
        pthread_mutex_lock(&courier->lock);
        courier->count = 0;
        pthread_cond_signal(&courier->changed);
    }
    pthread_mutex_unlock(&courier->lock);
    return NULL;
}

Courier *courier_new(Writer *writer, bool overlap)
{
    Courier *courier = g_new(Courier, 1);
    *courier =
        (Courier){ writer, .lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER };
    courier->has_thread = overlap && pthread_create(&courier->thread, NULL, carry, courier) == 0;
    return courier;
}

void courier_free(Courier *courier)
{
    if (courier->has_thread) {
        pthread_mutex_lock(&courier->lock);
        courier->stopping = true;
        pthread_cond_signal(&courier->changed);
        pthread_mutex_unlock(&courier->lock);
        pthread_join(courier->thread, NULL);
    }
    pthread_cond_destroy(&courier->changed);
    pthread_mutex_destroy(&courier->lock);
    fault_free(courier->fault);
    g_free(courier);
}

bool courier_wait(Courier *courier, Fault **fault)
{
    pthread_mutex_lock(&courier->lock);
    while (courier->count > 0)
        pthread_cond_wait(&courier->changed, &courier->lock);
    pthread_mutex_unlock(&courier->lock);
    return !courier->fault || fault_pass(fault, g_steal_pointer(&courier->fault));
}

bool courier_hand(Courier *courier, Row *rows, size_t count, Fault **fault)
{
    if (!courier->has_thread)
        return writer_write(courier->writer, rows, count, fault);
    if (!courier_wait(courier, fault))
        return false;
    pthread_mutex_lock(&courier->lock);
    courier->rows = rows;
    courier->count = count;
    pthread_cond_signal(&courier->changed);
    pthread_mutex_unlock(&courier->lock);
    return true;
}
