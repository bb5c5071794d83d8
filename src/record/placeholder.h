/* What Debezium sends in place of a value that PostgreSQL's log does not have. */
#pragma once

#include "src/record/json_scan.h"

/* Whether it stands for a large value that an update did not change. */
bool placeholder_is_unchanged(const JsonToken *value);

/*
 * Whether it is null, or the zero of its type, which a deleted row has outside its replica
 * identity. It may be a real value all the same.
 */
bool placeholder_is_zero(Value value);
