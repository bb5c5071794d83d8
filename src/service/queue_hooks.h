/* How the service reaches the queue, which is one of its callers. Loop thread only. */
#pragma once

#include "src/service/prometheus.h"
#include "src/service/request_private.h"

struct QueueHooks {
    /* Sees every write whose body is complete. If it returns true, it finishes the request. */
    bool (*take_write)(Queue *queue, Request *request);
    /* The `run` of the operations on the queue. */
    void (*operate)(Queue *queue, Request *request);
    void (*add_metrics)(const Queue *queue, PrometheusPage *page);
    /* Once no request and no worker is left. */
    void (*close)(Queue *queue);
};
