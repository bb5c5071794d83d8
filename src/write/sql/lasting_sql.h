/* The forms of PostgreSQL's SQL whose effect outlasts a transaction. */
#pragma once

#include "src/write/sql/sql_words.h"

typedef enum {
    LASTING_NONE,
    LASTING_SETTING, /* by set_config */
    LASTING_LOCK,
    LASTING_TEMPORARY, /* unless its statement has ON COMMIT DROP */
    LASTING_CURSOR,
} LastingState;

/* What begins at this word or quoted name. */
LastingState lasting_state_at(Token before, Token word, Token next);

/* Whether this SET is for the session, and not for the transaction. */
bool lasting_is_session_set(Token verb);
