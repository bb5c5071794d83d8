/* What all requests share: pools, client transactions and metrics. Loop thread only. */
#pragma once

#include "src/net/peer.h"
#include "src/net/tls.h"
#include "src/tenant/manager.h"
#include "src/write/result.h"

typedef struct Request Request;
typedef struct Admission Admission;
typedef struct ClientTransactions ClientTransactions;
typedef struct Metrics Metrics;
typedef struct Queue Queue;
typedef struct QueueHooks QueueHooks;
typedef struct WireServer WireServer;
typedef struct WireHooks WireHooks;

/* How long a transaction may be idle during a drain. */
#define DRAINING_IDLE_TIME (5 * G_TIME_SPAN_SECOND)

typedef enum {
    PHASE_SERVING,
    PHASE_DRAINING, /* only open transactions get new work */
    PHASE_STOPPING, /* nothing does */
    PHASE_CLOSING,  /* no work is left, only connections */
} ServicePhase;

typedef struct {
    struct event_base *loop;
    CompletionQueue *completions;
    TenantManager *tenant_manager;
    ClientTransactions *transactions;
    GHashTable *commit_queues; /* see group_commit.h */
    Metrics *metrics;
    GQueue stream_failures;
    Queue *queue; /* these two are NULL without queue_dir */
    const QueueHooks *queue_hooks;
    WireServer *wire_server; /* and these two without a listener for PostgreSQL's clients */
    const WireHooks *wire_hooks;

    Config *config;
    Config *first_config; /* for the settings that only a restart changes */
    SSL_CTX *tls;         /* for all clients over TCP, or NULL. A reload replaces it */
    char *config_path;
    char **extra_pools;

    bool is_local; /* in a command: it logs nothing, and limits neither bodies nor idle time */
    SpoolSpace unlimited_space; /* for the spools of a local service */
    guint body_blocks_in_use;
    PeerCount clients; /* counted by whatever accepts them */
    ServicePhase phase;
    GQueue admitted; /* the requests that a drain waits for */
    guint relayed;   /* and the PostgreSQL clients that it waits for */
    int64_t pinned;  /* of those */
    struct event *drain_check;
    gint64 drain_deadline;
    bool has_stuck_workers;
    uint64_t next_id;
} Service;

/* What a start and a reload read from files. */
typedef struct {
    Config *config;
    SSL_CTX *tls; /* or NULL */
} ServiceSettings;

bool service_settings_load(ServiceSettings *settings, const char *config_path,
                           const char *const *pools, Fault **fault);
ServiceSettings service_settings_copy(ServiceSettings settings);
void service_settings_clear(ServiceSettings *settings);

/* Starts the pools. A reload reads `config_path` and `pools` again. */
Service *service_new(ServiceSettings settings, Config *first_config, const char *config_path,
                     const char *const *pools, Fault **fault);

/* For a command that is given a URL. It cannot be reloaded. */
Service *service_new_local(Config *config, Fault **fault);

/* Runs the loop until service_stop has taken effect. */
void service_run(Service *service);

/* Once every request is freed. Frees nothing if the stop gave up on a worker. */
void service_free(Service *service);

/* A bad file changes nothing. Warns in `result` of changes that need a restart. */
bool service_reload(Service *service, WriteResult *result, Fault **fault);

/* Gives admitted requests at most `patience` to finish, then cancels them. May be repeated. */
void service_stop(Service *service, GTimeSpan patience);

/* For the requests that a stop refuses or cancels. */
static inline Fault *service_stopping_fault(void)
{
    return fault_new(FAULT_UNAVAILABLE, "the server is stopping");
}
