/* The statements that change many rows at once. */
#pragma once

#include "pool/driver/mariadb/mariadb.h"

/*
 * Its text has parameters for `count` rows, and the rest of it describes those of one. An update,
 * or a change with a version, takes only one.
 */
Statement *mariadb_bulk_statement(const Mariadb *maria, const Change *change, size_t count);
