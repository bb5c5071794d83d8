/* What the rows of the table in route.c call, by the file that holds it. */
#pragma once

#include "src/service/request.h"

/* route_write.c */
bool prepare_records(Ticket *ticket, Fault **fault);
bool prepare_sql(Ticket *ticket, Fault **fault);
void run_write(Ticket *ticket);

/* route_create_table.c */
bool prepare_create_table(Ticket *ticket, Fault **fault);
void run_create_table(Ticket *ticket);

/* route_sequences.c */
bool prepare_sequences(Ticket *ticket, Fault **fault);
void run_sequences(Ticket *ticket);

/* route_ledger.c */
void run_ledger(Ticket *ticket);
bool prepare_ledger_import(Ticket *ticket, Fault **fault);
void run_ledger_import(Ticket *ticket);

/* route_query.c */
bool prepare_query(Ticket *ticket, Fault **fault);
void run_query(Ticket *ticket);

/* route_defaults.c */
void run_defaults(Ticket *ticket);

/* route_tables.c */
void run_tables(Ticket *ticket);

/* route_transactions.c */
bool prepare_begin(Ticket *ticket, Fault **fault);
void run_begin(Ticket *ticket);
void run_commit(Ticket *ticket);
void run_rollback(Ticket *ticket);

/* route_pause.c */
void run_pause(Ticket *ticket);
void run_resume(Ticket *ticket);

/* route_operate.c */
bool prepare_pool(Ticket *ticket, Fault **fault);
void run_pools(Ticket *ticket);
void run_pool(Ticket *ticket);
void run_reconnect(Ticket *ticket);
void run_reload(Ticket *ticket);
void run_progress(Ticket *ticket);
void run_metrics(Ticket *ticket);
void run_health(Ticket *ticket);
void run_ready(Ticket *ticket);
