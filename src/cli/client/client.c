#include "src/cli/client/client.h"

#include "pool/driver/connection.h"
#include "src/cli/client/socket_transport.h"
#include "src/cli/output/progress.h"
#include "src/core/text_file.h"
#include "src/pipeline/local_transport.h"

const Option client_flags[] = {
    { "socket", OPTION_TEXT,
      .help = "the daemon's socket (default: $PENSTOCK_SOCKET, or " DEFAULT_SOCKET ")",
      .placeholder = "PATH" },
    { "token_file", OPTION_TEXT, .help = "the file that holds this client's token",
      .placeholder = "FILE" },
    { "json", OPTION_BOOLEAN, .help = "print the reply as JSON" },
    { NULL },
};

const Option connection_flags[] = {
    { "max_wait", OPTION_DURATION,
      .help = "the longest wait for a connection, instead of the pool's" },
    { "transaction", OPTION_TEXT, .help = "run inside this open transaction", .placeholder = "ID" },
    { NULL },
};

static bool check_file_exists(const char *database, Fault **fault)
{
    g_autoptr(Url) url = url_parse(database, NULL);
    if (!url || !url_is_file(url))
        return true;
    Login login = { .url = database, .connect_timeout = NO_LIMIT, .must_exist = true };
    g_autoptr(Fault) cause = NULL;
    g_autoptr(Connection) connection = connection_open(&login, &cause);
    return connection || cause->code != FAULT_UNKNOWN_DATABASE ||
           fault_pass(fault, g_steal_pointer(&cause));
}

static char *read_token(const char *path, Fault **fault)
{
    g_autofree char *token = read_text_file(path, fault);
    if (!token || !strpbrk(g_strstrip(token), "\r\n"))
        return g_steal_pointer(&token);
    fault_set(fault, FAULT_BAD_REQUEST, "%s holds more than one line", path);
    return NULL;
}

static const char *socket_path(const Arguments *arguments)
{
    const char *flag = arguments_value(arguments, "socket");
    const char *path = flag ? flag : g_getenv("PENSTOCK_SOCKET");
    return path && *path ? path : DEFAULT_SOCKET;
}

Session *client_open(const Arguments *arguments, const char *database, Fault **fault)
{
    OperatorFiles files = { arguments_value(arguments, "script"),
                            arguments_value(arguments, "patterns") };
    if (database && strchr(database, ':'))
        return session_open_local(database, files, &terminal_observer, fault);

    const char *token_file = arguments_value(arguments, "token_file");
    g_autofree char *token = token_file ? read_token(token_file, fault) : NULL;
    if (token_file && !token)
        return NULL;
    return session_open_socket(socket_path(arguments), token, database, &terminal_observer);
}

Session *client_open_for_reading(const Arguments *arguments, const char *database, Fault **fault)
{
    return check_file_exists(database, fault) ? client_open(arguments, database, fault) : NULL;
}

void client_add_options(const Arguments *arguments, OptionValues *options)
{
    for (guint i = 0; i < arguments->flags->len; i++) {
        const Flag *flag = &g_array_index(arguments->flags, Flag, i);
        if (flag->table == write_options || flag->table == connection_flags)
            option_values_set(options, flag->option->name, flag->value);
    }
}
