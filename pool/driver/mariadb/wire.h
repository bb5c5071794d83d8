/* Plain SQL to and from the server. Commands whose reply can wait are held and sent together. */
#pragma once

#include "pool/driver/mariadb/mariadb.h"

/* Must precede any call of libmariadb that may wait. Fails if the session is of no more use. */
bool mariadb_enter(Mariadb *maria, Fault **fault);
Mariadb *mariadb_current(void);

/* For MARIADB_OPT_IO_WAIT: waits as long as the session that this thread last entered allows. */
int mariadb_wait(my_socket socket, my_bool for_reading, int library_timeout);

/* Drops the connection in the middle of an exchange. */
void mariadb_abandon(Mariadb *maria);

void mariadb_hold(Mariadb *maria, const char *format, ...) G_GNUC_PRINTF(2, 3);
void mariadb_hold_autocommit(Mariadb *maria, bool autocommit);

/*
 * Sends what is held as one script, which the server runs up to its first error. Every send needs
 * one receive, and other commands may be sent in between. `rows` may be NULL.
 */
bool mariadb_send(Mariadb *maria, Fault **fault);
bool mariadb_receive(Mariadb *maria, Rows *rows, Fault **fault);

/* Runs what is held, if anything, and then `sql`, if not NULL. */
bool mariadb_execute(Mariadb *maria, const char *sql, Fault **fault);

/* Likewise, and returns the rows of all of its results, with "" for NULL. */
Rows *mariadb_fetch(Mariadb *maria, const char *sql, Fault **fault);

/* The same, where each `?` stands for the next of the strings, which end with NULL. */
Rows *mariadb_query(Mariadb *maria, Fault **fault, const char *sql, ...) G_GNUC_NULL_TERMINATED;

/* Appends such a query to `text`. */
void mariadb_append_query(GString *text, const char *sql, ...) G_GNUC_NULL_TERMINATED;

/* Notes what the server's last reply says of the transaction. */
void mariadb_read_status(Mariadb *maria);

/* Asks for the same after an error, whose reply does not have it. */
void mariadb_ask_status(Mariadb *maria);
