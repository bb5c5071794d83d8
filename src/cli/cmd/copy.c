#include <inttypes.h>

#include "src/core/json.h"
#include "src/pipeline/copy/ledger.h"
#include "src/pipeline/copy/rows.h"
#include "src/write/options.h"
#include "src/write/plan/name_index.h"

#define NAME_PATTERN "${database.name}"

typedef struct {
    ExistingRows existing;
    const char *query;
    const char *from_schema;
    const char *to_schema;
} CopyFlags;

#define AT(field) offsetof(CopyFlags, field)

static const Option copy_flags[] = {
    { "existing", OPTION_CHOICE, AT(existing), "fail", "what to do with a target that has rows",
      CHOICES("fail", "skip", "replace", "upsert", "append") },
    { "query", OPTION_TEXT, AT(query), NULL, "copy this statement's rows into the one TABLE",
      .placeholder = "SQL" },
    { "from_schema", OPTION_TEXT, AT(from_schema), NULL, "the schema to read, if not FROM's own",
      .placeholder = "NAME" },
    { "to_schema", OPTION_TEXT, AT(to_schema), NULL, "the schema to write, if not TO's own",
      .placeholder = "NAME" },
    { NULL },
};

typedef struct {
    const Arguments *arguments;
    CopyFlags flags;
    CopyRules rules;
    const char *const *tables;
    const char *database; /* the source's name, where there are several */
    GString *json;        /* the elements of "tables" so far; NULL unless --json */
    bool takes_ledger;
    bool has_committed;
} CopyCommand;

static bool is_skipped(const CopyCommand *copy, const TableCopy *item)
{
    return copy->flags.existing == EXISTING_SKIP && item->rows_before > 0;
}

/* Children first. */
static bool empty_targets(const GPtrArray *items, Endpoint *to, Fault **fault)
{
    for (guint i = items->len; i-- > 0;) {
        TableCopy *item = items->pdata[i];
        if (item->rows_before == 0)
            continue;

        g_autofree char *sql = g_strconcat("DELETE FROM ", item_target_from(item), NULL);
        Span statement = span_of(sql);
        g_autoptr(SessionRequest) request = endpoint_request(to, OPERATION_SQL, &statement);
        endpoint_aim_write(to, request, NULL);
        endpoint_keep_other_alive_during(to, request);
        g_autoptr(Reply) reply = endpoint_send(to, request, fault);
        if (!reply)
            return item_blame(item, fault);
        item->rows_before = 0;
    }
    return true;
}

/* Names that differ only in case may lead to one target. */
static bool create_targets(const GPtrArray *items, Endpoint *from, Fault **fault)
{
    g_autoptr(GHashTable) by_target = g_hash_table_new(g_str_hash, g_str_equal);

    for (guint i = 0; i < items->len; i++) {
        TableCopy *item = items->pdata[i];
        endpoint_keep_alive(from);
        if (!item_create_target(item, from->other, fault))
            return item_blame(item, fault);

        const TableCopy *rival = g_hash_table_lookup(by_target, item_target_name(item));
        if (rival) {
            fault_set(fault, FAULT_BAD_REQUEST, "it would go into the same table as %s",
                      excerpt(span_of(rival->name)).text);
            fault_hint(fault, "copy one of the two under another name, with --query");
            return item_blame(item, fault);
        }
        g_hash_table_insert(by_target, (char *)item_target_name(item), item);
    }
    return true;
}

static bool advance_sequences(const TableCopy *item, Endpoint *to, Fault **fault)
{
    g_autoptr(SessionRequest) request = endpoint_request(to, OPERATION_SEQUENCES, NULL);

    option_values_set(request->options, "table", item->name);
    option_values_set(request->options, "schema", to->schema);
    endpoint_keep_other_alive_during(to, request);
    g_autoptr(Reply) reply = endpoint_send(to, request, fault);
    return reply != NULL;
}

/* Inside the target's open transaction. */
static bool write_table(const CopyCommand *copy, TableCopy *item, Endpoint *from, Fault **fault)
{
    bool upserts = copy->flags.existing == EXISTING_UPSERT && item->rows_before > 0;

    if (!copy_rows(item, from, copy->arguments, upserts, fault))
        return false;
    return item->source_rows == 0 || advance_sequences(item, from->other, fault);
}

static bool write_tables(CopyCommand *copy, const GPtrArray *items, Endpoint *from, Fault **fault)
{
    Endpoint *to = from->other;

    for (guint i = 0; i < items->len; i++) {
        TableCopy *item = items->pdata[i];
        if (is_skipped(copy, item))
            continue;
        if (!endpoint_begin(to, false, fault))
            return false;
        if (!write_table(copy, item, from, fault) || !endpoint_commit(to, fault))
            return item_blame(item, fault);
        copy->has_committed = true;
    }
    return true;
}

