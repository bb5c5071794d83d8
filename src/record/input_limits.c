#include "src/record/input_limits.h"

#include <inttypes.h>

#include "src/core/option.h"
#include "src/record/json/scan.h"

/* A value's size has 32 bits. */
enum {
    LARGEST_RECORD = 1024 * 1024 * 1024
};

static int64_t within(int64_t setting, int64_t most)
{
    return setting == NO_LIMIT ? most : MIN(setting, most);
}

size_t largest_record(const InputLimits *limits)
{
    return (size_t)within(limits->max_record, LARGEST_RECORD);
}

int deepest_nesting(const InputLimits *limits)
{
    return (int)within(limits->max_depth, JSON_DEEPEST);
}

bool check_body_size(int64_t size, const InputLimits *limits, Fault **fault)
{
    if (size <= within(limits->max_body, INT64_MAX))
        return true;
    fault_set(fault, FAULT_TOO_LARGE, "the input, unpacked, is over %" PRId64 " bytes",
              limits->max_body);
    return fault_hint(fault, "send it in parts, or raise max_body");
}

bool check_record_size(size_t size, const InputLimits *limits, Fault **fault)
{
    if (size <= largest_record(limits))
        return true;
    fault_set(fault, FAULT_TOO_LARGE, "a record is over %zu bytes", largest_record(limits));
    return fault_hint(fault,
                      "look for a quote or bracket that is never closed, or raise max_record");
}

bool check_depth(int depth, const InputLimits *limits, Fault **fault)
{
    if (depth <= deepest_nesting(limits))
        return true;
    fault_set(fault, FAULT_TOO_LARGE, "a record is nested over %d deep", deepest_nesting(limits));
    return fault_hint(fault, "raise max_depth");
}

bool check_field_count(size_t count, const InputLimits *limits, Fault **fault)
{
    if ((int64_t)count <= within(limits->max_fields, INT64_MAX))
        return true;
    fault_set(fault, FAULT_TOO_LARGE, "a record has over %" PRId64 " fields", limits->max_fields);
    return fault_hint(fault, "raise max_fields");
}
