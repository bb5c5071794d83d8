/* A table as one request sees it: its options' names resolved to columns. */
#pragma once

#include "src/write/options.h"
#include "src/write/plan/name_index.h"

typedef struct {
    Table *table;
    const WriteOptions *options;
    NameIndex *column_names;
    GStrv map_pairs;       /* field, column, field, column... */
    NameIndex *map_fields; /* a position in it is a pair's; NULL without a map */
    GPtrArray *keys;       /* of Column; empty if neither the request nor the table has any */
    const Key *unique_key; /* the index on exactly those columns, or NULL */
    const Column *version; /* or NULL */
    const Column *rest;    /* rest_column, or NULL */
    GPtrArray *returning;  /* of Column */
} Target;

/* Fails if an option names a column that the table lacks. Borrows the options. */
Target *target_new(Table *table, const WriteOptions *options, Fault **fault);
void target_free(Target *target);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Target, target_free)

/* A field's column by `map` or by its name: a position, NAME_UNKNOWN or NAME_AMBIGUOUS. */
int target_column_for(Target *target, const char *field, bool *mapped);

/* The fault of a record whose value in this field would be lost. */
Fault *target_unmatched_field_fault(const Target *target, const char *field);

/* Whether `keys` asks for a delete to match on every field. */
bool keys_are_all_fields(const WriteOptions *options);

/* Splits `a:b,c:d` into a, b, c, d. `option` is for the message. */
GStrv split_pairs(const char *option, const char *list, Fault **fault);
