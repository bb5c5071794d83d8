/* penstock queue: shows the daemon's queue, and retries and drops what is in it. */
#include <errno.h>
#include <inttypes.h>

#include "src/cli/client/client.h"
#include "src/cli/output/grid.h"
#include "src/cli/output/summary.h"
#include "src/core/text.h"

/* A request that is being delivered cannot be dropped until that attempt has ended. */
static const GTimeSpan DROP_RETRY_FOR = G_TIME_SPAN_MINUTE;

typedef struct {
    const Session *session;
    const char *id; /* these three may be NULL */
    const char *database;
    const char *only;
    bool wants_body;
    bool as_json;
} QueueCommand;

static const Option queue_flags[] = {
    { "database", OPTION_TEXT, 0, NULL, "act on this database's requests, in place of one ID",
      .placeholder = "NAME" },
    { "only", OPTION_CHOICE, 0, NULL,
      "select the requests that failed (the default), have rejects, are pending, or are held "
      "because the name may be another tenant's",
      CHOICES("failed", "rejects", "pending", "held") },
    { "body", OPTION_BOOLEAN, 0, "false", "for show: print what a retry would send" },
    { NULL },
};

static SessionRequest *new_request(const QueueCommand *command, OperationId operation)
{
    SessionRequest *request = session_request_new(command->session, operation, command->id);
    option_values_set(request->options, "database.name", command->database);
    option_values_set(request->options, "only", command->only);
    return request;
}

static void add_number(Grid *grid, const JsonNode *object, const char *name)
{
    g_autofree char *digits = g_strdup_printf("%" PRId64, json_find_integer(object, name));
    grid_add(grid, span_of(digits), true);
}

static void add_age(Grid *grid, const JsonNode *object, const char *name)
{
    int64_t seconds = json_find_integer(object, name) / 1000;
    g_autofree char *text = g_strdup_printf("%" PRId64 ":%02d:%02d", seconds / 3600,
                                            (int)(seconds / 60 % 60), (int)(seconds % 60));
    grid_add(grid, span_of(json_find(object, name) ? text : ""), true);
}

static void print_backlogs(const JsonNode *databases)
{
    Grid *grid = grid_new((const char *[]){ "database", "pending", "failed", "with_rejects",
                                            "bytes", "oldest", NULL });
    for (const JsonNode *one = databases->items; one < databases->items + databases->count; one++) {
        grid_add_text(grid, json_find_text(one, "name"));
        add_number(grid, one, "pending");
        add_number(grid, one, "failed");
        add_number(grid, one, "with_rejects");
        add_number(grid, one, "bytes");
        add_age(grid, one, "oldest_age_ms");
    }
    grid_finish(grid);

    for (const JsonNode *one = databases->items; one < databases->items + databases->count; one++) {
        const char *cause = json_find_text(json_find(one, "waits_for"), "message");
        if (cause)
            printf("%s %s: %s\n", json_find_text(one, "name"),
                   json_find_boolean(one, "held") ? "is held" : "waits", cause);
    }
}

static ExitStatus show_status(const QueueCommand *command)
{
    g_autoptr(SessionRequest) request =
        session_request_new(command->session, OPERATION_QUEUE, NULL);
    g_autoptr(Reply) reply = session_send(request);
    ExitStatus status = summary_print_reply(reply, command->as_json);

    if (status != STATUS_SUCCESS || command->as_json)
        return status;
    if (json_find_length(reply_json(reply), "databases") > 0)
        print_backlogs(json_find(reply_json(reply), "databases"));
    else
        puts("the queue is empty");
    return status;
}

static void add_entry(Grid *grid, const JsonNode *entry)
{
    const JsonNode *reply = json_find(entry, "reply");
    int64_t rejected = json_find_integer(reply, "rejected");
    g_autofree char *rejects = g_strdup_printf("%" PRId64 " rejected", rejected);
    const char *error = json_find_text(json_find(reply, "error"), "message");

    grid_add_text(grid, json_find_text(entry, "id"));
    grid_add_text(grid, json_find_text(entry, "database"));
    grid_add_text(grid, json_find_text(entry, "table"));
    grid_add_text(grid, json_find_text(entry, "state"));
    add_number(grid, entry, "bytes");
    add_age(grid, entry, "age_ms");
    grid_add_text(grid, error ? error : rejected > 0 ? rejects : "");
}

