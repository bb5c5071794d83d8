/* What the rows of the table in route.c call, by the file that holds it. */
#pragma once

#include "src/service/request.h"

/* route_write.c */
bool prepare_records(Request *request, Fault **fault);
bool prepare_sql(Request *request, Fault **fault);
void run_write(Request *request);

/* route_create_table.c */
bool prepare_create_table(Request *request, Fault **fault);
void run_create_table(Request *request);

/* route_sequences.c */
bool prepare_sequences(Request *request, Fault **fault);
void run_sequences(Request *request);

/* route_ledger.c */
void run_ledger(Request *request);
bool prepare_ledger_import(Request *request, Fault **fault);
void run_ledger_import(Request *request);

/* route_query.c */
bool prepare_query(Request *request, Fault **fault);
void run_query(Request *request);

/* route_defaults.c */
void run_defaults(Request *request);

/* route_tables.c */
void run_tables(Request *request);

/* route_transactions.c */
bool prepare_begin(Request *request, Fault **fault);
void run_begin(Request *request);
void run_commit(Request *request);
void run_rollback(Request *request);

/* route_pause.c */
void run_pause(Request *request);
void run_resume(Request *request);

/* route_operate.c */
bool prepare_pool(Request *request, Fault **fault);
void run_pools(Request *request);
void run_pool(Request *request);
void run_reconnect(Request *request);
void run_reload(Request *request);
void run_progress(Request *request);
void run_metrics(Request *request);
void run_health(Request *request);
void run_ready(Request *request);
