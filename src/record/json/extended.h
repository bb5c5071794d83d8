/* MongoDB's Extended JSON, which wraps in an object each value that JSON has no type for. */
#pragma once

#include "src/record/record.h"

/*
 * The value inside an object such as {"$oid":"..."}, in the canonical, relaxed or legacy form. Any
 * other value comes back as it is, and so do wrappers of several values, such as $timestamp.
 */
Value extended_json_unwrap(Value value, Arena *arena);
