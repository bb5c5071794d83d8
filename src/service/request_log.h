/* The line that a finished request leaves in the log. */
#pragma once

#include "src/service/metrics.h"

void request_log(const Admission *admission, const WriteRequest *write, const RequestTimes *times);

/* For a PostgreSQL client's transaction, which leaves a line only if it was slow. */
void request_log_if_slow(const Admission *admission, const WriteResult *result,
                         const RequestTimes *times);
