/*
 * Keeps the directories' lists up to date, and lets callers wait for a new one. A refresh is one
 * run of a directory's query. Loop thread only.
 */
#pragma once

#include "src/config/directory_source.h"
#include "src/core/thread_pool.h"
#include "src/tenant/checkout.h"

typedef struct DirectoryWatcher DirectoryWatcher;

typedef struct {
    Tenant *(*get_tenant)(void *owner, const DatabaseName *name, Fault **fault);
    void (*list_changed)(void *owner);
} DirectoryHooks;

DirectoryWatcher *directory_watcher_new(struct event_base *loop, const DirectoryHooks *hooks,
                                        void *owner);

/* Hands on the lists that are still right for `config`, and soon refreshes every directory. */
void directory_watcher_configure(DirectoryWatcher *watcher, Config *config);

/* Abandons the refreshes under way, begins no more, and ends every wait. */
void directory_watcher_stop(DirectoryWatcher *watcher);

/* Only after a stop, once no checkout is left. */
void directory_watcher_free(DirectoryWatcher *watcher);

/* A wait until some directories have had a refresh that began after it, whether good or failed. */
typedef struct NameWait NameWait;

/*
 * `names` are resolved names or patterns, NULL-terminated. Waits for the directory of each name
 * that has no good row, and for those that a pattern could match. NULL if there is none; otherwise
 * `done` is called once, later, and in a few seconds at most. Such refreshes are rate-limited.
 */
NameWait *directory_watcher_await(DirectoryWatcher *watcher, const char *const *names,
                                  Callback *done, void *data);

/* The same for the directory of one name, listed or not, and with no limit on the rate. */
NameWait *directory_watcher_refresh(DirectoryWatcher *watcher, const DatabaseName *name,
                                    GTimeSpan timeout, Callback *done, void *data);

/* Only before `done` is called. */
void name_wait_cancel(NameWait *wait);

/* Fails, with the reason, if the last good refresh of the name's directory began before `time`. */
bool directory_watcher_check_fresh(const DirectoryWatcher *watcher, const DatabaseName *name,
                                   gint64 time, Fault **fault);

typedef struct {
    const DirectorySettings *settings;
    bool has_list;
    guint tenants;
    guint bad_rows;
    const char *first_problem; /* or NULL */
    GTimeSpan age;             /* since the last good refresh began, if there is a list */
    int64_t refreshes;
    int64_t failed_refreshes;
    const Fault *failure; /* of the last refresh, or NULL */
} DirectoryStatus;

/* Of DirectoryStatus, in the file's order. What they point to lasts until the loop's next turn. */
GArray *directory_watcher_status(const DirectoryWatcher *watcher);
