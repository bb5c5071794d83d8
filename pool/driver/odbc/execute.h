/* Executes a statement under the watchdog, whatever the state of the transaction. */
#pragma once

#include "pool/driver/odbc/odbc.h"

bool odbc_execute(Odbc *odbc, Call *call, Fault **fault);
/* Gives the sink the columns of a query, without running it. */
bool odbc_describe_query(Odbc *odbc, const Statement *statement, RowSink *sink, Fault **fault);
void odbc_release_prepared(void *data, void *odbc);

/* How many of the first calls can go as one array of parameters; 1 if they cannot. */
size_t odbc_array_length(const Odbc *odbc, const Call *calls, size_t count);
bool odbc_execute_array(Odbc *odbc, Call *calls, size_t count, Fault **fault);

/* For the driver's own statements. */
bool odbc_run_own(Odbc *odbc, SqlScript script, Fault **fault);
Rows *odbc_query(Odbc *odbc, const char *sql, const Cell *cells, guint count, Fault **fault);
Rows *odbc_list(Odbc *odbc, CatalogFunction listing, const TableName *name, Fault **fault);

/* rows.c: reads every result of a statement that has run, and sets `call->count`. */
bool odbc_read_results(Odbc *odbc, SQLHSTMT statement, SQLRETURN executed, Call *call,
                       bool is_array, Fault **fault);
/* rows.c: for a statement that has been prepared. */
bool odbc_read_columns(Odbc *odbc, SQLHSTMT statement, RowSink *sink, Fault **fault);
