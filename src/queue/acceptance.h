/* Decides which writes are queued, and answers each once it is on disk. Loop thread only. */
#pragma once

#include "src/queue/internal.h"

/* See QueueHooks.take_write. */
bool acceptance_take_write(Queue *queue, Request *request);
