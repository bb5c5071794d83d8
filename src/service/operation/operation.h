/* What can be asked of the service. */
#pragma once

#include "src/service/service.h"
#include "src/write/write_request.h"

typedef enum {
    OPERATION_IS_PUBLIC = 1 << 0,     /* anyone may ask, even with no room for clients */
    OPERATION_USES_DATABASE = 1 << 1, /* the one that `database.name` or `transaction` names */
    OPERATION_HAS_BODY = 1 << 2,
    OPERATION_WRITES = 1 << 3,           /* it takes every write option, and replies with counts */
    OPERATION_ENDS_TRANSACTION = 1 << 4, /* the one that its subject names */
    OPERATION_NAMES_POOL = 1 << 5,       /* as its subject */
    OPERATION_NEEDS_NEW_LIST = 1 << 6,   /* from the directory of the pool that it names */
    OPERATION_IS_INTERNAL = 1 << 7, /* no client asked, and its caller reports what goes wrong */
} OperationTrait;

/* Refuses what it can before the body is read, and completes `write`. */
typedef bool OperationPrepare(const Admission *admission, WriteRequest *write, Fault **fault);

/* On the loop, once the body is complete. Leads to request_finish. */
typedef void OperationRun(Request *request);

/* On a worker, with a connection. Setting `fault` fails the request. */
typedef CheckoutNext OperationWork(Connection *connection, SchemaCache *cache, Request *request,
                                   Fault **fault);

typedef struct {
    const char *name;     /* in the log */
    unsigned permissions; /* Permission bits, of which a client must have one; 0 for any client */
    unsigned traits;
    OperationRun *run;
    OperationWork *work;        /* if `run` dispatches it */
    OperationPrepare *prepare;  /* optional */
    const char *const *options; /* the names that it takes; NULL-terminated, or NULL */
} Operation;

typedef enum {
    OPERATION_RECORDS,
    OPERATION_SQL,
    OPERATION_CREATE_TABLE,
    OPERATION_COPY_IN,
    OPERATION_SEQUENCES,
    OPERATION_QUERY,
    OPERATION_DEFAULTS,
    OPERATION_TABLES,
    OPERATION_TABLE,
    OPERATION_LEDGER,
    OPERATION_LEDGER_ENTRIES,
    OPERATION_BEGIN,
    OPERATION_COMMIT,
    OPERATION_ROLLBACK,
    OPERATION_PROGRESS,
    OPERATION_DATABASES,
    OPERATION_POOLS,
    OPERATION_POOL,
    OPERATION_PAUSE,
    OPERATION_RESUME,
    OPERATION_RECONNECT,
    OPERATION_REFRESH,
    OPERATION_RELOAD,
    OPERATION_ACTIVITY,
    OPERATION_CANCEL,
    OPERATION_QUEUE,
    OPERATION_QUEUE_LIST,
    OPERATION_QUEUE_SHOW,
    OPERATION_QUEUE_BODY,
    OPERATION_QUEUE_RETRY,
    OPERATION_QUEUE_DROP,
    OPERATION_QUEUE_RETRY_ALL,
    OPERATION_QUEUE_DROP_ALL,
} OperationId;

/* Indexed by OperationId. */
extern const Operation operations[];
