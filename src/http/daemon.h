/* The two ways to run the engine: as the daemon, or inside a command that was given a URL. */
#pragma once

#include "src/core/fault.h"

/*
 * Serves in the foreground, logging to stderr, until SIGTERM or SIGINT has drained it. Each
 * argument may be NULL; `pools` is a NULL-terminated list of NAME=URL. Fails only while starting.
 */
bool daemon_run(const char *config_path, const char *socket, const char *const *pools,
                Fault **fault);

typedef struct Server Server;

/*
 * The same server on a thread of its own, with `pools` as above. It listens nowhere, takes no
 * signals, logs nothing, and puts no limit on a body's size or a client's silence.
 */
Server *server_embed(const char *const *pools, Fault **fault);

/* A descriptor, the caller's to close, that is connected to the server; or -1. Any thread. */
int server_connect(Server *server, Fault **fault);

/* Cancels what is still running, closes every connection and waits for the thread. */
void server_stop(Server *server);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Server, server_stop)
