/*
 * Keeps a client's session state its own. Settings are read after a transaction that may have
 * changed them, and given to whichever connection the client gets next. Any other state pins the
 * client to the connection that has it.
 */
#pragma once

#include "src/pgwire/client.h"

/* When a client gets a connection. */
void state_begin_checkout(WireClient *client);

/*
 * Each is called again whenever the server has answered what it sent, until it returns true. The
 * first comes before a client's transaction, and may fail with ServerSession.fault. The second
 * comes after.
 */
bool state_configure(WireClient *client);
bool state_inspect(WireClient *client);

/* After that. */
bool state_pins_client(const ServerSession *session);

/* For each statement that is to run. `effects` are its text's; `bind` is what follows the names in
 * its Bind, if it has one. */
void state_note_statement(WireClient *client, const char *sql, unsigned effects, Span bind);

/* What a RESET goes back to: the settings of init_sql, of the tenant and of the client's login. */
GBytes *state_default_settings(const WireClient *client);
