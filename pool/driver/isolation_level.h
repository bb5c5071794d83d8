/* What follows from Connection.isolation. */
#pragma once

#include "pool/driver/driver.h"

static inline const char *isolation_level_sql(IsolationLevel level)
{
    static const char *const names[] = {
        [ISOLATION_READ_COMMITTED] = "READ COMMITTED",
        [ISOLATION_REPEATABLE_READ] = "REPEATABLE READ",
        [ISOLATION_SERIALIZABLE] = "SERIALIZABLE",
    };
    return names[level];
}

/* Whether the transaction's reads may miss rows that others have committed. */
static inline bool connection_keeps_snapshot(const Connection *connection)
{
    const Dialect *dialect = connection->dialect;
    return connection->isolation != ISOLATION_READ_COMMITTED &&
           (dialect->reads_latest || dialect->skips_seen_conflict);
}
