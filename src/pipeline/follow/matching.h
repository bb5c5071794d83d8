/* Finds which file each mark stands for now, and which rotated files have no mark yet. */
#pragma once

#include "src/pipeline/follow/sibling_files.h"

typedef struct {
    LogFile *live;             /* the file that has the log's name, or NULL */
    LogFile *found[MAX_MARKS]; /* for each mark: `live`, a rotated file, or NULL */
    GPtrArray *unmarked;       /* of LogFile: rotated after the horizon, the oldest first */
} FileMatches;

void file_matches_clear(FileMatches *matches);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(FileMatches, file_matches_clear)

/*
 * `matches` starts zeroed. `held` has for each mark a file that is open already, or NULL. Fails
 * with FAULT_UNAVAILABLE if the files were rotated meanwhile.
 */
bool file_matches_find(FileMatches *matches, const char *path, const char *rotated_directory,
                       const FollowPosition *position, LogFile *const *held, Fault **fault);
