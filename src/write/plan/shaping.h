/* The rules of shaping, as a request's options give them. */
#pragma once

#include "src/record/shape/rules.h"
#include "src/write/write_request.h"

typedef struct {
    ShapingRules rules;
    bool changes_every_record; /* else only those with an object or a null that has no column */
    GPtrArray *outer_paths;    /* for Input */
    GStrv sets;
    Arena *arena; /* NULL until a value is set */
} Shaping;

/* Borrows the options. `template_fields` may be NULL. Fails with FAULT_BAD_REQUEST. */
Shaping *shaping_new(const WriteOptions *options, const GPtrArray *template_fields, Fault **fault);
void shaping_free(Shaping *shaping);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Shaping, shaping_free)

/* Takes @now and the like from this request. Values from earlier ones stay valid. */
void shaping_start(Shaping *shaping, const WriteRequest *request);

/* Whether it is an object, or a null that may stand for one. */
static inline bool shaping_may_flatten(const Shaping *shaping, Value value)
{
    return value.kind == VALUE_OBJECT ||
           (value.kind == VALUE_NULL && shaping->rules.nested != NESTED_NONE);
}

/* Splits `set` into column, value, column, value... */
GStrv shaping_split_sets(const char *list, Fault **fault);
