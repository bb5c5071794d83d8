/* A client's first messages: TLS, who it is, which database it wants, and with what settings. */
#pragma once

#include "src/pgwire/client.h"

/* Takes one, if it has come. In the end the client is CLIENT_IDLE, and is yet to be greeted. */
bool startup_take_message(WireClient *client);
