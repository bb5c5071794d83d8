/* Which field of a record's shape goes to which column of a table. */
#pragma once

#include "src/write/plan/plan.h"

enum {
    NO_FIELD = -1
};

/*
 * Returns each column's field, NO_FIELD or REST_FIELD, to be freed. Fields that have no column are
 * noted in the plan.
 */
int *map_fields(Plan *plan, const Shape *shape, const FieldRole *roles);
