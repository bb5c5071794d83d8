/* The state of the directories that a client may know of, for status and for metrics. */
#pragma once

#include "src/service/prometheus.h"
#include "src/service/service.h"

/* Adds the member "directories", unless there is none. */
void directory_status_add_json(GString *json, const Service *service, const ClientConfig *client);

void directory_status_render(PrometheusPage *page, const Service *service,
                             const ClientConfig *client);
