/*
 * What SQL may do to its session, as far as the text shows. A doubt counts as an effect, since the
 * server is then asked. See routines.h for what a statement's own text does not show.
 */
#pragma once

#include <glib.h>

#include "src/core/span.h"

typedef enum {
    EFFECT_LEAVES_STATE = 1 << 0, /* that outlasts the transaction */
    EFFECT_SETS = 1 << 1,         /* among it, settings whose names only the text can tell */
    EFFECT_HIDES_STATE = 1 << 2,  /* or state that the server cannot be asked about */
    EFFECT_FREES_STATE = 1 << 3,
    EFFECT_RESETS = 1 << 4,
    EFFECT_DEALLOCATES = 1 << 5,
    EFFECT_DISCARDS_ALL = 1 << 6,
    EFFECT_COPIES = 1 << 7,
    EFFECT_DEFINES = 1 << 8,          /* a routine, or something that calls one */
    EFFECT_RUNS_CODE = 1 << 9,        /* a function, a default or a trigger */
    EFFECT_READS_SEQUENCES = 1 << 10, /* as an earlier transaction has left them */
    EFFECT_SETS_LOCALLY = 1 << 11,
    EFFECT_READS_CLOCK = 1 << 12, /* as it is parsed, for a constant such as 'now' */
    EFFECT_CALLS = 1 << 13,       /* by a name that may be a routine's */
    EFFECT_EXECUTES = 1 << 14,    /* a statement that PREPARE has made */
} Effect;

/*
 * The server does not list settings such as app.user, so they are asked for by name. Whatever in
 * the text could be such a name is added to the set `names`, unless that is NULL.
 */
unsigned effects_of(const char *sql, GHashTable *names);

/* The same for a routine's source. `parameters` are their names, with blanks between them. */
unsigned effects_of_routine(const char *source, const char *parameters, GHashTable *names);

/* Gives `visit` each name behind EFFECT_CALLS, as the server reads it. */
void effects_visit_calls(const char *sql, void (*visit)(const char *name, void *data), void *data);

/* Adds a value, if all of it could be such a name. None has a quote or a backslash. */
void effects_add_setting_name(GHashTable *names, Span value);

/* Of two statements in one transaction. */
unsigned effects_combine(unsigned earlier, unsigned later);

/* Adds the name from each DEALLOCATE of one statement, in their order. */
void effects_add_deallocated_names(const char *sql, GQueue *names);
