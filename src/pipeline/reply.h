/* The server's answer. Its rejects and returned rows are spooled, since there may be millions. */
#pragma once

#include <stdio.h>

#include "src/cli/command.h"
#include "src/core/json_tree.h"
#include "src/write/result.h"

typedef struct Reply Reply;

Reply *reply_new(void);
void reply_free(Reply *reply);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Reply, reply_free)

bool reply_append(Reply *reply, Span json, Fault **fault);
bool reply_finish(Reply *reply, Fault **fault);

/* For a request that the server did not answer, or whose rows went elsewhere; `fault` may be NULL.
 */
Reply *reply_from_outcome(Outcome outcome, const Fault *fault);

Outcome reply_outcome(const Reply *reply);
ExitStatus reply_exit_status(const Reply *reply);

/* All of it but the two lists, which are empty here. */
const JsonNode *reply_json(const Reply *reply);
bool reply_has_code(const Reply *reply, FaultCode code);

/* From a reply's error, or from one of its rejects. */
Fault *fault_from_json(const JsonNode *json);

typedef enum {
    LIST_REJECTS,
    LIST_RETURNED,
    LIST_COUNT
} ReplyList;

/* A JSON array, or NULL if the reply has no such list. */
const Spool *reply_list(const Reply *reply, ReplyList list);

/* As it came, on one line. */
bool reply_print(const Reply *reply, FILE *stream, Fault **fault);
