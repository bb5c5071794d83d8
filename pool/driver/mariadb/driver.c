/* MariaDB and MySQL through libmariadb: the driver's table. */
#include "pool/driver/mariadb/bulk.h"
#include "pool/driver/mariadb/catalog.h"
#include "pool/driver/mariadb/errors.h"
#include "pool/driver/mariadb/login.h"
#include "pool/driver/mariadb/run.h"
#include "pool/driver/mariadb/scope.h"
#include "pool/driver/mariadb/stamp.h"
#include "pool/driver/mariadb/transaction.h"
#include "pool/driver/mariadb/wire.h"

static bool ping(Connection *connection, Fault **fault)
{
    Mariadb *maria = mariadb_of(connection);

    if (!mariadb_enter(maria, fault))
        return false;
    if (mysql_ping(maria->mysql) == 0)
        return true;
    maria->left_running = false;
    return mariadb_fail(maria, fault);
}

const Driver mariadb_driver = {
    .name = "mariadb",
    .schemes = (const char *const[]){ "mariadb:", "mysql:", "jdbc:mariadb:", "jdbc:mysql:", NULL },
    .default_port = 3306,
    .scopes = &mariadb_scopes,
    .parse_url = mariadb_parse_url,
    .open = mariadb_open,
    .close = mariadb_close,
    .ping = ping,
    .reset = mariadb_reset,
    .inspect = mariadb_inspect,
    .terminate = mariadb_terminate,
    .set_timeouts = mariadb_set_timeouts,
    .begin = mariadb_begin,
    .commit = mariadb_commit,
    .rollback = mariadb_rollback,
    .savepoint = mariadb_savepoint,
    .in_transaction = mariadb_in_transaction,
    .describe = mariadb_describe,
    .list_tables = mariadb_list_tables,
    .stamp = mariadb_stamp,
    .lock_and_stamp = mariadb_lock_and_stamp,
    .check_references = mariadb_check_references,
    .run = mariadb_run,
    .run_script = mariadb_run_script,
    .pipeline = mariadb_pipeline,
    .native_upsert = mariadb_native_upsert,
    .can_bulk = mariadb_can_bulk,
    .bulk_can_keep_order = mariadb_bulk_can_keep_order,
    .bulk = mariadb_bulk,
};
