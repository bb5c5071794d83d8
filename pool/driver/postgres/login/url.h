/* PostgreSQL's URLs. Their parameters end up under libpq's names, but for those below. */
#pragma once

#include "pool/driver/url.h"

/* Present if statements may not be kept prepared. */
#define PARAMETER_UNPREPARED "unprepared"
/* "session" or "transaction". Without it, the login finds out whether a pooler is in between. */
#define PARAMETER_POOL_MODE "pool_mode"

#define GREENPLUM_SCHEME "jdbc:pivotal:greenplum:"

/* With several hosts, `url` has the first, and the parameters host and port list them all. */
bool pg_parse_url(Url *url, const char *after_scheme, Fault **fault);
