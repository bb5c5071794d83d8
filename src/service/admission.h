/* All that is decided of a request from its line and headers, before its body is read. */
#pragma once

#include "src/service/request.h"

/* Gives the request its id, route, client, tenant, options and a spool for its body. */
bool admit(Request *request, Fault **fault);

/* Gives it the tenant of `name`, which may be NULL, if its client may use that. */
bool admit_to_database(Request *request, const char *name, Fault **fault);

/* Whether a body may be this large. */
bool admit_size(const Request *request, uint64_t size, Fault **fault);
