/* The files beside a log that may be rotated ones, going by their names. */
#pragma once

#include "src/pipeline/follow/position.h"

typedef struct {
    char *path;
    char *pattern; /* its name without any suffix of compression, and with # for each number */
    FileStatus status;
    bool has_rotated_name; /* the log's own and then a number or date, as in app.log.1 */

    /* For whoever matches them with marks. */
    LogFile *file;
    bool is_taken;
} Sibling;

/*
 * An array of Sibling, the least recently modified first: the files whose names start as the log's
 * does, or that have a mark's inode. Leaves out the log itself, and a compressed file whose
 * original is still there. `rotated_directory` may be NULL.
 */
GArray *sibling_files_list(const char *path, const char *rotated_directory,
                           const FollowPosition *position, Fault **fault);

/* Whether two lists have the same files under the same names. */
bool sibling_files_equal(const GArray *some, const GArray *others);
