/* Tables as information_schema shows them. What MariaDB calls a database is a schema here. */
#pragma once

#include "pool/driver/mariadb/mariadb.h"

/* Given both names as constants, MariaDB opens that one table rather than all. */
#define MARIADB_OF_TABLE " WHERE TABLE_SCHEMA = ? AND TABLE_NAME = ?"

Table *mariadb_describe(Connection *connection, const TableName *name, Fault **fault);

/* foreign_keys.c. The first needs the table's columns and keys. */
bool mariadb_read_children(Mariadb *maria, Table *table, Fault **fault);
bool mariadb_check_references(Connection *connection, const Table *table, bool *unchanged,
                              Fault **fault);
GPtrArray *mariadb_list_tables(Connection *connection, const TableName *place, Fault **fault);

/* view.c. Sets `nontransactional` if any table that the account can see behind it is so. */
bool mariadb_read_view_bases(Mariadb *maria, Table *view, Fault **fault);
