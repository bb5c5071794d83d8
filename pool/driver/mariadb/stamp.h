/* Whether a table is still as it was described, and the lock that keeps it so. */
#pragma once

#include "pool/driver/mariadb/mariadb.h"

/* In Table.native_flags. */
enum {
    MARIADB_UNSTAMPED = 1 << 0, /* a view, or a table whose definition the account may not see */
    MARIADB_HAS_CHILDREN = 1 << 1,
    MARIADB_SHARES_CHILDREN = 1 << 2,      /* a foreign key points at columns that are not unique */
    MARIADB_HAS_TANGLED_CHILDREN = 1 << 3, /* or not at the primary key, or they lead back here */
    MARIADB_HAS_SECONDARY_INDEX = 1 << 4,
};

#define MARIADB_TRIGGERS                                                                           \
    "SELECT ACTION_TIMING, EVENT_MANIPULATION, ACTION_STATEMENT FROM information_schema.TRIGGERS"  \
    " WHERE EVENT_OBJECT_SCHEMA = ? AND EVENT_OBJECT_TABLE = ?"

StampReader mariadb_stamp;
StampReader mariadb_lock_and_stamp;
