/*
 * The direct attempts of `auto` that are under way. When an outage begins, they reach the queue
 * later than requests that came after them, unless those wait for a moment. Loop thread only.
 */
#pragma once

#include "src/queue/internal.h"

/* How long an attempt waits for a connection. Many senders give up after a few seconds. */
#define LONGEST_DIRECT_WAIT G_TIME_SPAN_SECOND

/* The table of a queue's attempts. Free it only when it is empty. */
GHashTable *direct_attempts_new(void);

void direct_attempt_begin(Queue *queue, const char *tenant);
void direct_attempt_end(Queue *queue, const char *tenant);

/* Calls `then`, perhaps at once, when the tenant's attempts have ended or had time to fail. */
void direct_attempts_await(Queue *queue, const char *tenant, Callback *then, void *data);
