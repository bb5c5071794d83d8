/*
 * What a client's SQL may do to its session, as far as the text shows. A doubt counts as an effect,
 * since the server is then asked. See routines.h for what the text does not show.
 */
#pragma once

#include "src/pgwire/session/settings.h"

typedef enum {
    EFFECT_LEAVES_STATE = 1 << 0, /* that outlasts the transaction */
    EFFECT_SETS = 1 << 1,         /* among it, settings whose names only the text can tell */
    EFFECT_UNSEEN = 1 << 2,       /* or state that can be neither asked about nor reset */
    EFFECT_FREES_STATE = 1 << 3,
    EFFECT_RESETS = 1 << 4,
    EFFECT_DEALLOCATES = 1 << 5,
    EFFECT_DISCARDS_ALL = 1 << 6,
    EFFECT_COPIES = 1 << 7,
    EFFECT_DEFINES = 1 << 8,          /* perhaps a routine or a trigger */
    EFFECT_USES_SEQUENCES = 1 << 9,   /* by a default, a trigger or a function */
    EFFECT_READS_SEQUENCES = 1 << 10, /* as an earlier transaction has left them */
} Effect;

unsigned effects_of(const char *sql);

/* Of two statements in one transaction. */
unsigned effects_combine(unsigned earlier, unsigned later);

/* The name in a DEALLOCATE of one statement, if the SQL starts with that; or NULL. */
char *effects_deallocated_name(const char *sql);

typedef struct {
    GBytes *settings;
    bool for_transaction;
    bool is_relied_on; /* a later statement of the same SQL would run without them */
} DroppedSettings;

/* Those of `settings` that the SQL takes back to the server's defaults. */
DroppedSettings effects_dropped_settings(const char *sql, GBytes *settings);

/*
 * The server does not list settings such as app.user, so they are asked for by name. This adds to
 * the set whatever in the text could be such a name.
 */
void effects_add_setting_names(GHashTable *names, Span text);

/* Whether the text may set one whose name is put together as it runs. */
bool effects_hide_setting_name(const char *text);
