/* Who a client is, and what it may do. */
#pragma once

#include "src/service/request.h"

/* Whether tokens and data may travel this way. If not, it serves only the probes. */
bool access_allows_transport(const ServerSettings *settings, Transport transport);

/* Sets `request->client`, by the socket's peer and the bearer token. */
bool access_identify(Request *request, Fault **fault);

/* Whether the client has one of the Permission bits. `purpose` ends "may not use ...". */
bool access_allows(const Request *request, unsigned permissions);
bool access_require(const Request *request, unsigned permissions, const char *purpose,
                    Fault **fault);

/* `database` is a name from config_resolve. */
bool access_allows_database(const Request *request, const char *database);
bool access_require_database(const Request *request, const char *database, Fault **fault);
