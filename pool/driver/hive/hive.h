/* A session with HiveServer2, or with Spark's Thrift server, which speaks the same protocol. */
#pragma once

#include "pool/driver/hive/thrift.h"

typedef struct HeldRows HeldRows;

typedef struct {
    Connection base;
    HiveWire wire;
    GString *session; /* the handle, encoded as a call's first field; NULL until the login */
    char *database;
    bool is_spark;
    bool is_replacement; /* see hive_open_replacement */
    GTimeSpan statement_timeout;
    bool in_transaction;
    bool is_read_only;
    bool session_has_changed; /* by users' SQL */
    HeldRows *held;           /* what the transaction is to insert, or NULL */
} Hive;

static inline Hive *hive_of(Connection *connection)
{
    return (Hive *)connection;
}
