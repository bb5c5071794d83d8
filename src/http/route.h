/* Which method and path stand for which operation. */
#pragma once

#include "src/service/operation/operation.h"

#define STATEMENT_CONTENT_TYPE "application/vnd.penstock.statement+json"

typedef struct {
    const char *method;
    const char *path; /* a `*`, the subject, is one segment or, at the end, all that is left */
    const Operation *operation;
} Route;

/* These are admitted and logged as any operation is, but the HTTP server answers them itself. */
extern const Operation health_probe, readiness_probe, metrics_page;

/* The route of a path, which may be for another method; NULL if there is none. */
const Route *route_find(const char *path, Span *subject);

const Route *route_of(OperationId operation);

bool route_takes_method(const Route *route, const char *method);
