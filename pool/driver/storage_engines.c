#include "pool/driver/storage_engines.h"

#include "pool/driver/catalog.h"

static const GTimeSpan CHECK_INTERVAL = 10 * G_TIME_SPAN_SECOND;

static bool refresh(Connection *connection, StorageEngines *known, Fault **fault)
{
    static const Statement query = {
        "SELECT 1 FROM information_schema.TABLES WHERE TABLE_SCHEMA = DATABASE() AND ENGINE IN"
        " (SELECT ENGINE FROM information_schema.ENGINES WHERE TRANSACTIONS = 'NO') LIMIT 1",
        .once = true,
    };
    gint64 now = g_get_monotonic_time();
    if (!connection->dialect->has_storage_engines || now < known->next_check)
        return true;

    g_autoptr(Rows) rows = catalog_query(connection, &query, NULL, fault);
    if (!rows)
        return false;
    known->has_nontransactional_tables = rows->len > 0;
    known->next_check = now + CHECK_INTERVAL;
    return true;
}

bool storage_engines_check(Connection *connection, StorageEngines *known, Fault **fault)
{
    bool is_known = refresh(connection, known, fault);

    connection->has_nontransactional_tables = known->has_nontransactional_tables;
    return is_known;
}
