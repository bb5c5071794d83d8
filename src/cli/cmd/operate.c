/* reload, and the commands on a pool: each is one request, and a line to say that it was done. */

#include "src/cli/client/client.h"
#include "src/cli/output/progress.h"
#include "src/cli/output/summary.h"

static ExitStatus operate(const Arguments *arguments, OperationId operation, const char *done)
{
    g_autoptr(Fault) fault = NULL;
    g_autoptr(Session) session = client_open(arguments, NULL, &fault);
    if (!session)
        return command_fail(STATUS_FAILURE, fault);

    const char *name = arguments_operand(arguments, 0);
    bool as_json = arguments_boolean(arguments, "json");
    g_autoptr(SessionRequest) request = session_request_new(session, operation, name);
    option_values_set(request->options, "timeout", arguments_value(arguments, "timeout"));
    g_autoptr(Reply) reply = session_send(request);
    g_autoptr(GHashTable) said = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    reply_report_warnings(reply, &terminal_observer, NULL, said);
    ExitStatus status = summary_print_reply(reply, as_json);
    if (status == STATUS_SUCCESS && !as_json)
        printf("%s %s\n", done, name ? name : "the configuration");
    return status;
}

static ExitStatus reload(const Arguments *arguments)
{
    return operate(arguments, OPERATION_RELOAD, "reloaded");
}

static ExitStatus pause_pool(const Arguments *arguments)
{
    return operate(arguments, OPERATION_PAUSE, "paused");
}

static ExitStatus resume_pool(const Arguments *arguments)
{
    return operate(arguments, OPERATION_RESUME, "resumed");
}

static ExitStatus reconnect_pool(const Arguments *arguments)
{
    return operate(arguments, OPERATION_RECONNECT, "reconnecting");
}

static ExitStatus refresh_pool(const Arguments *arguments)
{
    return operate(arguments, OPERATION_REFRESH, "refreshed");
}

static const FlagGroup flags[] = { { "Flags", client_flags }, { NULL } };

static const Option pause_flags[] = {
    { "timeout", OPTION_DURATION, 0, "30s", "longest wait for the connections to close" },
    { NULL },
};

const Command reload_command = {
    .name = "reload",
    .summary = "make the daemon read its configuration again",
    .description = "Makes the daemon read its configuration again, and apply the changes. A file "
                   "with a mistake in it changes nothing.",
    .examples = "penstock check -c /etc/penstock/penstock.conf && penstock reload",
    .usage = { "", flags },
    .run = reload,
};

const Command pause_command = {
    .name = "pause",
    .summary = "close a pool's connections, and hold its requests",
    .description =
        "Closes each of the pool's connections when its work is done, and returns when all are "
        "closed. New requests wait for penstock resume, each for up to its max_wait.\n"
        "If a connection is still open after --timeout, the command fails and the pool stays "
        "paused.",
    .examples = "penstock pause acme && ./migrate && penstock resume acme",
    .usage = { "NAME", FLAG_GROUPS({ "Flags", pause_flags }, { NULL, client_flags }) },
    .run = pause_pool,
};

const Command resume_command = {
    .name = "resume",
    .summary = "let a paused pool work again",
    .description = "Lets a paused pool work again. The requests that are waiting go first.",
    .examples = "penstock resume acme",
    .usage = { "NAME", flags },
    .run = resume_pool,
};

const Command reconnect_command = {
    .name = "reconnect",
    .summary = "replace a pool's connections",
    .description = "Replaces every connection of the pool, for example after a failover. Idle "
                   "connections are closed now, and the others when their work is done.",
    .examples = "penstock reconnect acme",
    .usage = { "NAME", flags },
    .run = reconnect_pool,
};

const Command refresh_command = {
    .name = "refresh",
    .summary = "apply a tenant's row in the directory now",
    .description = "Makes the daemon read the tenant's directory now, and fails if it cannot. If "
                   "the tenant's row says paused, the command returns only when the pool holds no "
                   "connection.",
    .examples = "penstock refresh t_acme",
    .usage = { "NAME", FLAG_GROUPS({ "Flags", pause_flags }, { NULL, client_flags }) },
    .run = refresh_pool,
};
