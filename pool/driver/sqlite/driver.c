/* SQLite in this process: the driver's table. */
#include "pool/driver/sqlite/sqlite.h"

const Driver sqlite_driver = {
    .name = "sqlite",
    .schemes = (const char *const[]){ "sqlite:", "jdbc:sqlite:", NULL },
    .parse_url = sqlite_parse_url,
    .open = sqlite_open,
    .close = sqlite_close,
    .ping = sqlite_check_file,
    .reset = sqlite_reset,
    .set_timeouts = sqlite_set_timeouts,
    .begin = sqlite_begin,
    .commit = sqlite_commit,
    .rollback = sqlite_rollback,
    .savepoint = sqlite_savepoint,
    .in_transaction = sqlite_in_transaction,
    .describe = sqlite_describe,
    .list_tables = sqlite_list_tables,
    .stamp = sqlite_stamp,
    .run = sqlite_run,
    .run_script = sqlite_run_script,
    .native_upsert = sqlite_native_upsert,
    .can_bulk = sqlite_can_bulk,
    .bulk = sqlite_bulk,
};
