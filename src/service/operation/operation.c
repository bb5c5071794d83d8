#include "src/service/operation/operation.h"

#include "src/service/dispatch.h"
#include "src/service/operation/handlers.h"

#define TAKES(...) .options = ((const char *const[]){ __VA_ARGS__, NULL })
#define CONNECTION_OPTIONS "database.name", "max_wait"
#define CATALOG_OPTIONS CONNECTION_OPTIONS, "transaction", "schema", "catalog"
#define WRITE_OPTIONS CONNECTION_OPTIONS, "transaction", "ignore_defaults", "route"
#define TIMEOUT_OPTIONS "statement_timeout", "lock_timeout"

enum {
    DATABASE = OPERATION_USES_DATABASE,
    UPLOADING = DATABASE | OPERATION_HAS_BODY,
    WRITING = UPLOADING | OPERATION_WRITES,
    ENDING = DATABASE | OPERATION_ENDS_TRANSACTION,

    ALLOW_DATA = ALLOW_WRITE | ALLOW_SQL | ALLOW_QUERY,
    ALLOW_STATUS = ALLOW_ADMIN | ALLOW_METRICS,
    ALLOW_SENDER = ALLOW_WRITE | ALLOW_SQL | ALLOW_ADMIN,
};

const Operation operations[] = {
    [OPERATION_RECORDS] = { "records", ALLOW_WRITE, WRITING, run_write, work_write, prepare_records,
                            TAKES(WRITE_OPTIONS) },
    [OPERATION_SQL] = { "sql", ALLOW_SQL, WRITING, run_write, work_write, prepare_sql,
                        TAKES(WRITE_OPTIONS) },
    [OPERATION_CREATE_TABLE] = { "create_table", ALLOW_WRITE, WRITING, run_create_table, work_write,
                                 prepare_create_table, TAKES(WRITE_OPTIONS) },
    [OPERATION_COPY_IN] = { "copy_in", ALLOW_WRITE, WRITING, dispatch_request, work_copy_in,
                            prepare_copy_in,
                            TAKES(CATALOG_OPTIONS, TIMEOUT_OPTIONS, "table", "format", "freeze") },
    [OPERATION_SEQUENCES] = { "sequences", ALLOW_WRITE, DATABASE, dispatch_request, work_sequences,
                              prepare_sequences, TAKES(CATALOG_OPTIONS, "table") },
    [OPERATION_QUERY] = { "query", ALLOW_QUERY, UPLOADING, run_query, work_query, prepare_query,
                          TAKES(CONNECTION_OPTIONS, TIMEOUT_OPTIONS, "transaction", "format",
                                "describe", "strict", "cast", "null", "formulas", "binary_format",
                                "time_zone", "epoch_unit", "date_format", "decimal") },
    [OPERATION_DEFAULTS] = { "defaults", ALLOW_WRITE | ALLOW_SQL, DATABASE, run_defaults,
                             TAKES("database.name", "database_field") },
    [OPERATION_TABLES] = { "tables", ALLOW_QUERY, DATABASE, dispatch_request, work_tables,
                           TAKES(CATALOG_OPTIONS) },
    [OPERATION_TABLE] = { "table", ALLOW_QUERY, DATABASE, dispatch_request, work_tables,
                          TAKES(CATALOG_OPTIONS) },
    [OPERATION_LEDGER] = { "ledger", ALLOW_QUERY, DATABASE, dispatch_request, work_ledger,
                           TAKES(CONNECTION_OPTIONS, "transaction", "schema") },
    [OPERATION_LEDGER_ENTRIES] = { "ledger_entries", ALLOW_WRITE, UPLOADING, dispatch_request,
                                   work_ledger_import, prepare_ledger_import,
                                   TAKES(CONNECTION_OPTIONS, "schema", "source", "source_only",
                                         "tenant", "replace") },

    [OPERATION_BEGIN] = { "begin", ALLOW_DATA, DATABASE, dispatch_begin, work_begin, prepare_begin,
                          TAKES(CONNECTION_OPTIONS, TIMEOUT_OPTIONS, "read_only", "isolation",
                                "export_snapshot", "snapshot") },
    [OPERATION_COMMIT] = { "commit", ALLOW_DATA, ENDING, dispatch_request, work_commit,
                           TAKES("database.name") },
    [OPERATION_ROLLBACK] = { "rollback", ALLOW_DATA, ENDING, dispatch_request, work_rollback,
                             TAKES("database.name") },
    [OPERATION_PROGRESS] = { "progress", 0, 0, run_progress },
    [OPERATION_DATABASES] = { "databases", ALLOW_DATA | ALLOW_STATUS, 0, run_databases },

    [OPERATION_POOLS] = { "pools", ALLOW_STATUS, 0, run_pools },
    [OPERATION_POOL] = { "pool", ALLOW_STATUS, OPERATION_NAMES_POOL, run_pool },
    [OPERATION_PAUSE] = { "pause", ALLOW_ADMIN, OPERATION_NAMES_POOL, run_pause, TAKES("timeout") },
    [OPERATION_RESUME] = { "resume", ALLOW_ADMIN, OPERATION_NAMES_POOL, run_resume },
    [OPERATION_RECONNECT] = { "reconnect", ALLOW_ADMIN, OPERATION_NAMES_POOL, run_reconnect },
    [OPERATION_REFRESH] = { "refresh", ALLOW_ADMIN, OPERATION_NAMES_POOL | OPERATION_NEEDS_NEW_LIST,
                            run_refresh, TAKES("timeout") },
    [OPERATION_RELOAD] = { "reload", ALLOW_ADMIN, 0, run_reload },
    [OPERATION_ACTIVITY] = { "activity", ALLOW_STATUS, 0, run_activity },
    [OPERATION_CANCEL] = { "cancel", ALLOW_ADMIN, 0, run_cancel },

    [OPERATION_QUEUE] = { "queue", ALLOW_STATUS, 0, run_on_queue },
    [OPERATION_QUEUE_LIST] = { "queue_list", ALLOW_ADMIN, 0, run_on_queue,
                               TAKES("database.name", "only", "after") },
    [OPERATION_QUEUE_SHOW] = { "queue_show", ALLOW_SENDER, 0, run_on_queue },
    [OPERATION_QUEUE_BODY] = { "queue_body", ALLOW_SENDER, 0, run_on_queue },
    [OPERATION_QUEUE_RETRY] = { "queue_retry", ALLOW_ADMIN, 0, run_on_queue },
    [OPERATION_QUEUE_DROP] = { "queue_drop", ALLOW_ADMIN, 0, run_on_queue },
    [OPERATION_QUEUE_RETRY_ALL] = { "queue_retry", ALLOW_ADMIN, 0, run_on_queue,
                                    TAKES("database.name", "only") },
    [OPERATION_QUEUE_DROP_ALL] = { "queue_drop", ALLOW_ADMIN, 0, run_on_queue,
                                   TAKES("database.name", "only") },
};
