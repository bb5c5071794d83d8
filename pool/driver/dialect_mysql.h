/* The rules of MariaDB and MySQL that their own driver and their ODBC profiles share. */
#pragma once

#include "pool/driver/table_facts.h"

#define MYSQL_DIALECT                                                                              \
    .open_quote = '`', .close_quote = '`', .syntax = SYNTAX_MYSQL, .null_safe_equals = "<=>",      \
    .default_row = "() VALUES ()", .last_identity = "LAST_INSERT_ID()", .has_savepoints = true,    \
    .has_transactions = true, .ddl_commits = true, .has_storage_engines = true,                    \
    .advisory_lock = "SELECT GET_LOCK(CONCAT('penstock ', ?), @@innodb_lock_wait_timeout)",        \
    .advisory_unlock = "DO RELEASE_ALL_LOCKS()", .normalize_key = mysql_normalize_key,             \
    .has_table_locks = true, .reads_latest = "FOR UPDATE",                                         \
    .takes_column_name = mysql_takes_column_name

/*
 * The whole sql_mode, since several of the others change what a value means. Whether dates may have
 * zeros is the server's own choice.
 */
#define MYSQL_SERVER_MODE(name) "IF(FIND_IN_SET('" name "', @@GLOBAL.sql_mode), '" name ",', '')"
#define MYSQL_SQL_MODE                                                                             \
    "CONCAT(" MYSQL_SERVER_MODE("NO_ZERO_DATE") ", " MYSQL_SERVER_MODE(                            \
        "NO_ZERO_IN_DATE") ","                                                                     \
                           " 'STRICT_ALL_TABLES,ERROR_FOR_DIVISION_BY_ZERO,NO_AUTO_VALUE_ON_ZERO," \
                           "NO_ENGINE_SUBSTITUTION')"

/* Sessions that are not waiting for their clients. MariaDB and MySQL differ in the states. */
#define MYSQL_WORKING_SESSIONS                                                                     \
    "information_schema.processlist WHERE command <> 'Sleep' AND COALESCE(state, '') NOT IN"       \
    " ('Reading from net', 'Writing to net', 'Receiving from client', 'Sending to client')"

/* The errors whose SQLSTATE says too little, or the wrong thing. */
extern const VendorError mysql_errors[];
extern const TableQueries mariadb_table_queries;

bool mysql_takes_column_name(const char *name);

/* Some columns alter what they store, and then compare it with a parameter as it was given. */
bool mysql_normalize_key(const Type *type, Cell *cell, Arena *arena, Fault **fault);

/* Adds what the type holds beyond its kind. `name` is as the catalog has it, such as "year(4)". */
void mysql_set_subkind(Type *type, const char *name);

/* For a column of text. `name` is as above. */
Equality mysql_text_equality(const char *name, const char *collation);

/* From a type such as enum('a','it''s'). */
GStrv mysql_parse_labels(const char *column_type);
