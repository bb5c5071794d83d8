/*
 * Cells as the parameters of a prepared statement. Each goes as its own kind: compared with a
 * number, a text column would be read as a number, and a long number compared with text as a
 * double.
 */
#pragma once

#include <mysql.h>

#include "pool/driver/change.h"

/* An upper bound on what the cells add to a packet. */
size_t mariadb_bound_size(const Statement *statement, const Cell *cells);

/*
 * Binds each of the rows to its own run of parameters, in a statement that repeats those of `shape`
 * once per row. The cells and the arena must last until the statement has been sent.
 */
void mariadb_bind_rows(MYSQL_STMT *prepared, const Statement *shape, const Cell *const *rows,
                       size_t count, Arena *arena);

/* Likewise, but MariaDB runs the one statement for each row. Its columns must be known. */
void mariadb_bind_array(MYSQL_STMT *prepared, const Statement *statement, const Cell *const *rows,
                        size_t count, Arena *arena);
