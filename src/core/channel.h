/* Carries a reply's bytes from a worker to the loop, and holds the worker back for a slow reader.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef struct Pipe Pipe;

Pipe *pipe_new(void);
void pipe_free(Pipe *pipe);

/*
 * For the worker. Waits until the last block has been read, then takes `*block`, and leaves an
 * empty string in its place. False if the reader has gone.
 */
bool pipe_send(Pipe *pipe, GString **block);

/* The rest is for the loop. Returns 0 while there is nothing to read. */
size_t pipe_read(Pipe *pipe, char *buffer, size_t size);
void pipe_close(Pipe *pipe);
