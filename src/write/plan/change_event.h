/* Keeps a change event that lacks part of its row from writing a wrong one. */
#pragma once

#include "src/write/plan/plan.h"

/*
 * Fills in the plan variant that the event needs, or fails for a bad record. `roles` are those of
 * its unavailable fields, or NULL if it has none.
 */
bool change_event_check(const Record *record, const Plan *plan, const FieldRole *roles,
                        PlanVariant *variant, Fault **fault);

/* For a delete whose version is in doubt, and which has found a newer row. Returns false. */
bool change_event_refuse_version(const Plan *plan, Fault **fault);
