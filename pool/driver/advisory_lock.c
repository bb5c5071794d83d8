#include "pool/driver/advisory_lock.h"

#include "pool/driver/catalog.h"

bool advisory_lock_take(Connection *connection, const Table *table, Fault **fault)
{
    const Dialect *dialect = connection->dialect;
    if (!dialect->advisory_lock)
        return true;

    /* Every sidecar, of any version, must compute the same number. */
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, table->sql_name, -1);
    digest[15] = '\0';
    g_autofree char *number =
        g_strdup_printf("%" G_GUINT64_FORMAT, g_ascii_strtoull(digest, NULL, 16));
    Statement statement = { dialect->advisory_lock, 1, .table = table };
    Cell cell = cell_of(TYPE_TEXT, number);

    connection->holds_advisory_locks = dialect->advisory_unlock != NULL;
    g_autoptr(Rows) rows = catalog_query(connection, &statement, &cell, fault);
    if (!rows)
        return false;
    if (rows->len == 1 && g_strcmp0(rows_at(rows, 0)[0], "1") == 0)
        return true;
    fault_set(fault, FAULT_TIMEOUT, "another request kept table %s past lock_timeout",
              QUOTED(table->name));
    return fault_hint(fault, "upserts take turns unless their keys have a unique index");
}

void advisory_lock_release(Connection *connection)
{
    if (!connection->holds_advisory_locks || connection->broken)
        return;
    connection->holds_advisory_locks = false;

    Statement statement = { connection->dialect->advisory_unlock };
    connection->broken |= !connection->driver->run(connection, &(Call){ &statement }, NULL);
}
