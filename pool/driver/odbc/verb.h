/* What a statement does, going by its words: ODBC has no way to ask the server. */
#pragma once

#include <stdbool.h>

/* Whether it may leave a setting, a variable or a temporary table behind. */
bool verb_may_change_session(const char *sql);

/* Whether SQLite might reach another file by it, load code, or set the whole process's limits. */
bool verb_may_leave_sqlite_file(const char *sql);

/* Whether it is DDL, of the sort that commits on engines where any does. */
bool verb_is_ddl(const char *sql);

/* Whether it is a query without a word that writes, even in a string or a comment. */
bool verb_only_reads(const char *sql);

typedef enum {
    ENDING_NONE,
    ENDING_COMMIT,
    ENDING_ROLLBACK,
} Ending;

/* Whether it is nothing but a COMMIT or a ROLLBACK. */
Ending verb_ending(const char *sql);

/* Past the blanks and comments that it starts with, which some ODBC drivers take for its verb. */
const char *verb_start(const char *sql);
