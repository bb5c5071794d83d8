#include "src/core/channel.h"

#include <pthread.h>

struct Channel {
    pthread_mutex_t lock;
    pthread_cond_t emptied;
    GString *block;
    size_t taken;
    bool closed;
};

Channel *channel_new(void)
{
    Channel *channel = g_new(Channel, 1);
    *channel = (Channel){ PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, g_string_new(NULL) };
    return channel;
}

void channel_free(Channel *channel)
{
    pthread_mutex_destroy(&channel->lock);
    pthread_cond_destroy(&channel->emptied);
    g_string_free(channel->block, true);
    g_free(channel);
}

bool channel_send(Channel *channel, GString **block)
{
    pthread_mutex_lock(&channel->lock);
    while (channel->taken < channel->block->len && !channel->closed)
        pthread_cond_wait(&channel->emptied, &channel->lock);
    bool open = !channel->closed;
    if (open) {
        GString *spent = channel->block;
        channel->block = *block;
        channel->taken = 0;
        *block = g_string_truncate(spent, 0);
    }
    pthread_mutex_unlock(&channel->lock);
    return open;
}

size_t channel_read(Channel *channel, char *buffer, size_t size)
{
    pthread_mutex_lock(&channel->lock);
    size = MIN(size, channel->block->len - channel->taken);
    memcpy(buffer, channel->block->str + channel->taken, size);
    channel->taken += size;
    if (channel->taken == channel->block->len)
        pthread_cond_signal(&channel->emptied);
    pthread_mutex_unlock(&channel->lock);
    return size;
}

void channel_close(Channel *channel)
{
    pthread_mutex_lock(&channel->lock);
    channel->closed = true;
    pthread_cond_signal(&channel->emptied);
    pthread_mutex_unlock(&channel->lock);
}
