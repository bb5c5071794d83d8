/* What one field's values have shown, by which its objects become columns or stay JSON. */
#pragma once

#include "src/record/record.h"

typedef struct {
    bool has_other_values; /* some value is neither an object nor null */
    bool keys_are_data;
    GHashTable *members; /* of ObjectCensus, by key; NULL until there is one */
    guint descendants;
    char *struct_path; /* its key in the declared types, if they call it a struct; else NULL */
} ObjectCensus;

/* What the censuses of one input share. */
typedef struct {
    guint room;                 /* how many more keys they may remember */
    GHashTable *declared_types; /* the input's, while it is being read; or NULL */
} CensusContext;

/* It starts zeroed. */
void object_census_clear(ObjectCensus *census);

/* Before its values. A map stays JSON, at any depth, whatever its keys look like. */
void object_census_declare(ObjectCensus *census, const char *path, const CensusContext *context);

void object_census_add_object(ObjectCensus *census, Value object, CensusContext *context,
                              Arena *scratch);

static inline void object_census_add(ObjectCensus *census, Value value, CensusContext *context,
                                     Arena *scratch)
{
    if (value.kind == VALUE_OBJECT)
        object_census_add_object(census, value, context, scratch);
    else
        census->has_other_values |= value.kind != VALUE_NULL;
}

/* NULL if no object had the key. */
const ObjectCensus *object_census_find(const ObjectCensus *census, const char *key);

/*
 * `column_name` is the field's own. `old_columns` are the names of the table's columns that start
 * with it, or NULL.
 */
bool object_census_says_flatten(const ObjectCensus *census, const char *column_name,
                                const GPtrArray *old_columns);
