/* The conventions of one body's fields, and the second reading that settles them when asked. */
#pragma once

#include "src/write/plan/plan.h"
#include "src/write/plan/shaping.h"

typedef struct ConventionSet ConventionSet;

/* Opens another cursor over the request's records. */
typedef RecordCursor *LookAheadOpener(void *context, const WriteRequest *request, Fault **fault);

ConventionSet *convention_set_new(LookAheadOpener *open, void *context, const Shaping *shaping,
                                  bool skips_records);
void convention_set_free(ConventionSet *set);

/* Forgets what any earlier body showed. Plans keep their conventions. Borrows the request. */
void convention_set_start(ConventionSet *set, const WriteRequest *request);

/* Fills in Plan.conventions. `table` is the value of table_field, or NULL. */
void convention_set_attach(ConventionSet *set, const char *table, Plan *plan);

/* For a record that shows something of a field that no earlier record has shown. */
typedef void ExampleVisitor(void *context, const Record *record);

/* Takes the second reading some records further. False once there are no more. */
bool convention_set_visit_examples(ConventionSet *set, ExampleVisitor *visit, void *context);

/* Fails if the second reading did, for a cause other than the input. No value is then settled. */
bool convention_set_check(ConventionSet *set, Fault **fault);

/* Whether a 1.234 was read as 1234, which it would not be apart from the other rows. */
bool convention_set_read_points_as_groups(const ConventionSet *set);
