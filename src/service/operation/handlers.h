/* What the table in operation.c calls, by the file that holds it. */
#pragma once

#include "src/service/request_private.h"

/* write.c */
OperationPrepare prepare_records, prepare_sql, prepare_create_table;
OperationRun run_write, run_create_table;
OperationWork work_write;

/* copy_in.c */
OperationPrepare prepare_copy_in;
OperationWork work_copy_in;

/* query.c */
OperationPrepare prepare_query;
OperationRun run_query;
OperationWork work_query;

/* transactions.c */
OperationPrepare prepare_begin;
OperationWork work_begin, work_commit, work_rollback;

/* ledger.c */
OperationPrepare prepare_ledger_import;
OperationWork work_ledger, work_ledger_import;

/* queue.c */
OperationPrepare prepare_delivery;
OperationRun run_on_queue;
bool queue_takes_write(Request *request);

/* sequences.c */
OperationPrepare prepare_sequences;
OperationWork work_sequences;

/* admin.c */
OperationRun run_pools, run_pool, run_resume, run_reconnect, run_reload, run_progress;

/* pause.c */
OperationRun run_pause, run_refresh;

/* Each in the file of its name. */
OperationRun run_activity, run_cancel, run_databases, run_defaults;
OperationWork work_tables;
