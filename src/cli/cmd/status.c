/* penstock status: prints the daemon's pools. */
#include <unistd.h>

#include "src/cli/client/client.h"
#include "src/cli/output/grid.h"
#include "src/cli/output/summary.h"

#define CLEAR_SCREEN "\033[H\033[2J"

typedef struct {
    bool watch;
    GTimeSpan interval;
} StatusFlags;

static const Option status_flags[] = {
    { "watch", OPTION_BOOLEAN, offsetof(StatusFlags, watch), "false",
      "show it again and again, until interrupted", .short_flag = 'w' },
    { "interval", OPTION_DURATION, offsetof(StatusFlags, interval), "1s",
      "how often, with --watch" },
    { NULL },
};

/* The counters, between the state and the URL, are named as in the reply. */
static const char *const headings[] = {
    "pool",      "state",  "active", "pinned",   "idle", "waiting",
    "max_total", "opened", "closed", "timeouts", "url",  NULL,
};

static const char *failure_of(const JsonNode *pool)
{
    return json_find_text(pool, "last_error");
}

static const char *state_of(const JsonNode *pool)
{
    if (json_find_boolean(pool, "paused"))
        return "paused";
    return failure_of(pool) ? "failing" : "ready";
}

static void add_pool(Grid *grid, const JsonNode *pool)
{
    grid_add_text(grid, json_find_text(pool, "name"));
    grid_add_text(grid, state_of(pool));
    for (const char *const *counter = headings + 2; counter[1]; counter++) {
        const JsonNode *number = json_find(pool, *counter);
        grid_add(grid, span_of(number && number->kind == VALUE_NUMBER ? number->text : ""), true);
    }
    grid_add_text(grid, json_find_text(pool, "url"));
}

static void print_pools(const JsonNode *pools, size_t count)
{
    Grid *grid = grid_new(headings);
    for (size_t i = 0; i < count; i++)
        add_pool(grid, &pools[i]);
    grid_finish(grid);

    for (size_t i = 0; i < count; i++) {
        if (failure_of(&pools[i]))
            printf("%s: %s\n", json_find_text(&pools[i], "name"), failure_of(&pools[i]));
    }
}

static void print_directory(const JsonNode *directory)
{
    const char *error = json_find_text(directory, "last_error");
    const char *bad_row = json_find_text(directory, "first_bad_row");

    printf("directory of %s: ", json_find_text(directory, "pattern"));
    if (json_find(directory, "tenants"))
        printf("%s listed, read %s ms ago\n", json_find(directory, "tenants")->text,
               json_find(directory, "age_ms")->text);
    else
        printf("no list yet\n");
    if (bad_row)
        printf("  %s bad, such as %s\n", json_find(directory, "bad_rows")->text, bad_row);
    if (error)
        printf("  cannot be read: %s\n", error);
}

static ExitStatus show(const Reply *reply, bool as_json)
{
    ExitStatus status = summary_print_reply(reply, as_json);
    if (status != STATUS_SUCCESS || as_json)
        return status;
    const JsonNode *json = reply_json(reply);
    const JsonNode *pools = json_find(json, "pools");
    if (pools)
        print_pools(pools->items, pools->count);
    else
        print_pools(json, 1);

    const JsonNode *directories = json_find(json, "directories");
    for (size_t i = 0; directories && i < directories->count; i++)
        print_directory(&directories->items[i]);
    return status;
}

static ExitStatus status(const Arguments *arguments)
{
    StatusFlags flags;
    arguments_fill(arguments, status_flags, &flags);
    if (flags.interval <= 0)
        return command_usage_error("--interval must be more than 0");
    g_autoptr(Fault) fault = NULL;
    g_autoptr(Session) session = client_open(arguments, NULL, &fault);
    if (!session)
        return command_fail(STATUS_FAILURE, fault);

    const char *name = arguments_operand(arguments, 0);
    bool as_json = arguments_boolean(arguments, "json");
    g_autoptr(SessionRequest) request =
        session_request_new(session, name ? OPERATION_POOL : OPERATION_POOLS, name);
    for (;; g_usleep((gulong)flags.interval)) {
        g_autoptr(Reply) reply = session_send(request);
        if (flags.watch && !as_json)
            fputs(isatty(STDOUT_FILENO) ? CLEAR_SCREEN : "\n", stdout);
        ExitStatus shown = show(reply, as_json);
        /* A watch outlasts a restart of the daemon. */
        if (!flags.watch || shown == STATUS_FAILURE || fflush(stdout) != 0)
            return shown;
    }
}

const Command status_command = {
    .name = "status",
    .summary = "show the daemon's pools",
    .description = "Shows each pool, or the one named: connections that are lent and idle, "
                   "requests that wait, totals since the start, and why it cannot connect. A "
                   "pattern's pools appear once they are used.",
    .examples = "penstock status --socket p.sock\n"
                "penstock status --watch\n"
                "penstock status acme --json",
    .usage = { "[NAME]", FLAG_GROUPS({ "Flags", status_flags }, { NULL, client_flags }) },
    .changes_nothing = true,
    .run = status,
};
