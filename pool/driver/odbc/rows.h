/* Reads every result of a statement that has run as cells, and sets `call->count`. */
#pragma once

#include "pool/driver/odbc/odbc.h"

bool odbc_read_results(Odbc *odbc, SQLHSTMT statement, SQLRETURN executed, Call *call,
                       bool is_array, Fault **fault);
