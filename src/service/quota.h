/* Holds each tenant's writes to its max_rate. Loop thread only. */
#pragma once

#include "src/service/admission.h"

/* Fails with FAULT_RATE_LIMITED while the tenant has written more than its rate allows. */
bool quota_check(const Admission *admission, const WriteOptions *options, Fault **fault);

/* The same for a write whose body is complete, which then counts as `*reserved` records. */
bool quota_reserve(const Admission *admission, const WriteOptions *options, uint64_t body_size,
                   int64_t *reserved, Fault **fault);

/* Once the write has finished, counts the records that it really had. */
void quota_settle(const Admission *admission, uint64_t body_size, int64_t reserved,
                  const WriteResult *result);
