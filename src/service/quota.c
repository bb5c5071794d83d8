#include "src/service/quota.h"

#include <inttypes.h>

/*
 * A queued write counts when it is accepted, and not again when it is delivered. A claim does not
 * count, or at a low rate it would use up what the write that follows it needs, every time.
 */
static bool has_rate(const Admission *admission, const WriteOptions *options)
{
    return admission->tenant && admission->pool->max_rate != NO_LIMIT &&
           !admission_has_trait(admission, OPERATION_IS_INTERNAL) && !watermark_is_claim(options);
}

/* A transaction is refused as it begins: one that had to wait later would hold its locks. */
static bool may_be_refused(const Admission *admission)
{
    if (admission->spec.operation == &operations[OPERATION_BEGIN])
        return !admission->options.read_only;
    return admission_has_trait(admission, OPERATION_WRITES) && !admission->options.transaction;
}

bool quota_check(const Admission *admission, const WriteOptions *options, Fault **fault)
{
    if (!has_rate(admission, options))
        return true;
    const PoolConfig *pool = admission->pool;
    GTimeSpan delay = rate_limit_delay(tenant_rate_limit(admission->tenant), pool->max_rate,
                                       g_get_monotonic_time());
    if (delay == 0 || !may_be_refused(admission))
        return true;

    Fault *refusal = fault_new(FAULT_RATE_LIMITED,
                               "database \"%s\" is past its max_rate of %" PRId64 " a second",
                               pool->name, pool->max_rate);
    refusal->retry_after = (delay + G_TIME_SPAN_SECOND - 1) / G_TIME_SPAN_SECOND;
    fault_hint(&refusal, "try again in %" PRId64 " s, or raise max_rate", refusal->retry_after);
    return fault_pass(fault, refusal);
}

bool quota_reserve(const Admission *admission, const WriteOptions *options, uint64_t body_size,
                   int64_t *reserved, Fault **fault)
{
    if (!has_rate(admission, options) || !admission_has_trait(admission, OPERATION_WRITES))
        return true;
    if (!quota_check(admission, options, fault))
        return false;
    *reserved = rate_limit_reserve(tenant_rate_limit(admission->tenant), body_size);
    return true;
}

void quota_settle(const Admission *admission, uint64_t body_size, int64_t reserved,
                  const WriteResult *result)
{
    bool is_uncounted = result->outcome == OUTCOME_QUEUED && result->queued == 0;

    if (reserved > 0 && !is_uncounted)
        rate_limit_settle(tenant_rate_limit(admission->tenant), reserved,
                          result->replayed ? 0 : counts_total(result->counts) + result->queued,
                          body_size);
}
