/* Finds the paths in `map` that none of a request's records has, which are likely misspelt. */
#pragma once

#include "src/write/plan/field_map.h"
#include "src/write/result.h"

typedef struct PathWatch PathWatch;

/* Borrows the options, which have a valid map. */
PathWatch *path_watch_new(const WriteOptions *options);
void path_watch_free(PathWatch *watch);

/* Forgets the records of the request before. */
void path_watch_start(PathWatch *watch);

/* `*noted_for` belongs to the shape, starts at 0, and saves looking at it twice for one request. */
void path_watch_note(PathWatch *watch, const Shape *shape, guint *noted_for);

void path_watch_add_warnings(const PathWatch *watch, WriteResult *result);
