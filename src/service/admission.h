/* All that is decided about a request before its body is read. Loop thread only. */
#pragma once

#include "src/service/access.h"
#include "src/service/request_options.h"

/* What a caller asks for. Only `operation` and `caller` are required. */
typedef struct {
    const Operation *operation;
    Caller caller;       /* its peer and token are borrowed until request_admit returns */
    const char *label;   /* what messages call the operation, if not by its name; must last */
    const char *subject; /* the table, pool, transaction or request that the operation names */
    const char *id;      /* by which the client can ask about it; an unfit one is replaced */
    const char *idempotency_key;
    const char *default_format; /* of the records, in place of the pool's; must last */
    bool statement_is_json;     /* the body is of STATEMENT_CONTENT_TYPE */

    Compression compression;
    const Fault *body_fault;    /* why its body is of no use; borrowed as `caller` is */
    uint64_t declared_size;     /* of a body that comes in pieces */
    const RecordSource *source; /* or all of it, borrowed until the request has finished */

    /* For a child of a routed request, in place of `caller`. It must outlast the child. */
    const Admission *parent;

    /* For a caller that cannot take a stream of rows: says why. Called on a worker. */
    bool (*refuse_stream)(Fault **fault);
} RequestSpec;

/* It does not change once the request is admitted, so a worker may read it. */
struct Admission {
    Service *service;
    Config *config;     /* as it was when the request came */
    GStringChunk *text; /* holds the request's strings, since it may outlast its caller */
    RequestSpec spec;
    bool has_own_id;               /* its client chose the id */
    uint64_t number;               /* unique, which such an id need not be */
    bool is_cancelled_by_operator; /* the one field that changes later, so not for workers */
    RequestOptions options;

    const ClientConfig *client; /* NULL if the caller is trusted, or no clients are configured */
    const char *client_name;    /* "" in those cases */
    Tenant *tenant;             /* these three, once the database is known */
    const PoolConfig *pool;
    Tenancy tenancy;
    bool in_read_only_transaction;
    bool is_routed; /* by database_field; it has no tenant, and its pool gives only defaults */
    MissingDatabase missing_database;

    /* A name that needs a refresh of its directory first, and since when; 0 if there was none. */
    DatabaseName awaited_name;
    gint64 awaited_since;

    InputLimits limits;
    SpoolSpace spool_space; /* for its body, rejects and returned rows */
};

/* A number as it is shown: in the list of activity, and as the id of a request that has none. */
typedef struct {
    char text[17];
} RequestId;
RequestId request_id_of(uint64_t number);

void admission_init(Admission *admission, Service *service, const RequestSpec *spec);
void admission_clear(Admission *admission);

bool admission_check_room(const Service *service, const Peer *peer, Fault **fault);

/* Checks that the service has room for the caller, and finds which client that is. */
bool admission_identify(Admission *admission, Fault **fault);

/* The same; then checks its permissions, finds the database and puts the options in `write`. */
bool admission_decide(Admission *admission, WriteRequest *write, Fault **fault);

/*
 * Whether admission_decide stopped short of the database, and set only the server's limits on the
 * body. It is then for the caller to wait for admission_await_name's `done`, and to resume.
 */
static inline bool admission_is_pending(const Admission *admission)
{
    return admission->awaited_since && !admission->tenant;
}

/* NULL if there is nothing to wait for after all. */
NameWait *admission_await_name(const Admission *admission, Callback *done, void *data);
bool admission_resume(Admission *admission, WriteRequest *write, Fault **fault);

/* Whether the body may be this large. */
bool admission_check_size(const Admission *admission, const WriteRequest *write, uint64_t size,
                          Fault **fault);

static inline bool admission_has_trait(const Admission *admission, OperationTrait trait)
{
    return admission->spec.operation->traits & trait;
}
