/* Any engine through unixODBC: the driver's table. */
#include "pool/driver/odbc/bulk.h"
#include "pool/driver/odbc/catalog.h"
#include "pool/driver/odbc/execute.h"
#include "pool/driver/odbc/login/login.h"
#include "pool/driver/odbc/run.h"
#include "pool/driver/odbc/transaction.h"

static bool odbc_ping(Connection *connection, Fault **fault)
{
    Odbc *odbc = odbc_of(connection);

    if (odbc->profile.ping)
        return odbc_run_own(odbc, odbc->profile.ping, fault);

    /* No query is valid everywhere, but a look in the catalog is. */
    g_autoptr(Rows) rows = odbc_list(odbc, LIST_TABLES, &(TableName){ .name = "penstock" }, fault);
    return rows != NULL;
}

static bool odbc_lacks_transactions(const Login *login)
{
    const Profile *profile = login->dialect ? profile_named(login->dialect, NULL) : NULL;

    /* The generic profile asks the server. */
    return profile && profile != &generic_profile && !profile->dialect.has_transactions;
}

const Driver odbc_driver = {
    .name = "odbc",
    .schemes = odbc_schemes,
    .parse_url = odbc_parse_url,
    .lacks_transactions = odbc_lacks_transactions,
    .open = odbc_open,
    .close = odbc_close,
    .ping = odbc_ping,
    .reset = odbc_reset,
    .inspect = odbc_inspect,
    .terminate = odbc_terminate,
    .set_timeouts = odbc_set_timeouts,
    .begin = odbc_begin,
    .commit = odbc_commit,
    .rollback = odbc_rollback,
    .savepoint = odbc_savepoint,
    .in_transaction = odbc_in_transaction,
    .describe = odbc_describe,
    .list_tables = odbc_list_tables,
    .stamp = odbc_stamp,
    .run = odbc_run,
    .pipeline = odbc_pipeline,
    .native_upsert = odbc_native_upsert,
    .can_bulk = odbc_can_bulk,
    .bulk = odbc_bulk,
};
