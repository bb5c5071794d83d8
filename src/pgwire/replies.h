/* Takes the server's messages, and passes those on that the client is to see. */
#pragma once

#include "src/pgwire/client.h"

/* Takes as many as the client has room for, and returns whether it got further. */
bool replies_relay(WireClient *client);

/* Whether the server has ended the session, and all that it said before has been taken. */
bool replies_have_ended(const WireClient *client);
