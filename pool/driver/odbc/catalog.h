/* Finds and describes tables, by ODBC's catalog functions and then the profile's own queries. */
#pragma once

#include "pool/driver/odbc/odbc.h"

Table *odbc_describe(Connection *connection, const TableName *name, Fault **fault);
StampReader odbc_stamp;

/* find_table.c. The first gives a table with only its names and is_view. */
Table *odbc_find_table(Odbc *odbc, const TableName *name, Fault **fault);
GPtrArray *odbc_list_tables(Connection *connection, const TableName *given, Fault **fault);
/* The rows about exactly this table, though its name may hold `_` and `%`. */
Rows *odbc_list_for(Odbc *odbc, CatalogFunction listing, const Table *table, Fault **fault);
/* Brings own_catalog and own_schema up to date. */
bool odbc_read_own_schema(Odbc *odbc, Fault **fault);
