/* Users' own SAVEPOINT, ROLLBACK TO and RELEASE, as far as they reach outside their script. */
#pragma once

#include "pool/driver/dialect.h"

typedef struct {
    /*
     * The first statement that releases, or rolls back to, a savepoint from before the script, and
     * so removes every later one. The number of statements, if there is none.
     */
    guint first_to_reach_back;
    bool leaves_one_set;
} SavepointUse;

/* `statements` are of Statement. Refuses the names that Penstock's own savepoints have. */
bool savepoint_sql_survey(const GPtrArray *statements, Syntax syntax, SavepointUse *use,
                          Fault **fault);
