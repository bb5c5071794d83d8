/* What another connection's session is doing, by pg_stat_activity. */
#pragma once

#include "pool/driver/driver.h"

BackendState pg_inspect(Connection *observer, const Connection *subject);
void pg_terminate(Connection *observer, const Connection *subject);
