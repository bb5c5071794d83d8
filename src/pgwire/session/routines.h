/*
 * The functions and procedures of a database that may change a session, by their source or for want
 * of one, and those that call them. Most databases have none, and then a plain statement needs no
 * question to the server.
 */
#pragma once

#include "src/pgwire/session/effects.h"

typedef struct Routines Routines;

/* Nothing is known yet, and they are due to be read. */
Routines *routines_new(void);
void routines_free(Routines *routines);

/*
 * Returns the query that reads them, which gives little if they have not changed. `definitions`
 * counts the changes that are known to have been made.
 */
char *routines_start_reading(Routines *routines, guint64 definitions);
void routines_take_row(Routines *routines, char **values);
/* Returns whether their effects may have changed. After a failure, any statement may have some. */
bool routines_finish_reading(Routines *routines, bool succeeded);

/* Gives `routines` what `others` know of the same database, which saves reading it all again. */
void routines_copy(Routines *routines, const Routines *others);

bool routines_are_unread(const Routines *routines);
bool routines_know_of(const Routines *routines, guint64 definitions);

/* A routine may also be made by a session that is not ours, so they are read again and again. */
bool routines_are_old(const Routines *routines);

bool routines_may_exist(const Routines *routines);

/* A name that is called for the first time may be that of a new routine, so it makes them old. */
void routines_note_calls(Routines *routines, const char *sql);
/* For when one was not found, and may yet be made. */
void routines_forget_calls(Routines *routines);
/* Once they have been read again: the effects of those calls. */
unsigned routines_take_first_calls(Routines *routines);

/* What they add to `effects`, which are those of the statement's own text. */
unsigned routines_effects(const Routines *routines, const char *sql, unsigned effects);

/* The set of names that effects_of_routine has found in them. */
GHashTable *routines_setting_names(const Routines *routines);
