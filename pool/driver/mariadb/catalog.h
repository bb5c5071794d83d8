/* Tables as information_schema shows them. What MariaDB calls a database is a schema here. */
#pragma once

#include "pool/driver/driver.h"

Table *mariadb_describe(Connection *connection, const TableName *name, Fault **fault);
bool mariadb_check_references(Connection *connection, const Table *table, bool *unchanged,
                              Fault **fault);
GPtrArray *mariadb_list_tables(Connection *connection, const TableName *place, Fault **fault);
