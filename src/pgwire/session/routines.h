/*
 * The functions and procedures of a database whose source may change a session, and those that call
 * them. Most databases have none, and then a plain statement needs no question to the server.
 */
#pragma once

#include "src/pgwire/session/effects.h"

typedef struct Routines Routines;

/* Each of its rows has the three values that routines_add takes. */
extern const char ROUTINES_QUERY[];

/* Just before the query is sent. `definitions` counts the changes that are known to have come. */
Routines *routines_new(guint64 definitions);
void routines_free(Routines *routines);

void routines_add(Routines *routines, const char *name, const char *callers, const char *source);

/* If the query has failed, every statement counts as calling such a routine. */
void routines_finish(Routines *routines, bool succeeded);

bool routines_equal(const Routines *a, const Routines *b);
bool routines_know_of(const Routines *routines, guint64 definitions);

/* A routine may also be made by a session that is not ours, so the list is read again and again. */
bool routines_are_old(const Routines *routines);

/* What they add to `effects`, which are those of the statement's own text. */
unsigned routines_effects(const Routines *routines, const char *sql, unsigned effects);

/* The set of names that effects_add_setting_names has found in them. */
GHashTable *routines_setting_names(const Routines *routines);
