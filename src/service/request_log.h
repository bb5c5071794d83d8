/* The log's entry for each request that finishes. */
#pragma once

#include "src/service/admission.h"

void request_log(const Admission *admission, const WriteRequest *write, GTimeSpan duration);
