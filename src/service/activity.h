/* What is under way: requests, client transactions and PostgreSQL's clients. Loop thread only. */
#pragma once

#include "src/service/admission.h"

#define CANCELLED_BY_OPERATOR "an operator cancelled"

typedef enum {
    ACTIVITY_REQUEST,
    ACTIVITY_TRANSACTION,
    ACTIVITY_POSTGRES,
} ActivityKind;

/* It borrows everything, so it is good only until the loop goes on. What is unknown is NULL. */
typedef struct {
    ActivityKind kind;
    void *owner; /* the Request, ClientTransaction or WireClient */
    uint64_t number;
    const char *client;
    const char *database;
    const char *state;
    gint64 since;
} Activity;

/* How the service reaches PostgreSQL's clients, which are among its callers. */
struct WireHooks {
    void (*list)(const WireServer *server, GArray *activities);
    /* Disconnects it. Returns false if it has sent something that the server may yet commit. */
    bool (*cancel)(void *client);
};

/* An array of Activity, oldest first, with only what concerns the viewer's databases. */
GArray *activity_list(const Service *service, const ClientConfig *viewer);

/* The tenant, or the name that is being looked for in a directory; or NULL. */
const char *activity_database_of(const Admission *admission);
