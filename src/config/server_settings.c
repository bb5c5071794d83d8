/* Reads the [server] section. */
#include "src/config/section.h"

#define AT(field) offsetof(ServerSettings, field)

const Option server_options[] = {
    { "socket", OPTION_TEXT, AT(socket), DEFAULT_SOCKET, "the Unix socket to listen on" },
    { "socket_mode", OPTION_TEXT, AT(socket_mode), "0660", "its permissions, in octal" },
    { "socket_group", OPTION_TEXT, AT(socket_group), NULL, "its group" },
    { "listen", OPTION_TEXT, AT(listen), NULL, "HOST:PORT on which to take TCP as well" },
    { "postgres_socket", OPTION_TEXT, AT(postgres_socket), NULL,
      "a Unix socket for PostgreSQL's clients, as DIR/.s.PGSQL.PORT" },
    { "postgres_listen", OPTION_TEXT, AT(postgres_listen), NULL,
      "HOST:PORT on which to take PostgreSQL's clients" },
    { "tls_certificate", OPTION_TEXT, AT(tls_certificate), NULL,
      "a PEM file with the certificate chain, which turns on TLS over TCP" },
    { "tls_key", OPTION_TEXT, AT(tls_key), NULL, "a PEM file with its private key" },
    { "allow_plaintext", OPTION_BOOLEAN, AT(allow_plaintext), "false",
      "serve more than the probes over TCP that is off loopback and has no TLS" },
    { "default_database", OPTION_TEXT, AT(default_database), NULL,
      "the database of requests that name none" },
    { "max_connections", OPTION_INTEGER, AT(max_connections), "512",
      "most connections over all pools", .minimum = NO_LIMIT },
    { "max_connections_per_host", OPTION_INTEGER, AT(max_connections_per_host), "64",
      "most connections to one database server", .minimum = NO_LIMIT },
    { "max_clients", OPTION_INTEGER, AT(max_clients), "10000", "most clients connected at once",
      .minimum = NO_LIMIT },
    { "client_timeout", OPTION_DURATION, AT(client_timeout), "60s",
      "longest that a client may be silent" },
    { "max_header", OPTION_SIZE, AT(max_header), "16KiB",
      "the most that a request's line and headers may take" },
    { "max_body", OPTION_SIZE, AT(limits.max_body), "16GiB",
      "largest request body, once unpacked" },
    { "max_record", OPTION_SIZE, AT(limits.max_record), "64MiB", "largest record" },
    { "max_depth", OPTION_INTEGER, AT(limits.max_depth), "128", "deepest nesting in a record",
      .minimum = NO_LIMIT },
    { "max_fields", OPTION_INTEGER, AT(limits.max_fields), "4096", "most fields in a record",
      .minimum = NO_LIMIT },
    { "spool_dir", OPTION_TEXT, AT(spool_dir), NULL,
      "where large bodies wait, if not in the system's temporary directory" },
    { "max_spool", OPTION_SIZE, AT(max_spool), "32GiB",
      "most that may wait there; one pool may use three quarters" },
    { "queue_dir", OPTION_TEXT, AT(queue_dir), NULL,
      "where queued writes are kept; without it there is no queue" },
    { "max_queue", OPTION_SIZE, AT(max_queue), "8GiB",
      "most that the queue may hold; one database may use three quarters" },
    { "drain_timeout", OPTION_DURATION, AT(drain_timeout), "25s",
      "how long requests may go on after SIGTERM" },
    { "log_level", OPTION_CHOICE, AT(log_level), "info", "the least severe messages to log",
      CHOICES("error", "warning", "info", "debug") },
    { "log_format", OPTION_CHOICE, AT(log_format), "text", "how log lines are written",
      CHOICES("text", "json") },
    { "log_slow", OPTION_DURATION, AT(log_slow), "1s",
      "a request that takes longer is logged; -1 for never" },
    { NULL },
};

static const OptionGroup groups[] = { { server_options }, { NULL } };

