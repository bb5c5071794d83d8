/* penstock status: prints the daemon's pools. */
#include <sys/ioctl.h>
#include <unistd.h>

#include "src/cli/client/client.h"
#include "src/cli/output/grid.h"
#include "src/cli/output/summary.h"

#define CLEAR_SCREEN "\033[H\033[2J"
#define CUT_LONG_LINES "\033[?7l"
#define WRAP_LONG_LINES "\033[?7h"

typedef struct {
    bool watch;
    GTimeSpan interval;
} StatusFlags;

static const Option status_flags[] = {
    { "watch", OPTION_BOOLEAN, offsetof(StatusFlags, watch), "false",
      "update the display until interrupted", .short_flag = 'w' },
    { "interval", OPTION_DURATION, offsetof(StatusFlags, interval), "1s",
      "with --watch, the time between updates" },
    { NULL },
};

/* The counters, between the state and the URL, are named as in the reply. */
static const char *const headings[] = {
    "pool",      "state",  "active", "pinned",   "idle", "waiting",
    "max_total", "opened", "closed", "timeouts", "url",  NULL,
};

static const char *const watch_headings[] = {
    "pool", "state", "active", "waiting", "requests/s", "records/s", "mean_ms", "max_ms", NULL,
};
static const char *const watch_members[] = {
    "active", "waiting", "requests_per_second", "records_per_second", "mean_ms", "max_ms", NULL,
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

static const char *digits_of(const JsonNode *pool, const char *member)
{
    const JsonNode *number = json_find(pool, member);
    return number && number->kind == VALUE_NUMBER ? number->text : "";
}

static void add_pool(Grid *grid, const JsonNode *pool)
{
    grid_add_text(grid, json_find_text(pool, "name"));
    grid_add_text(grid, state_of(pool));
    for (const char *const *counter = headings + 2; counter[1]; counter++)
        grid_add(grid, span_of(digits_of(pool, *counter)), true);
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

static double number_of(const JsonNode *pool, const char *member)
{
    return g_ascii_strtod(digits_of(pool, member), NULL);
}

typedef struct {
    const JsonNode *pool;
    double load;
} RankedPool;

/* Requests under way: now, and on average of late. Many requests raise it, and so do slow ones. */
static double load_of(const JsonNode *pool)
{
    return number_of(pool, "active") + number_of(pool, "waiting") +
           number_of(pool, "requests_per_second") * number_of(pool, "mean_ms") / 1000;
}

static int compare_loads(const void *one, const void *other)
{
    double difference = ((const RankedPool *)other)->load - ((const RankedPool *)one)->load;
    return (difference > 0) - (difference < 0);
}

static void print_busiest(const JsonNode *pools, size_t count, size_t most)
{
    g_autoptr(GArray) ranking = g_array_new(false, false, sizeof(RankedPool));
    for (size_t i = 0; i < count; i++)
        g_array_append_vals(ranking, &(RankedPool){ &pools[i], load_of(&pools[i]) }, 1);
    g_array_sort(ranking, compare_loads);

    Grid *grid = grid_new(watch_headings);
    for (size_t i = 0; i < MIN(count, most); i++) {
        const JsonNode *pool = g_array_index(ranking, RankedPool, i).pool;
        grid_add_text(grid, json_find_text(pool, "name"));
        grid_add_text(grid, state_of(pool));
        for (const char *const *member = watch_members; *member; member++)
            grid_add(grid, span_of(digits_of(pool, *member)), true);
    }
    grid_finish(grid);
    if (count > most)
        printf("and %zu more\n", count - most);
}

/* Each line is cut at the screen's edge, so that counting them is enough. */
static void print_screen(const JsonNode *pools, size_t count)
{
    enum {
        OTHER_LINES = 4 /* the headings, their rule, how many are left out, and the cursor's */
    };
    struct winsize screen;

    if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &screen) != 0 || screen.ws_row == 0) {
        print_busiest(pools, count, count);
        return;
    }
    fputs(CUT_LONG_LINES, stdout);
    print_busiest(pools, count, (size_t)MAX(screen.ws_row - OTHER_LINES, 1));
    fputs(WRAP_LONG_LINES, stdout);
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

static ExitStatus show(const Reply *reply, bool as_json, bool is_watching)
{
    ExitStatus status = summary_print_reply(reply, as_json);
    if (status != STATUS_SUCCESS || as_json)
        return status;
    const JsonNode *json = reply_json(reply);
    const JsonNode *pools = json_find(json, "pools");
    const JsonNode *first = pools ? pools->items : json;
    size_t count = pools ? pools->count : 1;
    if (is_watching) {
        print_screen(first, count);
        return status;
    }
    print_pools(first, count);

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
        ExitStatus shown = show(reply, as_json, flags.watch);
        /* A watch outlasts a restart of the daemon. */
        if (!flags.watch || shown == STATUS_FAILURE || fflush(stdout) != 0)
            return shown;
    }
}

const Command status_command = {
    .name = "status",
    .summary = "show the daemon's pools",
    .description = "Shows each pool, or the named one, with its active and idle connections, "
                   "waiting requests, totals since the start, and any error in connecting. A "
                   "pattern's pools appear once they are used.\n"
                   "With --watch it shows each pool's recent rate and latency instead. The "
                   "busiest and slowest come first, as many as fit the screen.",
    .examples = "penstock status --socket p.sock\n"
                "penstock status --watch\n"
                "penstock status acme --json",
    .usage = { "[NAME]", FLAG_GROUPS({ "Flags", status_flags }, { NULL, client_flags }) },
    .changes_nothing = true,
    .run = status,
};
