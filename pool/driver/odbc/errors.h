/* ODBC's diagnostics as faults, by the engine's own codes and then by SQLSTATE. */
#pragma once

#include "pool/driver/odbc/odbc.h"

/* Both return false. `writes_rows` says that records may be to blame. */
bool odbc_fail(Odbc *odbc, SQLSMALLINT type, SQLHANDLE handle, bool writes_rows, Fault **fault);
bool odbc_fail_stopped(Odbc *odbc, Fault **fault);

/* For SQL_SUCCESS_WITH_INFO: false if a value was cut short, or a row of an array failed. */
bool odbc_check_warnings(Odbc *odbc, SQLHSTMT statement, bool is_array, Fault **fault);
