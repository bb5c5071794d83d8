/* What one tenant has in the queue, and when its next delivery is due. Loop thread only. */
#pragma once

#include "src/queue/internal.h"

typedef struct Backlog Backlog;

/* The table of a queue's backlogs. Free it only when no delivery is running. */
GHashTable *backlogs_new(void);

/* Follows every change of the store: takes its new figures, and starts what deliveries are due. */
void backlogs_update(Queue *queue);

/* A Callback for any change of the tenants: tells the store which have moved or been removed. */
void backlogs_follow_tenants(void *queue);

/* When the first came of those that are pending or on their way; 0 if there is none. */
int64_t backlogs_oldest(const Queue *queue, const char *tenant);

/* Holds room for an entry until backlog_end_arrival. Fails with FAULT_QUEUE_FULL or _TOO_LARGE. */
Backlog *backlog_begin_arrival(Queue *queue, const char *tenant, int64_t bytes, Fault **fault);
void backlog_end_arrival(Backlog *backlog, int64_t bytes);

/* After an operator's decision: ends any wait before the tenant's next delivery. */
void backlog_hurry(Queue *queue, const char *tenant);

typedef struct {
    const char *tenant;
    QueueFigures figures;
    const Fault *fault; /* why its pending entries wait, or NULL */
    bool is_held;       /* that needs an operator */
} BacklogStatus;

const BacklogStatus *backlog_status(const Backlog *backlog);
