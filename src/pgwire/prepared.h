/*
 * Makes a client's prepared statements work on every connection. The server has them under names of
 * the relay's, and is given one again wherever it is missing. Clients that prepare the same text
 * share the server's statement, if it has the types that each was told.
 */
#pragma once

#include "src/pgwire/client.h"

/* Each sends the client's message on, or leaves it and awaits the server's replies. */
void prepared_take_parse(WireClient *client, const WireMessage *message);
void prepared_take_bind(WireClient *client, const WireMessage *message);
void prepared_take_describe(WireClient *client, const WireMessage *message);
void prepared_take_close(WireClient *client, const WireMessage *message);

/*
 * Answers a named Parse and a Sync without a server, for when the pool is full. A program that
 * prepares while its other connections are in transactions would otherwise wait for itself. An
 * error in the statement then comes with its first use.
 */
bool prepared_defer_parse(WireClient *client);

/* Before SQL that deallocates. True if the server's replies must be awaited first. */
bool prepared_await_names(WireClient *client);

/* Gives the server a statement for each of these names that is one of the client's, and closes
 * those that a failure has left. */
void prepared_set_placeholders(WireClient *client, const GQueue *names);

/* These follow the server's replies. `columns` is a RowDescription's body, or empty. */
void prepared_note_parsed(const PendingReply *pending);
void prepared_note_described(WireClient *client, const PendingReply *pending, Span columns);
void prepared_note_command(WireClient *client, PendingReply *pending, const char *tag);
/* For a message that has failed or was skipped. Call it for the latest first. */
void prepared_undo(WireClient *client, const PendingReply *pending);
