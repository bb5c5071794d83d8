/* The operations that show the queue, and retry and drop its entries. Loop thread only. */
#pragma once

#include "src/queue/internal.h"

/* See QueueHooks.operate. */
void queue_operate(Queue *queue, Request *request);
