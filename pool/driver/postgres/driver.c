/* PostgreSQL and Greenplum through libpq: the driver's table. */
#include "pool/driver/postgres/bulk.h"
#include "pool/driver/postgres/catalog.h"
#include "pool/driver/postgres/held.h"
#include "pool/driver/postgres/login/login.h"
#include "pool/driver/postgres/login/relay.h"
#include "pool/driver/postgres/login/settings.h"
#include "pool/driver/postgres/login/url.h"
#include "pool/driver/postgres/reset.h"
#include "pool/driver/postgres/run.h"
#include "pool/driver/postgres/scope.h"
#include "pool/driver/postgres/transaction.h"
#include "pool/driver/postgres/transfer.h"
#include "pool/driver/postgres/wire.h"
#include "src/core/option.h"

static bool ping(Connection *connection, Fault **fault)
{
    return pg_script(postgres_of(connection), "", NULL, fault);
}

static bool run_script(Connection *connection, const char *sql, Fault **fault)
{
    Postgres *pg = postgres_of(connection);

    pg_note_init_sql(pg, sql);
    /* A script is parsed whole, so a syntax error would take the BEGIN before it down too. */
    if (!pg_send_held(pg, fault) || !pg_script(pg, sql, NULL, fault))
        return false;
    /* The script, which is init_sql, may have changed how values are printed. */
    return pg_apply_settings(pg, fault);
}

/* The server refuses a role that is missing, but takes any search path. */
static bool verify_scope(Connection *connection, Fault **fault)
{
    const char *schema = connection->scope->schema;
    g_autoptr(Rows) rows = pg_query(postgres_of(connection), "SELECT current_schema()", "?",
                                    (const char *[]){ NULL }, fault);

    if (!rows)
        return false;
    if (!schema || (rows->len == 1 && g_strcmp0(rows_at(rows, 0)[0], schema) == 0))
        return true;
    fault_set(fault, FAULT_UNKNOWN_DATABASE, "there is no schema %s that the tenant may use",
              QUOTED(schema));
    return fault_hint(fault, "create it, and grant USAGE on it; the name's case must match");
}

static const ScopeSupport scopes = {
    .check = pg_check_scope,
    .change = pg_change_scope,
    .verify = verify_scope,
};

const Driver postgres_driver = {
    .name = "postgres",
    .schemes = (const char *const[]){ "postgresql:", "postgres:", "jdbc:postgresql:",
                                      GREENPLUM_SCHEME, NULL },
    .default_port = 5432,
    .scopes = &scopes,
    .relays = &pg_relay_support,
    .transfer = &pg_transfer,
    .parse_url = pg_parse_url,
    .open = pg_open,
    .close = pg_close,
    .ping = ping,
    .reset = pg_reset,
    .inspect = pg_inspect,
    .terminate = pg_terminate,
    .set_timeouts = pg_set_timeouts,
    .begin = pg_begin,
    .commit = pg_commit,
    .rollback = pg_rollback,
    .savepoint = pg_savepoint,
    .in_transaction = pg_in_transaction,
    .describe = pg_describe,
    .list_tables = pg_list_tables,
    .stamp = pg_stamp,
    .check_references = pg_check_references,
    .commit_if_unchanged = pg_commit_if_unchanged,
    .run = pg_run,
    .run_script = run_script,
    .pipeline = pg_pipeline,
    .native_upsert = pg_native_upsert,
    .can_bulk = pg_can_bulk,
    .bulk_can_keep_order = pg_bulk_can_keep_order,
    .bulk = pg_bulk,
    .bulk_inserts_return = true,
};
