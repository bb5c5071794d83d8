/*
 * Counts for Prometheus. A pattern's tenants share its series, and only so many pools get series of
 * their own, so the page does not grow with the number of tenants. Loop thread only.
 */
#pragma once

#include "src/service/admission.h"
#include "src/write/exec/write.h"

/* Monotonic times, each 0 until then. */
typedef struct {
    gint64 arrived, queued, started, finished;
} RequestTimes;

Metrics *metrics_new(void);
void metrics_free(Metrics *metrics);

void metrics_count_request(Metrics *metrics, const Admission *admission, const WriteResult *result,
                           const RequestTimes *times);
/* The records of a routed request that went to no database. */
void metrics_count_unrouted(Metrics *metrics, Counts counts);

void metrics_count_group_write(Metrics *metrics, GroupWriteResult result, guint size);
void metrics_count_reload(Metrics *metrics, bool succeeded);

/* The totals, and the series of the pools that the client may use. */
GString *metrics_render(const Service *service, const ClientConfig *client);
