/* A database's URL, native or JDBC, taken apart. */
#pragma once

#include "src/core/fault.h"

typedef struct Driver Driver;

/* Where the name of a table can lead from a connection. */
typedef enum {
    REACH_SERVER,
    REACH_DATABASE,
    REACH_UNKNOWN, /* a connection string, whose host and user may be set elsewhere */
} UrlReach;

/* Owns its strings, each NULL where the URL is silent. */
typedef struct {
    const Driver *driver;
    const char *scheme; /* the prefix that chose the driver */
    char *host;         /* or a socket's path */
    int port;           /* 0: the engine's usual one */
    char *database;     /* or a file's path */
    char *user;
    char *password;
    GHashTable *parameters; /* name to value, checked and in the driver's own terms */
    UrlReach reach;
} Url;

/* In registry.c: the driver whose scheme the URL starts with. `*scheme` belongs to the driver. */
const Driver *registry_find(const char *url, bool prefers_odbc, const char **scheme, Fault **fault);

/* Does no I/O. Fails with FAULT_BAD_CONFIG, and never quotes a password. */
Url *url_parse(const char *text, Fault **fault);
/* The same, but a JDBC URL that ODBC shares with a native driver goes to ODBC. */
Url *url_parse_for_odbc(const char *text, Fault **fault);
void url_free(Url *url);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Url, url_free)

/* Equal for URLs that lead to one database server; all SQLite files count as one. */
char *url_server(const Url *url);

/* Whether the database is a file that opening would create. */
bool url_is_file(const Url *url);

/* The URL without password or parameters, fit to show. */
char *url_display(const Url *url);

/*
 * For drivers: fills `url` from `//user:password@host:port/database?name=value&...`, every part
 * optional and percent-decoded; `;` also starts a parameter. The parameters user and password go to
 * their fields.
 */
bool url_parse_network(Url *url, const char *after_scheme, Fault **fault);

/* Its steps, for URLs of other shapes: `host:port`, `name=value&...`, and one decoded parameter. */
bool url_parse_address(Url *url, const char *start, const char *end, Fault **fault);
bool url_parse_parameters(Url *url, const char *text, Fault **fault);
void url_add_parameter(Url *url, const char *name, const char *value);

/* Hands over the parameters as they were given, for the driver to put back in its own terms. */
GHashTable *url_take_parameters(Url *url);
