/*
 * ODBC hides a connection's socket, and has no call that makes a driver stop waiting on it. Linux
 * tells which socket a thread is blocked on, whatever the driver.
 */
#pragma once

#include <stdint.h>
#include <sys/types.h>

/* A duplicate, for the caller to close; -1 if that thread of this process waits on no socket. */
int thread_blocking_socket(pid_t thread);

/* A count that grows whenever bytes arrive or are acknowledged; 0 unless it is TCP. */
uint64_t socket_traffic(int socket);