/* Children are emptied before their parents and filled after them, so all commit together. */
static bool replace_tables(CopyCommand *copy, const GPtrArray *items, Endpoint *from, Fault **fault)
{
    Endpoint *to = from->other;

    if (!endpoint_begin(to, false, fault) || !empty_targets(items, to, fault))
        return false;
    for (guint i = 0; i < items->len; i++) {
        if (!write_table(copy, items->pdata[i], from, fault))
            return item_blame(items->pdata[i], fault);
    }
    if (!endpoint_commit(to, fault))
        return false;
    copy->has_committed = true;
    return true;
}

static void tell(const CopyCommand *copy, const TableCopy *item, int64_t target_rows)
{
    bool skipped = is_skipped(copy, item);

    if (copy->json) {
        json_append_separator(copy->json);
        g_string_append_c(copy->json, '{');
        json_add_text(copy->json, "database", copy->database);
        json_add_text(copy->json, "table", item->name);
        json_add_boolean(copy->json, "skipped", skipped);
        if (item->source_rows != SIZE_UNKNOWN)
            json_add_integer(copy->json, "source_rows", item->source_rows);
        json_add_integer(copy->json, "target_rows", target_rows);
        g_string_append_c(copy->json, '}');
        return;
    }
    printf("%s%s%s: ", copy->database ? copy->database : "", copy->database ? ": " : "",
           item->name);
    if (skipped)
        fputs("skipped", stdout);
    else
        printf("%" PRId64 " row%s copied", item->source_rows, plural(item->source_rows));
    if (skipped || target_rows != item->source_rows)
        printf(", %" PRId64 " in the target", target_rows);
    putchar('\n');
    fflush(stdout);
}

static bool compare_counts(const CopyCommand *copy, const GPtrArray *items, Endpoint *to,
                           Fault **fault)
{
    for (guint i = 0; i < items->len; i++) {
        const TableCopy *item = items->pdata[i];
        int64_t most = item->rows_before + item->source_rows;
        int64_t least = copy->flags.existing == EXISTING_UPSERT
                            ? MAX(item->rows_before, item->source_rows)
                            : most;
        int64_t count;
        if (!endpoint_count(to, item_target_from(item), &count, fault))
            return item_blame(item, fault);

        tell(copy, item, count);
        if (!is_skipped(copy, item) && (count < least || count > most)) {
            fault_set(fault, FAULT_BAD_REQUEST,
                      "the target has %" PRId64 " rows, and should have %" PRId64, count,
                      CLAMP(count, least, most));
            fault_hint(fault, "a trigger or another client may have changed it");
            return item_blame(item, fault);
        }
        if (is_skipped(copy, item) && item->source_rows != SIZE_UNKNOWN &&
            count != item->source_rows)
            say("warning: table %s was skipped, and has %" PRId64 " rows in the source",
                excerpt(span_of(item->name)).text, item->source_rows);
    }
    return true;
}

static bool take_snapshot(Endpoint *from, Fault **fault)
{
    if (endpoint_begin(from, true, fault) || (*fault)->code != FAULT_NONTRANSACTIONAL)
        return !*fault;
    say("warning: %s, so the tables are not read as of one moment", (*fault)->message);
    fault_clear(fault);
    return true;
}

static bool copy_database(CopyCommand *copy, const char *source, const char *target, Fault **fault)
{
    const CopyFlags *flags = &copy->flags;
    g_autoptr(Endpoint) from =
        endpoint_new(client_open_for_reading(copy->arguments, source, fault), flags->from_schema);
    if (!from || !take_snapshot(from, fault))
        return false;
    g_autoptr(Endpoint) to =
        endpoint_new(client_open(copy->arguments, target, fault), flags->to_schema);
    if (!to)
        return false;
    from->other = to;
    to->other = from;

    g_autoptr(GPtrArray) items =
        flags->query ? plan_query(from, flags->query, copy->tables[0], &copy->rules, fault)
                     : plan_tables(from, copy->tables, &copy->rules, fault);
    if (!items)
        return false;
    g_auto(LedgerCopy) ledger = { 0 };
    if (copy->takes_ledger && !ledger_copy_read(&ledger, from, items, flags->existing, fault))
        return false;
    if (!create_targets(items, from, fault))
        return false;
    bool written = flags->existing == EXISTING_REPLACE ? replace_tables(copy, items, from, fault)
                                                       : write_tables(copy, items, from, fault);
    if (!written || !compare_counts(copy, items, to, fault))
        return false;
    return ledger_copy_write(&ledger, to, items, flags->existing, fault);
}

