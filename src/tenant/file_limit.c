/* Fits max_connections and max_clients to the limit on open files. */
#include <inttypes.h>
#include <sys/resource.h>

#include "src/tenant/internal.h"

enum {
    RESERVED_FILES = 32,
    FILES_PER_CONNECTION = 3, /* SQLite's database, log and index of the log */
    FILES_PER_CLIENT = 2,     /* its socket and its spool */
};

static int64_t raise_file_limit(void)
{
    struct rlimit limit;

    getrlimit(RLIMIT_NOFILE, &limit);
    if (setrlimit(RLIMIT_NOFILE, &(struct rlimit){ limit.rlim_max, limit.rlim_max }) == 0)
        limit.rlim_cur = limit.rlim_max;
    return (int64_t)MIN(limit.rlim_cur, INT32_MAX);
}

static int64_t fit(const char *name, int64_t wanted, bool warns, int64_t available, int64_t files)
{
    available = MAX(available, 1);
    if (warns && wanted > available)
        g_warning("%s is lowered from %" PRId64 " to %" PRId64 ", to fit the limit of %" PRId64
                  " open files",
                  name, wanted, available, files);
    return wanted == NO_LIMIT ? available : MIN(wanted, available);
}

FileLimits file_limits_fit(const ServerSettings *settings)
{
    int64_t files = raise_file_limit();
    int64_t spare = files - RESERVED_FILES;
    int64_t for_clients =
        settings->max_clients == NO_LIMIT ? spare : settings->max_clients * FILES_PER_CLIENT;
    FileLimits shares;

    /* If there are too few for both, connections get a third. */
    shares.max_connections = fit("max_connections", settings->max_connections, true,
                                 MAX(spare / 3, spare - for_clients) / FILES_PER_CONNECTION, files);
    spare -= shares.max_connections * FILES_PER_CONNECTION;
    /* Common limits are too low for the default number of clients, which few come near. */
    shares.max_clients = fit("max_clients", settings->max_clients, settings->has_max_clients,
                             spare / FILES_PER_CLIENT, files);
    return shares;
}
