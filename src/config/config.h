/*
 * The configuration, checked. Nothing here changes once it is loaded, so any thread may read it and
 * hold references; a reload makes a new Config. The exception is in directory_source.h.
 */
#pragma once

#include "lookup/database_name.h"
#include "pool/settings.h"
#include "src/core/log.h"
#include "src/record/script/script.h"
#include "src/write/options.h"
#include "src/write/schema_cache.h"

#define DEFAULT_SOCKET "/run/penstock/penstock.sock"

typedef struct {
    const char *host;
    int port;
} ListenAddress;

/* Text is NULL where it has no default and none was given. Limits may be NO_LIMIT. */
typedef struct {
    const char *socket;
    const char *socket_mode;
    const char *socket_group;
    const char *listen;
    const char *postgres_socket;
    const char *postgres_listen;
    const char *tls_certificate; /* these two come together, and only with TCP */
    const char *tls_key;
    bool allow_plaintext;
    const char *default_database;
    int64_t max_connections;
    int64_t max_connections_per_host;
    int64_t max_clients;
    GTimeSpan client_timeout;
    int64_t max_header;
    InputLimits limits;
    const char *spool_dir;
    int64_t max_spool;
    const char *queue_dir;
    int64_t max_queue;
    GTimeSpan drain_timeout;
    LogLevel log_level;
    LogFormat log_format;
    GTimeSpan log_slow;

    /* Read from the text above. */
    unsigned socket_permissions;
    int64_t socket_gid; /* or -1 */
    ListenAddress listen_address;
    ListenAddress postgres_address;

    /* Whether the file sets it, or leaves it at its default. */
    bool has_max_clients;
} ServerSettings;

typedef enum {
    MISSING_DATABASE_FAIL,
    MISSING_DATABASE_RETRY,
} MissingDatabase;

/* Everything about one database name, with a pattern's ${...} filled in. */
typedef struct {
    const char *name;        /* in lower case, after any alias */
    const char *pattern;     /* NULL for a named pool */
    const char *display_url; /* without secrets */
    const char *server;      /* as url_server gives it */
    const char *setup;       /* a digest of what tells apart the tenants of one database */
    const char *identity;    /* a digest of what marks its rows in shared tables; or NULL */
    const char *place;       /* digests of its database, and of what selects its rows there */
    bool has_own_database;   /* its pattern gives each name another */
    const char *share_key;   /* equal for pools that may use each other's connections; or NULL */
    bool lacks_transactions; /* as far as can be told without connecting */
    Login login;
    TenantScope scope;
    PoolSettings pool;
    DatabaseSettings database;
    WriteOptions write; /* where a request's options start */
    GTimeSpan abandoned_timeout;
    GTimeSpan max_unused;
    MissingDatabase missing_database;
    bool merge_commits;
    int64_t max_rate;
    int64_t max_body;

    const char *directory; /* the pool that lists its pattern's names, or NULL */
    const char *directory_query;
    GTimeSpan directory_refresh;
    Span row_values; /* these two are as in its DirectoryRow */
    bool paused;
    bool allow_any_name;
} PoolConfig;

const PoolConfig *pool_config_ref(const PoolConfig *config);
void pool_config_unref(const PoolConfig *config);

/* Whether it serves any name of a pattern, so that only a login shows if the tenant exists. */
bool pool_config_learns_tenant_by_login(const PoolConfig *config);

typedef enum {
    ALLOW_WRITE = 1 << 0,
    ALLOW_SQL = 1 << 1,
    ALLOW_QUERY = 1 << 2,
    ALLOW_DDL = 1 << 3,
    ALLOW_ADMIN = 1 << 4,
    ALLOW_METRICS = 1 << 5,
} Permission;

/* As `allow` spells them, in the order of their bits; NULL-terminated. */
extern const char *const permission_names[];

/* It has at least one of uid, gid and token, and a caller must match all that it has. */
typedef struct {
    char *name;
    int64_t uid; /* or -1 */
    int64_t gid; /* or -1 */
    char *token; /* what token_file held when the configuration was loaded, or NULL */
    char **databases;
    unsigned allow; /* Permission bits */
    bool trusted_sql;
} ClientConfig;

/* `database` is a name that config_resolve gave. */
bool client_config_may_use(const ClientConfig *client, const char *database);

/* With pool_options, database_options and write_options, these are all the file's settings. */
extern const Option server_options[], login_options[], tenant_options[], client_options[],
    script_options[], scope_options[];

typedef struct Config Config;

/*
 * Reads the file and adds `pools`, a NULL-terminated list of NAME=URL; either may be NULL. Fails
 * with FAULT_BAD_CONFIG, whose message starts with the file and line. Connects to nothing.
 */
Config *config_load(const char *path, const char *const *pools, Fault **fault);

/* What only the configuration may name, or the flags of a command with a URL. Either may be NULL.
 */
typedef struct {
    const char *script; /* which is then also its name */
    const char *patterns;
} OperatorFiles;

/* The configuration of such a command, with its one pool. */
Config *config_for_command(const char *name, const char *url, OperatorFiles files, Fault **fault);

Config *config_ref(Config *config);
void config_unref(Config *config);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Config, config_unref)

const ServerSettings *config_server(const Config *config);

/* Of ClientConfig, in the file's order. */
const GPtrArray *config_clients(const Config *config);

/* It lasts as long as the configuration. Fails with FAULT_BAD_REQUEST. */
Script *config_script(const Config *config, const char *name, Fault **fault);
guint config_script_count(const Config *config);

/* The names of the named pools, and the patterns, in the file's order; NULL-terminated. */
const char *const *config_pool_names(const Config *config);
const char *const *config_patterns(const Config *config);

/*
 * The name that access is checked on: lower case, after any alias, and default_database for NULL.
 * Says nothing of whether a pool has it. Fails with FAULT_BAD_REQUEST if there is no name, and with
 * FAULT_UNKNOWN_DATABASE if no database could be called that.
 */
bool config_resolve(const Config *config, const char *name, DatabaseName *resolved, Fault **fault);

/* Those that stand for a resolved name. */
GStrv config_aliases(const Config *config, const char *name);

/* The resolved names of the aliases that match a pattern. */
GStrv config_alias_targets(const Config *config, const char *pattern);

/*
 * A reference to the settings of a resolved name. Fails with FAULT_UNKNOWN_DATABASE, or with
 * FAULT_UNAVAILABLE if its directory has no list yet or a bad row for it.
 */
const PoolConfig *config_pool(const Config *config, const DatabaseName *name, Fault **fault);

/*
 * A reference to settings that are good only for their `write` options: those of the section that
 * would serve the name or pattern. If none would, or for NULL, those of [defaults], with no
 * `server`.
 */
const PoolConfig *config_defaults(const Config *config, const DatabaseName *name);

/* Much cheaper, and fails as that does, except for a name or value that does not fit a setting. */
bool config_check_name(const Config *config, const DatabaseName *name, Fault **fault);

/*
 * In matching_names.c: the named pools and listed names that match a pattern, sorted. Fails with
 * FAULT_UNAVAILABLE if a directory that could have some has no list yet.
 */
GStrv config_matching_names(const Config *config, const char *pattern, Fault **fault);

/* Whether config_pool would give the same settings again; much cheaper than asking it. */
bool config_pool_is_current(const Config *config, const PoolConfig *pool);
