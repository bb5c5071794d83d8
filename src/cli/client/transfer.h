/* One attempt at a request, over libcurl. */
#pragma once

#include "src/cli/client/request.h"
#include "src/pipeline/reply.h"

/* How far a reply got whose body went to the request's `receive`. */
typedef enum {
    ROWS_NONE,
    ROWS_RECEIVED,  /* so the request cannot be made again */
    ROWS_CUT_SHORT, /* likewise, and the server did not finish them */
} RowsSeen;

/*
 * Takes the connected descriptor; `token` may be NULL. Where no whole answer comes, the reply is
 * made up, with the outcome that what was sent allows.
 */
Reply *transfer_run(int connection, const SessionRequest *request, const char *token,
                    RowsSeen *rows);
