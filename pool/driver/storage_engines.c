#include "pool/driver/storage_engines.h"

#include "pool/driver/catalog.h"

static const GTimeSpan CHECK_INTERVAL = 10 * G_TIME_SPAN_SECOND;

bool storage_engines_check(Connection *connection, Fault **fault)
{
    static const Statement query = {
        "SELECT 1 FROM information_schema.TABLES WHERE TABLE_SCHEMA = DATABASE() AND ENGINE IN"
        " (SELECT ENGINE FROM information_schema.ENGINES WHERE TRANSACTIONS = 'NO') LIMIT 1",
        .once = true,
    };
    gint64 now = g_get_monotonic_time();
    if (!connection->dialect->has_storage_engines || now < connection->next_engine_check)
        return true;

    g_autoptr(Rows) rows = catalog_query(connection, &query, NULL, fault);
    if (!rows)
        return false;
    connection->has_nontransactional_tables = rows->len > 0;
    connection->next_engine_check = now + CHECK_INTERVAL;
    return true;
}
