/*
 * psqlODBC drops a date's BC, and garbles infinities and far years. SQLite's ODBC driver rounds
 * floats, ends text at a NUL, and gives a blob as text. Neither shows that it did. So a user's
 * query is put inside another, which has the engine spell those values as plain text.
 */
#pragma once

#include "pool/driver/odbc/odbc.h"

/* For users' SQL. Any other statement, and any for another engine, runs as it is. */
bool odbc_execute_exactly(Odbc *odbc, Call *call, Fault **fault);