/* Each of these checks returns the name of the setting at fault, or NULL. */
static const char *check_socket(ServerSettings *settings, Fault **fault)
{
    guint64 mode;

    if (!g_ascii_string_to_unsigned(settings->socket_mode, 8, 0, 0777, &mode, NULL)) {
        fault_set(fault, FAULT_BAD_CONFIG, "socket_mode must be octal, such as 0660");
        return "socket_mode";
    }
    settings->socket_permissions = (unsigned)mode;
    return config_parse_gid(settings->socket_group, &settings->socket_gid, fault) ? NULL
                                                                                  : "socket_group";
}

static bool read_address(const char *name, const char *text, ListenAddress *result,
                         const ConfigContext *context, Fault **fault)
{
    g_autoptr(Url) address = g_new0(Url, 1);

    if (!text)
        return true;
    if (!url_parse_address(address, text, strchr(text, '\0'), NULL) || !address->host ||
        !address->port) {
        fault_set(fault, FAULT_BAD_CONFIG, "%s must be HOST:PORT", name);
        return fault_hint(fault,
                          "write 127.0.0.1:8471 or [::1]:8471, or 0.0.0.0:8471 for every address");
    }
    *result =
        (ListenAddress){ g_string_chunk_insert(context->strings, address->host), address->port };
    return true;
}

/* Clients are given the directory and a port, and make the name from those. */
static bool check_postgres_socket(const char *path, Fault **fault)
{
    if (!path || g_regex_match_simple("(^|/)\\.s\\.PGSQL\\.\\d+$", path, G_REGEX_RAW, 0))
        return true;
    fault_set(fault, FAULT_BAD_CONFIG, "PostgreSQL's clients cannot find a socket of this name");
    return fault_hint(fault, "end postgres_socket as in /run/penstock/.s.PGSQL.6432");
}

static const char *check_listen(ServerSettings *settings, const ConfigContext *context,
                                Fault **fault)
{
    bool has_tcp = settings->listen || settings->postgres_listen;

    if (!settings->tls_certificate != !settings->tls_key || (settings->tls_key && !has_tcp)) {
        fault_set(fault, FAULT_BAD_CONFIG, "TLS needs all of listen, tls_certificate and tls_key");
        fault_hint(fault, "postgres_listen may stand in for listen");
        return settings->tls_key ? "tls_key" : "tls_certificate";
    }
    if (!read_address("listen", settings->listen, &settings->listen_address, context, fault))
        return "listen";
    if (!read_address("postgres_listen", settings->postgres_listen, &settings->postgres_address,
                      context, fault))
        return "postgres_listen";
    return check_postgres_socket(settings->postgres_socket, fault) ? NULL : "postgres_socket";
}

static const char *check_limits(const ServerSettings *settings, Fault **fault)
{
    if (settings->max_header < 4 * 1024 || settings->max_header > 1024 * 1024) {
        fault_set(fault, FAULT_BAD_CONFIG, "max_header must be from 4KiB to 1MiB");
        return "max_header";
    }
    for (const Option *option = server_options; option->name; option++) {
        if (option->type == OPTION_INTEGER &&
            G_STRUCT_MEMBER(int64_t, settings, option->offset) == 0) {
            fault_set(fault, FAULT_BAD_CONFIG, "%s = 0 would let nothing through", option->name);
            fault_hint(fault, "write -1 for no limit");
            return option->name;
        }
    }
    return NULL;
}

bool server_settings_read(ServerSettings *settings, const IniSection *section,
                          const ConfigContext *context, Fault **fault)
{
    option_groups_init(groups, settings);
    if (!section_apply(section, groups, settings, context, fault))
        return false;
    const char *culprit = check_socket(settings, fault);
    if (!culprit)
        culprit = check_listen(settings, context, fault);
    if (!culprit)
        culprit = check_limits(settings, fault);
    if (culprit)
        return section_blame(section, culprit, context, fault);
    settings->has_max_clients = section_line(section, "max_clients");
    config_resolve_path(context, &settings->socket);
    config_resolve_path(context, &settings->postgres_socket);
    config_resolve_path(context, &settings->spool_dir);
    config_resolve_path(context, &settings->queue_dir);
    config_resolve_path(context, &settings->tls_certificate);
    config_resolve_path(context, &settings->tls_key);
    return true;
}