/* `grid` is NULL for --json, which prints a reply for each page. */
static ExitStatus list_pages(const QueueCommand *command, Grid *grid)
{
    g_autoptr(SessionRequest) request = new_request(command, OPERATION_QUEUE_LIST);

    for (;;) {
        g_autoptr(Reply) reply = session_send(request);
        ExitStatus status = summary_print_reply(reply, command->as_json);
        for (size_t i = 0; i < json_find_length(reply_json(reply), "requests"); i++) {
            const JsonNode *entry = json_find_item(reply_json(reply), "requests", i);
            option_values_set(request->options, "after", json_find_text(entry, "id"));
            if (grid)
                add_entry(grid, entry);
        }
        if (status != STATUS_SUCCESS || !json_find_boolean(reply_json(reply), "more"))
            return status;
    }
}

static ExitStatus list_database(QueueCommand command, Grid *grid)
{
    ExitStatus status = list_pages(&command, grid);

    if (status != STATUS_SUCCESS || command.only)
        return status;
    command.only = "rejects";
    return list_pages(&command, grid);
}

static ExitStatus list_entries(const QueueCommand *command)
{
    g_autoptr(SessionRequest) request =
        session_request_new(command->session, OPERATION_QUEUE, NULL);
    g_autoptr(Reply) reply = session_send(request);
    ExitStatus status = summary_print_reply(reply, false);
    if (status != STATUS_SUCCESS)
        return status;

    const char *headings[] = { "id", "database", "table", "state", "bytes", "age", "error", NULL };
    g_autoptr(Grid) grid = command->as_json ? NULL : grid_new(headings);
    if (command->database)
        return list_database(*command, grid);
    QueueCommand each = *command;
    const JsonNode *json = reply_json(reply);
    for (size_t i = 0; status == STATUS_SUCCESS && i < json_find_length(json, "databases"); i++) {
        each.database = json_find_text(json_find_item(json, "databases", i), "name");
        status = list_database(each, grid);
    }
    return status;
}

static bool print_bytes(void *unused G_GNUC_UNUSED, Span bytes, Fault **fault)
{
    return fwrite(bytes.data, 1, bytes.size, stdout) == bytes.size ||
           fault_set(fault, FAULT_BAD_REQUEST, "cannot write the body: %s", g_strerror(errno));
}

static void print_cause(const char *label, const Fault *cause)
{
    printf("%s: ", label);
    if (cause->record > 0)
        printf("record %" PRId64 ": ", cause->record);
    if (cause->column)
        printf("column %s: ", QUOTED(cause->column));
    puts(cause->message);
}

static bool print_reject(void *unused G_GNUC_UNUSED, Fault *cause, Fault **fault G_GNUC_UNUSED)
{
    print_cause("rejected", cause);
    return true;
}

static void print_entry(const Reply *reply)
{
    static const char *const names[] = { "id",     "state", "retried_as", "database",
                                         "client", "table", NULL };
    const JsonNode *result = json_find(reply_json(reply), "reply");

    for (const char *const *name = names; *name; name++) {
        if (json_find(reply_json(reply), *name))
            printf("%s: %s\n", *name, json_find_text(reply_json(reply), *name));
    }
    if (result) {
        g_autofree char *counts = counts_format((Counts){ json_find_integer(result, "written"),
                                                          json_find_integer(result, "skipped"),
                                                          json_find_integer(result, "rejected") });
        printf("records: %s\n", counts);
    }
    if (json_find(result, "error")) {
        g_autoptr(Fault) error = fault_from_json(json_find(result, "error"));
        print_cause("error", error);
        if (error->hint)
            printf("hint: %s\n", error->hint);
    }
    reply_for_each_reject(reply, print_reject, NULL, NULL);
}

static ExitStatus show_entry(const QueueCommand *command)
{
    g_autoptr(SessionRequest) request =
        new_request(command, command->wants_body ? OPERATION_QUEUE_BODY : OPERATION_QUEUE_SHOW);
    if (command->wants_body)
        request->receiver = (RowReceiver){ print_bytes };
    g_autoptr(Reply) reply = session_send(request);
    ExitStatus status = summary_print_reply(reply, command->as_json && !command->wants_body);

    if (status == STATUS_SUCCESS && !command->as_json && !command->wants_body)
        print_entry(reply);
    return status;
}

