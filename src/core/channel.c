#include "src/core/channel.h"

#include <pthread.h>

struct Pipe {
    pthread_mutex_t lock;
    pthread_cond_t emptied;
    GString *block;
    size_t taken;
    bool closed;
};

Pipe *pipe_new(void)
{
    Pipe *pipe = g_new(Pipe, 1);
    *pipe = (Pipe){ PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, g_string_new(NULL) };
    return pipe;
}

void pipe_free(Pipe *pipe)
{
    pthread_mutex_destroy(&pipe->lock);
    pthread_cond_destroy(&pipe->emptied);
    g_string_free(pipe->block, true);
    g_free(pipe);
}

bool pipe_send(Pipe *pipe, GString **block)
{
    pthread_mutex_lock(&pipe->lock);
    while (pipe->taken < pipe->block->len && !pipe->closed)
        pthread_cond_wait(&pipe->emptied, &pipe->lock);
    bool open = !pipe->closed;
    if (open) {
        GString *spent = pipe->block;
        pipe->block = *block;
        pipe->taken = 0;
        *block = g_string_truncate(spent, 0);
    }
    pthread_mutex_unlock(&pipe->lock);
    return open;
}

size_t pipe_read(Pipe *pipe, char *buffer, size_t size)
{
    pthread_mutex_lock(&pipe->lock);
    size = MIN(size, pipe->block->len - pipe->taken);
    memcpy(buffer, pipe->block->str + pipe->taken, size);
    pipe->taken += size;
    if (pipe->taken == pipe->block->len)
        pthread_cond_signal(&pipe->emptied);
    pthread_mutex_unlock(&pipe->lock);
    return size;
}

void pipe_close(Pipe *pipe)
{
    pthread_mutex_lock(&pipe->lock);
    pipe->closed = true;
    pthread_cond_signal(&pipe->emptied);
    pthread_mutex_unlock(&pipe->lock);
}
