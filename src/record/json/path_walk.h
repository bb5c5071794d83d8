/* Follows data_path through a JSON value of any size, and holds none of what it passes. */
#pragma once

#include "src/record/json/scanner.h"
#include "src/record/shape/field_path.h"

typedef struct PathWalk PathWalk;

/* Borrows both. It passes over whatever lies beyond the first `steps` of the path. */
PathWalk *path_walk_new(JsonScanner *scanner, const FieldPath *path, guint steps);
void path_walk_free(PathWalk *walk);

/* For the value that the window starts with. */
void path_walk_start(PathWalk *walk);

typedef enum {
    WALK_FAILED,
    WALK_AT_TARGET, /* the caller must consume this value */
    WALK_AT_OBJECT, /* the walk goes into it next, unless path_walk_gather consumes it */
    WALK_ENDED,
} WalkEvent;

/* Stops with the window at the start of a value, or past the one that it started with. */
WalkEvent path_walk_next(PathWalk *walk, Fault **fault);

/* At an object: the step that is looked for in it. */
guint path_walk_step(const PathWalk *walk);

typedef bool MemberTest(const void *context, guint step, const char *name);

/* At an object: consumes it, and appends one with only the members that pass the test, if any. */
bool path_walk_gather(PathWalk *walk, MemberTest *is_wanted, const void *context, GString *object,
                      Fault **fault);

/* What became of the walk through the last value. */
typedef struct {
    bool has_target;
    bool missed_outside_arrays; /* a step before any * found nothing */
    Fault *miss;                /* tells of the first step that did so, or NULL; may be stolen */
} WalkOutcome;

WalkOutcome *path_walk_outcome(PathWalk *walk);
