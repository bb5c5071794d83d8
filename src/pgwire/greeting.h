/*
 * Ends a login with the server's parameters. They are kept for when the pool is full: a program
 * that opens a connection while its others are in transactions would otherwise wait for itself.
 */
#pragma once

#include "src/pgwire/client.h"

GHashTable *greetings_new(void);

void greeting_send(WireClient *client, GBytes *reported);

/* As the last client with this database and these settings was greeted. False if there was none. */
bool greeting_repeat(WireClient *client);
