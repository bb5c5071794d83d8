#include "src/record/input_limits.h"

#include <inttypes.h>

#include "src/core/json_scan.h"
#include "src/core/option.h"

/* Value.size has 32 bits. */
enum {
    MAX_RECORD_SIZE = 1024 * 1024 * 1024
};

static int64_t effective_limit(int64_t setting, int64_t limit)
{
    return setting == NO_LIMIT ? limit : MIN(setting, limit);
}

size_t limits_max_record(const InputLimits *limits)
{
    return (size_t)effective_limit(limits->max_record, MAX_RECORD_SIZE);
}

int limits_max_depth(const InputLimits *limits)
{
    return (int)effective_limit(limits->max_depth, JSON_MAX_DEPTH);
}

Spool *limits_new_spool(const InputLimits *limits)
{
    static SpoolSpace unlimited = { .max_on_disk = NO_LIMIT, .max_in_memory = NO_LIMIT };
    return spool_new(limits->spool_space ? limits->spool_space : &unlimited);
}

bool check_body_size(int64_t size, const InputLimits *limits, Fault **fault)
{
    if (size <= effective_limit(limits->max_body, INT64_MAX))
        return true;
    fault_set(fault, FAULT_TOO_LARGE, "the input, unpacked, is over %" PRId64 " bytes",
              limits->max_body);
    return fault_hint(fault, "send it in parts, or raise max_body");
}

bool check_record_size(size_t size, const InputLimits *limits, Fault **fault)
{
    if (size <= limits_max_record(limits))
        return true;
    fault_set(fault, FAULT_TOO_LARGE, "a record is over %zu bytes", limits_max_record(limits));
    return fault_hint(fault, "raise max_record");
}

bool check_depth(int depth, const InputLimits *limits, Fault **fault)
{
    if (depth <= limits_max_depth(limits))
        return true;
    fault_set(fault, FAULT_TOO_LARGE, "a record is nested over %d deep", limits_max_depth(limits));
    return fault_hint(fault, "raise max_depth");
}

bool check_field_count(size_t count, const InputLimits *limits, Fault **fault)
{
    if ((int64_t)count <= effective_limit(limits->max_fields, INT64_MAX))
        return true;
    fault_set(fault, FAULT_TOO_LARGE, "a record has over %" PRId64 " fields", limits->max_fields);
    return fault_hint(fault, "raise max_fields");
}

size_t limits_max_members(const InputLimits *limits)
{
    enum {
        ENVELOPE_MEMBERS = 16
    };
    return limits->max_fields == NO_LIMIT ? 0 : (size_t)limits->max_fields + ENVELOPE_MEMBERS;
}
