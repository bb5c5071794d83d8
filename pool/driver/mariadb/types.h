/* The types of MariaDB and MySQL: as the catalog and results report them, and in CREATE TABLE. */
#pragma once

#include "pool/driver/mariadb/mariadb.h"

extern const Dialect mariadb_dialect, mysql_dialect;

/* A column's type as information_schema.COLUMNS gives it; "" for NULL. */
typedef struct {
    const char *data_type;   /* decimal */
    const char *column_type; /* decimal(9,2) unsigned */
    const char *max_chars;
    const char *max_bytes;
    const char *collation;
} DeclaredType;

/* Sets the column's type and equality. */
void mariadb_declared_type(const Mariadb *maria, const DeclaredType *declared, Column *column);

/* The type of a result's column, to be freed with type_clear. */
Type mariadb_field_type(const Mariadb *maria, const MYSQL_FIELD *field);
