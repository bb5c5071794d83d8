/* The daemon: a service with its HTTP server, its listeners and its signals. */
#pragma once

#include "src/core/fault.h"

/*
 * Serves in the foreground, logging to stderr, until SIGTERM or SIGINT has drained it. Each
 * argument may be NULL; `pools` is a NULL-terminated list of NAME=URL. Fails only while starting.
 */
bool daemon_run(const char *config_path, const char *socket, const char *const *pools,
                Fault **fault);