static void print_count(const Reply *reply, const char *verb)
{
    int64_t count = json_find_integer(reply_json(reply), verb);
    printf("%s %" PRId64 " request%s\n", verb, count, plural(count));
}

static ExitStatus retry_entries(const QueueCommand *command)
{
    g_autoptr(SessionRequest) request =
        new_request(command, command->id ? OPERATION_QUEUE_RETRY : OPERATION_QUEUE_RETRY_ALL);
    g_autoptr(Reply) reply = session_send(request);
    ExitStatus status = summary_print_reply(reply, command->as_json);

    if (status != STATUS_SUCCESS || command->as_json)
        return status;
    if (command->id)
        printf("queued as %s\n", json_find_text(reply_json(reply), "id"));
    else
        print_count(reply, "retried");
    return status;
}

static ExitStatus drop_entries(const QueueCommand *command)
{
    g_autoptr(SessionRequest) request =
        new_request(command, command->id ? OPERATION_QUEUE_DROP : OPERATION_QUEUE_DROP_ALL);
    request->retry_for = DROP_RETRY_FOR;
    g_autoptr(Reply) reply = session_send(request);
    ExitStatus status = summary_print_reply(reply, command->as_json);

    if (status != STATUS_SUCCESS || command->as_json)
        return status;
    if (command->id)
        printf("dropped %s\n", command->id);
    else
        print_count(reply, "dropped");
    return status;
}

typedef ExitStatus QueueAction(const QueueCommand *command);

/* NULL if the command line is wrong, and `*usage` then says how it should be. */
static QueueAction *choose_action(const char *verb, const QueueCommand *command, const char **usage)
{
    bool filters = command->database || command->only;
    bool names_one = command->id && !filters;

    if (command->wants_body && g_strcmp0(verb, "show") != 0) {
        *usage = "--body is for show";
        return NULL;
    }
    if (!verb) {
        *usage = "--database and --only are for list, retry and drop";
        return filters ? NULL : show_status;
    }
    if (g_str_equal(verb, "list")) {
        *usage = "list takes no ID; for one database's requests, give --database";
        return command->id ? NULL : list_entries;
    }
    if (g_str_equal(verb, "show")) {
        *usage = "show takes one request's ID";
        return names_one ? show_entry : NULL;
    }
    if (!g_str_equal(verb, "retry") && !g_str_equal(verb, "drop")) {
        *usage = "the actions are list, show, retry and drop";
        return NULL;
    }
    *usage = "give either a request's ID, or --database";
    if (!names_one && (command->id || !command->database))
        return NULL;
    return g_str_equal(verb, "retry") ? retry_entries : drop_entries;
}

static ExitStatus queue(const Arguments *arguments)
{
    QueueCommand command = {
        .id = arguments_operand(arguments, 1),
        .database = arguments_value(arguments, "database"),
        .only = arguments_value(arguments, "only"),
        .wants_body = arguments_boolean(arguments, "body"),
        .as_json = arguments_boolean(arguments, "json"),
    };
    const char *usage = NULL;
    QueueAction *act = choose_action(arguments_operand(arguments, 0), &command, &usage);
    if (!act)
        return command_usage_error("%s", usage);

    g_autoptr(Fault) fault = NULL;
    g_autoptr(Session) session = client_open(arguments, NULL, &fault);
    command.session = session;
    return session ? act(&command) : command_fail(STATUS_FAILURE, fault);
}

const Command queue_command = {
    .name = "queue",
    .summary = "show the daemon's queue, and retry or drop what failed",
    .description =
        "By itself, shows what each database has in the queue, and why it waits.\n"
        "list shows the requests that failed or have rejects, and show tells what became of one. "
        "retry puts a failed request, or a request's rejected records, at the end of the queue. "
        "drop deletes a request permanently.",
    .examples = "penstock queue\n"
                "penstock queue list\n"
                "penstock queue show 5f0c2a9e41d7b386-17 --body\n"
                "penstock queue retry --database acme\n"
                "penstock queue drop --database old_pool --only held",
    .usage = { "[ACTION] [ID]", FLAG_GROUPS({ "Flags", queue_flags }, { NULL, client_flags }) },
    .run = queue,
};
