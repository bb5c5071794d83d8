/* penstock activity and penstock cancel: see what is under way, and end it. */
#include "src/cli/client/client.h"
#include "src/cli/output/grid.h"
#include "src/cli/output/summary.h"

static void print_activity(const JsonNode *reply)
{
    static const char *const headings[] = {
        "id", "kind", "client", "database", "table", "state", "seconds", "part_of", NULL,
    };
    const JsonNode *requests = json_find(reply, "requests");
    g_autoptr(Grid) grid = grid_new(headings);

    for (size_t i = 0; requests && i < requests->count; i++) {
        const JsonNode *request = &requests->items[i];
        const JsonNode *age = json_find(request, "age_ms");
        g_autofree char *seconds =
            g_strdup_printf("%.1f", age ? g_ascii_strtod(age->text, NULL) / 1000 : 0);

        for (const char *const *heading = headings; *heading; heading++) {
            if (g_str_equal(*heading, "seconds"))
                grid_add(grid, span_of(seconds), true);
            else
                grid_add_text(grid, json_find_text(request, *heading));
        }
    }
}

static void print_result(const JsonNode *reply)
{
    static const struct {
        const char *result;
        const char *meaning;
    } results[] = {
        { "rolled_back", "cancelled and rolled back" },
        { "partial", "cancelled, but what it had already committed stays" },
        { "completed", "too late: it has completed" },
        { "unknown", "cancelled, but it may have committed first" },
        { "queued", "what it has not written stays in the queue, and will be delivered" },
        { "cancelling", "it has not stopped yet; penstock activity lists it until it does" },
    };

    for (size_t i = 0; i < G_N_ELEMENTS(results); i++) {
        if (g_strcmp0(results[i].result, json_find_text(reply, "result")) == 0)
            puts(results[i].meaning);
    }
}

static ExitStatus ask(const Arguments *arguments, OperationId operation,
                      void (*print)(const JsonNode *reply))
{
    g_autoptr(Fault) fault = NULL;
    g_autoptr(Session) session = client_open(arguments, NULL, &fault);
    if (!session)
        return command_fail(STATUS_FAILURE, fault);

    bool as_json = arguments_boolean(arguments, "json");
    g_autoptr(SessionRequest) request =
        session_request_new(session, operation, arguments_operand(arguments, 0));
    g_autoptr(Reply) reply = session_send(request);
    ExitStatus status = summary_print_reply(reply, as_json);
    if (status == STATUS_SUCCESS && !as_json)
        print(reply_json(reply));
    return status;
}

static ExitStatus activity(const Arguments *arguments)
{
    return ask(arguments, OPERATION_ACTIVITY, print_activity);
}

static ExitStatus cancel(const Arguments *arguments)
{
    return ask(arguments, OPERATION_CANCEL, print_result);
}

static const FlagGroup flags[] = { { "Flags", client_flags }, { NULL } };

const Command activity_command = {
    .name = "activity",
    .summary = "list the requests and transactions that are under way",
    .description = "Lists each request that runs or waits, each open transaction, and each "
                   "PostgreSQL client that has a connection or waits for one. The oldest is first.",
    .examples = "penstock activity\n"
                "penstock activity --json",
    .usage = { "", flags },
    .changes_nothing = true,
    .run = activity,
};

const Command cancel_command = {
    .name = "cancel",
    .summary = "stop a request or a transaction, and roll it back",
    .description = "Stops what penstock activity lists under this id, and rolls back what it has "
                   "not committed. Its sender is told that an operator cancelled it, and may send "
                   "it again. A PostgreSQL client is disconnected.",
    .examples = "penstock cancel 5e0c1a7700000003",
    .usage = { "ID", flags },
    .run = cancel,
};
