#include "src/cli/output/summary.h"

#include <inttypes.h>

#include "src/cli/output/grid.h"
#include "src/cli/output/hint.h"

enum {
    REJECTS_SHOWN = 10,
    DATABASES_SHOWN = 50,
};

static void say_hint_with_flags(const char *hint)
{
    g_autofree char *text = hint_with_flags(hint);
    say_hint("%s", text);
}

/* `cause` is an error or a reject. */
static void say_cause(const Fault *cause, const InputOrigin *origin, const char *verdict)
{
    g_autoptr(GString) place = g_string_new(origin->name);

    if (origin->name && cause->line > 0)
        g_string_append_printf(place, ":%" PRId64, cause->line + origin->lines_left_out);
    else if (origin->name && cause->record > 0)
        g_string_append_printf(place, ", record %" PRId64,
                               cause->record + origin->records_left_out);
    if (origin->name)
        g_string_append(place, ": ");
    g_string_append(place, verdict);
    if (cause->column && !strstr(cause->message, QUOTED(cause->column)))
        g_string_append_printf(place, "column %s: ", QUOTED(cause->column));
    say("%s%s", place->str, cause->message);
}

static void say_unfinished(const JsonNode *database, const InputOrigin *origin)
{
    g_autoptr(Fault) cause = fault_from_json(json_find(database, "error"));
    bool is_in_doubt = cause->code == FAULT_COMMIT_UNKNOWN;
    g_autofree char *verdict =
        g_strdup_printf("database %s, with %s%" PRId64 " written: ", database->name,
                        is_in_doubt ? "at least " : "", json_find_integer(database, "written"));
    say_cause(cause, origin, verdict);
}

/* Lists those of a routed request's databases that failed. False if the cause is none of theirs. */
static bool say_unfinished_databases(const Reply *reply, const InputOrigin *origin)
{
    const JsonNode *databases = json_find(reply_json(reply), "databases");
    int64_t count = 0;

    if (!databases || !g_str_has_prefix(reply_fault(reply)->message, "database \""))
        return false;
    for (size_t i = 0; i < databases->count; i++) {
        if (json_find(&databases->items[i], "error") && count++ < DATABASES_SHOWN)
            say_unfinished(&databases->items[i], origin);
    }
    if (count > DATABASES_SHOWN)
        say("and %" PRId64 " more; --json lists every database", count - DATABASES_SHOWN);
    return count > 0;
}

void summary_print_error(const Reply *reply, const InputOrigin *origin)
{
    const Fault *error = reply_fault(reply);
    if (!error)
        return;
    if (!say_unfinished_databases(reply, origin))
        say_cause(error, origin, "");
    if (error->hint && origin->name)
        say_hint_with_flags(error->hint);
    else if (error->hint)
        say_hint("%s", error->hint);
}

typedef struct {
    const InputOrigin *origin;
    char *last_hint;
    int64_t count;
} RejectPrinter;

static bool say_reject(void *context, Fault *cause, G_GNUC_UNUSED Fault **fault)
{
    RejectPrinter *printer = context;
    say_cause(cause, printer->origin, "rejected: ");
    if (cause->hint && g_strcmp0(cause->hint, printer->last_hint) != 0) {
        say_hint_with_flags(cause->hint);
        g_free(printer->last_hint);
        printer->last_hint = g_strdup(cause->hint);
    }
    return ++printer->count < REJECTS_SHOWN;
}

void summary_print_rejects(const Reply *reply, const InputOrigin *origin)
{
    RejectPrinter printer = { origin };
    reply_for_each_reject(reply, say_reject, &printer, NULL);
    g_free(printer.last_hint);
    int64_t rest = reply_counts(reply).rejected - printer.count;
    if (rest > 0)
        say("and %" PRId64 " more reject%s", rest, plural(rest));
}

static void print_mapping(const JsonNode *mapping)
{
    g_autoptr(Grid) grid = grid_new((const char *[]){ "field", "column", NULL });
    for (size_t i = 0; i < mapping->count; i++) {
        grid_add_text(grid, mapping->items[i].name);
        grid_add_text(grid, mapping->items[i].text);
    }
}

void summary_print_plans(const Reply *reply)
{
    for (size_t i = 0; i < json_find_length(reply_json(reply), "ddl"); i++) {
        const char *sql = json_find_item(reply_json(reply), "ddl", i)->text;
        if (json_find_boolean(reply_json(reply), "dry_run"))
            printf("%s\n\n", sql);
        else
            say("ran %s", sql);
    }
    for (size_t i = 0; i < json_find_length(reply_json(reply), "plans"); i++) {
        const JsonNode *plan = json_find_item(reply_json(reply), "plans", i);
        if (json_find(plan, "mapping")) {
            printf("%s, on table %s:\n", json_find_text(plan, "type"),
                   json_find_text(plan, "table"));
            print_mapping(json_find(plan, "mapping"));
        }
        for (size_t step = 0; step < json_find_length(plan, "sql"); step++)
            puts(json_find_item(plan, "sql", step)->text);
        putchar('\n');
    }
}

ExitStatus summary_exit_status(const Reply *reply)
{
    ExitStatus status = exit_status_of(reply_outcome(reply));
    return status == STATUS_SUCCESS && reply_counts(reply).rejected > 0 ? STATUS_REJECTS : status;
}

ExitStatus summary_print_reply(const Reply *reply, bool as_json)
{
    g_autoptr(Fault) fault = NULL;
    summary_print_error(reply, &(InputOrigin){ NULL });
    if (as_json && !reply_print(reply, stdout, &fault))
        return command_fail(STATUS_FAILURE, fault);
    return summary_exit_status(reply);
}
