/* Sends requests to the daemon, or to a server inside this process when DB is a URL. */
#pragma once

#include "src/cli/client/request.h"
#include "src/pipeline/reply.h"

#define DB_DESCRIPTION                                                                             \
    "DB is the name of one of the daemon's pools; or a URL, such as sqlite:shop.db or "            \
    "postgresql://app@db1/shop, which needs no daemon."

extern const Option client_flags[];

/* Any thread, and several at once. */
typedef struct Client Client;

/* `database` is a name or a URL; NULL for the daemon as a whole. Connects to nothing yet. */
Client *client_new(const Arguments *arguments, const char *database, Fault **fault);
void client_free(Client *client);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Client, client_free)

/* For commands that only read: fails where client_new would lead to an empty file being made. */
Client *client_new_for_reading(const Arguments *arguments, const char *database, Fault **fault);

/* As session_request_new, with `database.name` set to the client's. */
SessionRequest *client_request(const Client *client, const char *method, const char *format,
                               const char *name);

/*
 * Tries until the outcome is other than retry, or the request's patience ends, and says on standard
 * error why it waits. Never NULL: see transfer_run.
 */
Reply *client_send(const Client *client, const SessionRequest *request);
