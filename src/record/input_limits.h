/* Enforces InputLimits for every format. Each check fails with FAULT_TOO_LARGE. */
#pragma once

#include "src/record/reader.h"

/* The total size of a record's field names, or of a header. Names are copied many times. */
enum {
    MAX_NAMES_SIZE = 1024 * 1024
};

/* These two are finite even where the settings say NO_LIMIT. */
size_t limits_max_record(const InputLimits *limits);
int limits_max_depth(const InputLimits *limits);

/* For JsonMembers.limit: enough members to tell that a record exceeds max_fields. */
size_t limits_max_members(const InputLimits *limits);

Spool *limits_new_spool(const InputLimits *limits);

bool check_body_size(int64_t size, const InputLimits *limits, Fault **fault);
bool check_record_size(size_t size, const InputLimits *limits, Fault **fault);
bool check_depth(int depth, const InputLimits *limits, Fault **fault);
bool check_field_count(size_t count, const InputLimits *limits, Fault **fault);
