/*
 * A prepared statement's parameters. Values are copied into buffers that stay bound from one run to
 * the next, because some drivers prepare the statement anew whenever a parameter is bound.
 */
#pragma once

#include "pool/driver/odbc/odbc.h"

typedef struct OdbcParameters OdbcParameters;

OdbcParameters *parameters_new(guint count);
void parameters_free(OdbcParameters *parameters);

/* One set of values for each call, all of which are of one statement. */
bool parameters_bind(OdbcParameters *parameters, Odbc *odbc, SQLHSTMT handle, const Call *calls,
                     size_t count, Fault **fault);

size_t parameters_bytes(const OdbcParameters *parameters);
