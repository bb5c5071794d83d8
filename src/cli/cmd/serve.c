/* penstock serve: runs the daemon. */
#include "src/cli/command.h"
#include "src/http/daemon.h"

typedef struct {
    const char *config;
    const char *socket;
    const char *last_pool;
    bool takeover;
} ServeFlags;

static const Option serve_flags[] = {
    { "config", OPTION_TEXT, offsetof(ServeFlags, config), NULL, "the configuration file",
      .placeholder = "FILE", .short_flag = 'c' },
    { "socket", OPTION_TEXT, offsetof(ServeFlags, socket), NULL,
      "where to listen, whatever the file says", .placeholder = "PATH" },
    { "pool", OPTION_TEXT, offsetof(ServeFlags, last_pool), NULL,
      "a pool with default settings; may be repeated", .placeholder = "NAME=URL", .secret = true },
    { "takeover", OPTION_BOOLEAN, offsetof(ServeFlags, takeover), NULL,
      "replace the daemon on the socket, refusing no request" },
    { NULL },
};

static ExitStatus serve(const Arguments *arguments)
{
    ServeFlags flags;
    arguments_fill(arguments, serve_flags, &flags);
    if (!flags.config && !flags.last_pool)
        return command_usage_error("there is nothing to serve without -c FILE or --pool NAME=URL");

    g_autoptr(GPtrArray) pools = arguments_values(arguments, "pool");
    g_autoptr(Fault) fault = NULL;
    DaemonOptions options = { flags.config, flags.socket, (const char *const *)pools->pdata,
                              flags.takeover };
    if (!daemon_run(&options, &fault))
        return command_fail(STATUS_FAILURE, fault);
    return STATUS_SUCCESS;
}

const Command serve_command = {
    .name = "serve",
    .summary = "run the daemon",
    .description = "Runs the daemon in the foreground, and logs to standard error. SIGHUP reloads "
                   "the configuration. SIGTERM finishes the requests in hand, then exits.",
    .examples = "penstock serve -c /etc/penstock/penstock.conf\n"
                "penstock serve --socket p.sock --pool acme=postgresql:///acme \\\n"
                "    --pool beta=sqlite:beta.db",
    .usage = { "", FLAG_GROUPS({ "Flags", serve_flags }) },
    .run = serve,
};
