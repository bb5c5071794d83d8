/* The durable queue: it holds writes on disk, and delivers each exactly once. Loop thread only. */
#pragma once

#include "src/service/service.h"

/* Gives the service a queue if queue_dir is set, and starts delivering. service_free closes it. */
bool queue_attach(Service *service, Fault **fault);
