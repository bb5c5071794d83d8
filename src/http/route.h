/* The table of routes. */
#pragma once

#include "src/service/service.h"

typedef enum {
    ROUTE_OPEN = 1 << 0,     /* a probe: anyone may call it, even with no room for clients */
    ROUTE_DATABASE = 1 << 1, /* it runs on a connection, of a pool or of a transaction */
    ROUTE_BODY = 1 << 2,
    ROUTE_WRITES = 1 << 3,           /* it takes every write option, and replies with counts */
    ROUTE_ENDS_TRANSACTION = 1 << 4, /* the one that its path names */
} RouteTrait;

typedef struct {
    const char *name; /* in logs and metrics */
    const char *method;
    const char *path; /* a `*` is one segment or, at the end, all that is left */
    unsigned needs;   /* Permission bits, of which a client must have one; 0 for any client */
    unsigned traits;
    /* Loop thread, once the body has arrived. Leads to request_finish or request_fail. */
    void (*run)(Request *request);
    /* Optional: refuses what it can before the body is read. */
    bool (*prepare)(Request *request, Fault **fault);
    const char *const *options; /* the names that it takes; NULL-terminated, or NULL */
} Route;

/* The route of a path, which may be for another method; NULL if there is none. */
const Route *route_find(const char *path, Span *subject);

/* Whether `option`, a row's name, is one of the route's own list. */
bool route_lists_option(const Route *route, const char *option);

bool route_takes_method(const Route *route, const char *method);
