/*
 * A tenant's scope: USE, SET ROLE and a user variable. No transaction ends these, so each tenant's
 * replace the last one's, at the head of the commands that are held.
 */
#pragma once

#include "pool/driver/mariadb/mariadb.h"

extern const ScopeSupport mariadb_scopes;

/* Has the next scope sent in full, as after a reset. */
void mariadb_forget_scope(Mariadb *maria);