static bool copy_each(CopyCommand *copy, GStrv sources, const char *pattern, Fault **fault)
{
    for (char **source = sources; *source; source++) {
        g_autoptr(GString) target = g_string_new(pattern);
        g_string_replace(target, NAME_PATTERN, *source, 0);
        copy->database = sources[1] ? *source : NULL;
        if (!copy_database(copy, *source, target->str, fault))
            return copy->database && fault_prefix(fault, "%s: ", copy->database);
    }
    return true;
}

static ExitStatus conclude(const CopyCommand *copy, const Fault *fault)
{
    Outcome outcome = OUTCOME_SUCCESS;
    if (fault && fault->code == FAULT_COMMIT_UNKNOWN)
        outcome = OUTCOME_UNKNOWN;
    else if (fault && copy->has_committed)
        outcome = OUTCOME_PARTIAL;
    else if (fault)
        outcome = fault_blame(fault) == BLAME_CIRCUMSTANCE ? OUTCOME_RETRY : OUTCOME_FAILURE;

    if (copy->json) {
        g_string_append_c(copy->json, ']');
        json_add_text(copy->json, "outcome", outcome_name(outcome));
        json_add_fault(copy->json, "error", fault);
        printf("%s}\n", copy->json->str);
    }
    if (fault)
        command_fail(STATUS_FAILURE, fault);
    if (fault && copy->has_committed && copy->flags.existing <= EXISTING_SKIP)
        say_hint("some tables are committed; --existing skip goes on with the others");
    return exit_status_of(outcome);
}

static ExitStatus run_copy(const Arguments *arguments)
{
    const char *from = arguments_operand(arguments, 0);
    const char *to = arguments_operand(arguments, 1);
    g_autoptr(GString) json =
        arguments_boolean(arguments, "json") ? g_string_new("{\"tables\":[") : NULL;
    CopyCommand copy = { arguments, .tables = (const char *const *)arguments->operands->pdata + 2,
                         .json = json };
    WriteOptions write = { 0 };
    arguments_fill(arguments, copy_flags, &copy.flags);
    arguments_fill(arguments, write_options, &write);
    copy.rules =
        (CopyRules){ copy.flags.existing, write.values.excess_digits == EXCESS_DIGITS_ROUND };

    bool is_url = strchr(from, ':');
    bool is_pattern = strstr(to, NAME_PATTERN);
    g_auto(GStrv) sources = is_url ? g_strdupv((char *[]){ (char *)from, NULL }) : split_list(from);
    if (!sources[0] || g_strv_contains((const char *const *)sources, ""))
        return command_usage_error("FROM has an empty name in it");
    if (copy.flags.query && (!copy.tables[0] || copy.tables[1]))
        return command_usage_error("--query needs one TABLE, to copy into");
    if (is_url && is_pattern)
        return command_usage_error("%s stands for a name in FROM, which is a URL", NAME_PATTERN);
    if (sources[1] && !is_pattern && copy.flags.existing < EXISTING_UPSERT)
        return command_usage_error(
            "several databases need %s in TO, or --existing upsert or append", NAME_PATTERN);
    if (g_str_equal(from, to) && !copy.flags.query &&
        g_strcmp0(copy.flags.from_schema, copy.flags.to_schema) == 0)
        return command_usage_error("FROM and TO are the same database");

    copy.takes_ledger = !copy.tables[0] && (is_pattern || !sources[1]);
    g_autoptr(Fault) fault = NULL;
    copy_each(&copy, sources, to, &fault);
    return conclude(&copy, fault);
}

const Command copy_command = {
    .name = "copy",
    .summary = "copy tables from one database to another",
    .description = "Copies every table, or those named, as of one moment, across engines too. It "
                   "creates the tables that are missing, commits table by table, and ends by "
                   "comparing row counts.\n"
                   "FROM and TO are names of the daemon's pools, or URLs, which need no daemon. "
                   "FROM may be a comma list of names, with " NAME_PATTERN " in TO.",
    .examples = "penstock copy postgresql:///shop sqlite:shop.db\n"
                "penstock copy acme,beta 'archive_" NAME_PATTERN "' orders --existing upsert\n"
                "penstock copy acme beta big --query 'select * from orders where qty > 99'",
    .usage = { "FROM TO [TABLE]...",
               FLAG_GROUPS({ "Flags", copy_flags },
                           { NULL, write_options, ONLY("excess_digits", "lock_timeout") },
                           { NULL, client_flags }) },
    .run = run_copy,
};
