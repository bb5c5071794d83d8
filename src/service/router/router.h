/* Writes a body whose records name their databases, by the option database_field. */
#pragma once

#include "src/service/request_private.h"

/* For a request whose admission is_routed. Leads to request_finish. */
void router_run(Request *request);
