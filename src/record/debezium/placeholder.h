/* What Debezium sends in place of a value that PostgreSQL's log does not have. */
#pragma once

#include "src/core/json_scan.h"
#include "src/record/record.h"

/* The forms that a connector's unavailable.value.placeholder takes. */
typedef struct Placeholder Placeholder;

/* `setting` is spelt as the connector's is, or is NULL for Debezium's default. */
bool placeholder_check(const char *setting, Fault **fault);
Placeholder *placeholder_new(const char *setting);
void placeholder_free(Placeholder *placeholder);

/* Whether it stands for a large value that an update did not change. */
bool placeholder_is_unchanged(const Placeholder *placeholder, const JsonToken *value);

/*
 * Whether it is null, or the zero of its type, which a deleted row has outside its replica
 * identity. It may be a real value all the same.
 */
bool placeholder_is_zero(Value value);
