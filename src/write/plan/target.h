/* A table as one request sees it: its options' names resolved to columns. */
#pragma once

#include "src/write/plan/field_map.h"
#include "src/write/plan/tenant_column.h"

typedef struct {
    Table *table;
    const WriteOptions *options;
    NameIndex *column_names;
    FieldMap map;
    GPtrArray *keys;       /* of Column; empty if neither the request nor the table has any */
    const Key *unique_key; /* the index on those columns, with or without the tenant's; or NULL */
    TenantColumn tenant;   /* the last of the keys, if there are any */
    const Column *version; /* or NULL */
    const Column *rest;    /* rest_column, or NULL */
    GPtrArray *returning;  /* of Column */
} Target;

/* Fails if an option names a column that the table lacks. Borrows the options, and the pool's
 * tenant_column, which may be NULL. */
Target *target_new(Table *table, const WriteOptions *options, const char *tenant_column,
                   Fault **fault);
void target_free(Target *target);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Target, target_free)

/* The fault of a record whose value in this field would be lost. */
Fault *target_unmatched_field_fault(const Target *target, const char *field);
