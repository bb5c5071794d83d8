/* Takes a client's messages, once it has logged in. Each function says whether it got further. */
#pragma once

#include "src/pgwire/client.h"

/* Between transactions: answers one that needs no server, or finds that the next needs one. */
bool requests_take_alone(WireClient *client, bool *needs_server);

/* Sends on as many as the server can be given now. */
bool requests_relay(WireClient *client);

/* Fails the message that needed a server, as a server would. */
void requests_refuse(WireClient *client, const Fault *fault);

/* Whether it has hung up in the middle of its work, as opposed to after a Terminate. */
bool requests_are_cut_short(WireClient *client);
