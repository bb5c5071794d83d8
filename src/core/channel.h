/* Carries bytes from a worker to the event loop, and blocks the worker for a slow reader. */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef struct Channel Channel;

Channel *channel_new(void);
void channel_free(Channel *channel);

/*
 * For the worker. Waits until the last block has been read, then takes `*block`, and leaves an
 * empty string in its place. False if the reader has gone.
 */
bool channel_send(Channel *channel, GString **block);

/* The rest is for the loop. Returns 0 while there is nothing to read. */
size_t channel_read(Channel *channel, char *buffer, size_t size);
void channel_close(Channel *channel);
