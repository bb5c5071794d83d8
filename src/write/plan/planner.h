/* Records become rows: each gets its statement type, its table, its plan and its cells. */
#pragma once

#include "src/write/plan/batch.h"
#include "src/write/plan/target_set.h"
#include "src/write/write_request.h"

typedef struct Planner Planner;

/* Borrows everything, and opens the request's table. The first `records_done` get empty rows. */
Planner *planner_new(const WriteOptions *options, const Dialect *dialect, const char *time_zone,
                     TargetSet *targets, int64_t records_done, Fault **fault);
void planner_free(Planner *planner);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Planner, planner_free)

/* A cursor that knows which fields to look for in a header. */
RecordCursor *planner_open_source(Planner *planner, const WriteRequest *request, Fault **fault);

/* Adds what the sender should know of how the values were read. */
void planner_add_remarks(const Planner *planner, WriteResult *result);

typedef enum {
    PLANNED_ALL,
    /*
     * The next record needs the catalog, or follows SQL that may change it. Call again, saying
     * `idle`, once every row so far has been sent.
     */
    PLANNED_UNTIL_IDLE,
    PLANNING_FAILED, /* by the request's fault, not a record's */
} PlannerStatus;

/*
 * Adds a row for each of the batch's records that has none. `idle` says that the connection is
 * free and that no earlier row is needed any more.
 */
PlannerStatus planner_plan(Planner *planner, Batch *batch, const RecordCursor *cursor, bool idle,
                           Fault **fault);
