/* A statement that a client has prepared, as the client knows it. Loop thread only. */
#pragma once

#include "src/pgwire/protocol/message.h"

/* Half of a SHA-256, in hexadecimal. It is empty until it is known. */
typedef struct {
    char text[33];
} TextHash;

TextHash text_hash_of(Span first, Span second);

typedef struct {
    guint64 id;
    char *name; /* "" for the unnamed statement */
    char *sql;
    unsigned effects;
    TextHash text; /* of the SQL and the types that the client gave, if it can be shared */

    /*
     * The server settles the types of parameters and results when it first sees a statement, and
     * the client may have been told them. They must then be the same on every connection.
     */
    GBytes *types; /* of the parameters, as in a Parse */
    TextHash signature;
    bool is_outdated; /* its results would now have other types */

    /* While its own Parse is unanswered: its name on the server, and the Syncs sent before. */
    bool is_unconfirmed;
    guint64 serial;
    guint64 syncs;
} ClientStatement;

ClientStatement *client_statement_new(guint64 id, const char *name, const char *sql, Span types);
void client_statement_unref(ClientStatement *statement); /* accepts NULL */

static inline ClientStatement *client_statement_ref(ClientStatement *statement)
{
    return g_rc_box_acquire(statement);
}

/* Of the bodies of a ParameterDescription and a RowDescription, which may be empty. */
TextHash signature_of(Span parameters, Span columns);

/* A client's statements by name. It starts zeroed. */
typedef struct {
    GHashTable *by_name;
    size_t size; /* in bytes, roughly */
} ClientStatements;

ClientStatement *client_statements_find(const ClientStatements *all, const char *name);
/* Takes a reference, and replaces any other of that name. */
void client_statements_add(ClientStatements *all, ClientStatement *statement);
/* Does nothing if it is NULL, or if another has its name by now. */
void client_statements_remove(ClientStatements *all, const ClientStatement *statement);
void client_statements_remove_named(ClientStatements *all);
void client_statements_clear(ClientStatements *all);
