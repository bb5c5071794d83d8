/* The daemon: a service with its frontend and its signals, from its start until it hands over. */
#pragma once

#include "src/core/fault.h"

/* Each text may be NULL. */
typedef struct {
    const char *config_path;
    const char *socket;       /* in place of the configuration's */
    const char *const *pools; /* a NULL-terminated list of NAME=URL */
    bool takes_over;          /* from the daemon on that socket, if there is one */
} DaemonOptions;

/*
 * Serves in the foreground, logging to stderr, until SIGTERM or SIGINT has drained it or another
 * daemon has taken over. Fails only while starting.
 */
bool daemon_run(const DaemonOptions *options, Fault **fault);
