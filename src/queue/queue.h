/* The durable queue: it holds writes on disk, and delivers each exactly once. Loop thread only. */
#pragma once

#include "src/service/service.h"

/* Gives the service a queue if queue_dir is set, and starts delivering. service_free closes it. */
bool queue_attach(Service *service, Fault **fault);

/* Text that is the same for one queue_dir under any name. It is empty if there is none. */
char *queue_identity(const Config *config);

/* Opens the queue and closes it again, unless it is `in_use`, which is an identity or NULL. */
bool queue_try(const Config *config, const char *in_use, Fault **fault);
