/* A log with its rotated files: keeps a mark, and an open file, for each through rotations. */
#pragma once

#include "src/pipeline/follow/position.h"
#include "src/pipeline/observer.h"

typedef struct {
    const char *path;
    const char *rotated_directory; /* or NULL */
    const Observer *observer;

    FollowPosition position;
    LogFile *files[MAX_MARKS]; /* for each mark; NULL if it is gone, or before the first look */
    bool has_backlog;          /* rotated files wait for a mark, and come before the log itself */
    bool was_overtaken;        /* a file was found truncated since the last look */
} LogSet;

/* Without a note, it starts at the log's first line and leaves out the files rotated so far. */
bool log_set_start(LogSet *set, const char *note, Fault **fault);
void log_set_clear(LogSet *set);

typedef enum {
    LOOK_DONE,
    LOOK_FAILED, /* which may pass, as when a rotation is under way */
    LOOK_FOUND_LOSS,
} LookResult;

typedef struct {
    /* The last look was moments ago, so a file that has vanished since had no more than it saw. */
    bool is_watching;
    bool accepts_loss;
} LookOptions;

/* Brings the marks up to date. Unless it is done, it sets the fault and changes none. */
LookResult log_set_look(LogSet *set, LookOptions options, Fault **fault);
