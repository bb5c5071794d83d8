/* What one field's values have shown, by which its objects become columns or stay JSON. */
#pragma once

#include "src/record/record.h"

typedef struct {
    bool has_other_values; /* some value is neither an object nor null */
    bool keys_are_data;
    GHashTable *members; /* of ObjectCensus, by key; NULL until there is one */
    guint descendants;
} ObjectCensus;

/* It starts zeroed. */
void object_census_clear(ObjectCensus *census);

/* `*room` is how many more keys all censuses together may remember. */
void object_census_add_object(ObjectCensus *census, Value object, guint *room, Arena *scratch);

static inline void object_census_add(ObjectCensus *census, Value value, guint *room, Arena *scratch)
{
    if (value.kind == VALUE_OBJECT)
        object_census_add_object(census, value, room, scratch);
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
