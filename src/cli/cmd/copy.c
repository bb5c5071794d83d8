/* penstock copy: its flags, and the lines or JSON that it prints. */
#include <inttypes.h>

#include "src/cli/client/client.h"
#include "src/cli/command.h"
#include "src/cli/output/hint.h"
#include "src/cli/output/progress.h"
#include "src/core/json.h"
#include "src/pipeline/copy/copy.h"

#define NAME_PATTERN "${database.name}"

#define AT(field) offsetof(CopySettings, field)

static const Option copy_flags[] = {
    { "existing", OPTION_CHOICE, AT(existing), "fail", "what to do with a target that has rows",
      CHOICES("fail", "skip", "replace", "mirror", "upsert", "append") },
    { "data_only", OPTION_BOOLEAN, AT(data_only), "false",
      "give new tables only their columns and primary keys" },
    { "dry_run", OPTION_BOOLEAN, AT(dry_run), "false", "print the DDL, and change nothing" },
    { "jobs", OPTION_INTEGER, AT(jobs), "1",
      "how many tables, or ranges of one, to copy in parallel", .minimum = 1 },
    { "query", OPTION_TEXT, AT(query), NULL, "copy this statement's rows into the one TABLE",
      .placeholder = "SQL" },
    { "ledger_of", OPTION_TEXT, AT(ledger_of), NULL,
      "copy only this tenant's part of a shared ledger", .placeholder = "NAME" },
    { "from_schema", OPTION_TEXT, AT(from_schema), NULL, "the schema to read, if not FROM's own",
      .placeholder = "NAME" },
    { "to_schema", OPTION_TEXT, AT(to_schema), NULL, "the schema to write, if not TO's own",
      .placeholder = "NAME" },
    { NULL },
};

typedef struct {
    const Arguments *arguments;
    CopySettings settings;
    const char *database; /* the source's name, where there are several */
    GString *json;        /* the elements of "tables" so far; NULL unless --json */
    GString *omissions;   /* likewise, of "not_copied" */
    GString *statements;  /* likewise, of "ddl" */
    bool has_committed;
} CopyCommand;

static void add_table_to_json(void *context, const CopiedTable *table)
{
    const CopyCommand *copy = context;

    json_open(copy->json, NULL, '{');
    json_add_text(copy->json, "database", copy->database);
    json_add_text(copy->json, "table", table->name);
    json_add_boolean(copy->json, "skipped", table->skipped);
    if (table->source_rows != ROWS_UNKNOWN)
        json_add_integer(copy->json, "source_rows", table->source_rows);
    json_add_integer(copy->json, "target_rows", table->target_rows);
    if (table->is_mirrored) {
        json_add_integer(copy->json, "inserted", table->inserted);
        json_add_integer(copy->json, "updated", table->updated);
        json_add_integer(copy->json, "deleted", table->deleted);
    }
    g_string_append_c(copy->json, '}');
}

static void add_omission_to_json(void *context, const CopyOmission *omission)
{
    const CopyCommand *copy = context;

    json_open(copy->omissions, NULL, '{');
    json_add_text(copy->omissions, "database", copy->database);
    json_add_text(copy->omissions, "kind", omission->kind);
    json_add_text(copy->omissions, "table", omission->table);
    json_add_text(copy->omissions, "name", omission->name);
    json_add_text(copy->omissions, "reason", omission->reason);
    g_string_append_c(copy->omissions, '}');
}

static void add_statement_to_json(void *context, const char *sql)
{
    json_append_element(((CopyCommand *)context)->statements, sql);
}

static void print_omission(void *context, const CopyOmission *omission)
{
    const CopyCommand *copy = context;
    g_autoptr(GString) text = g_string_new(omission->kind);

    if (omission->name)
        g_string_append_printf(text, " %s", QUOTED(omission->name));
    if (omission->table)
        g_string_append_printf(text, " of %s", QUOTED(omission->table));
    if (copy->database)
        g_string_append_printf(text, " in %s", copy->database);
    if (omission->reason)
        g_string_append_printf(text, ": %s", omission->reason);
    say("not copied: %s", text->str);
}

static void print_statement(G_GNUC_UNUSED void *context, const char *sql)
{
    printf("%s;\n", sql);
}

/* `elements` starts with its bracket. An empty list is left out. */
static void add_list(GString *json, const char *key, const GString *elements)
{
    if (elements->len > 1) {
        json_add_key(json, key);
        g_string_append_printf(json, "%s]", elements->str);
    }
}

static void print_table(void *context, const CopiedTable *table)
{
    const CopyCommand *copy = context;

    if (copy->database)
        printf("%s: ", copy->database);
    if (table->skipped)
        printf("%s: skipped", table->name);
    else if (table->is_mirrored)
        printf("%s: %" PRId64 " inserted, %" PRId64 " updated, %" PRId64 " deleted", table->name,
               table->inserted, table->updated, table->deleted);
    else
        printf("%s: %" PRId64 " row%s copied", table->name, table->source_rows,
               plural(table->source_rows));
    if (table->skipped || table->target_rows != table->source_rows)
        printf(", %" PRId64 " in the target", table->target_rows);
    putchar('\n');
    fflush(stdout);
}

static bool copy_one(CopyCommand *copy, const char *source, const char *target, Fault **fault)
{
    g_autoptr(Session) from = client_open_for_reading(copy->arguments, source, fault);
    if (!from)
        return false;
    g_autoptr(Session) to = client_open(copy->arguments, target, fault);
    if (to && copy->settings.ledger_of)
        return copy_tenant_ledger(&copy->settings, from, to, fault);
    return to && copy_database(&copy->settings, from, to, &copy->has_committed, fault);
}

static bool copy_each(CopyCommand *copy, GStrv sources, const char *pattern, Fault **fault)
{
    for (char **source = sources; *source; source++) {
        g_autoptr(GString) target = g_string_new(pattern);
        g_string_replace(target, NAME_PATTERN, *source, 0);
        copy->database = sources[1] ? *source : NULL;
        if (!copy_one(copy, *source, target->str, fault))
            return copy->database && fault_prefix(fault, "%s: ", copy->database);
    }
    return true;
}

static ExitStatus print_outcome(const CopyCommand *copy, const Fault *fault)
{
    Outcome outcome = copy_outcome(fault, copy->has_committed);

    if (copy->json) {
        g_string_append_c(copy->json, ']');
        add_list(copy->json, "ddl", copy->statements);
        add_list(copy->json, "not_copied", copy->omissions);
        json_add_text(copy->json, "outcome", outcome_name(outcome));
        json_add_fault(copy->json, "error", fault);
        printf("%s}\n", copy->json->str);
    }
    if (fault)
        command_fail(STATUS_FAILURE, fault);
    ExistingRows existing = copy->settings.existing;
    if (fault && copy->has_committed && (existing == EXISTING_FAIL || existing == EXISTING_SKIP))
        say_hint("some tables are committed; --existing skip finishes the copy");
    return exit_status_of(outcome);
}

/* Adds the flags for writes to `options`, which the settings borrow. */
static CopySettings read_settings(const Arguments *arguments, OptionValues *options)
{
    WriteOptions write = { 0 };
    CopySettings settings = {
        .tables = (const char *const *)arguments->operands->pdata + 2,
        .write_options = options,
        .observer = &terminal_observer,
    };

    arguments_fill(arguments, copy_flags, &settings);
    arguments_fill(arguments, write_options, &write);
    settings.may_round = write.values.excess_digits == EXCESS_DIGITS_ROUND;
    client_add_options(arguments, options);
    return settings;
}

static ExitStatus run_copy(const Arguments *arguments)
{
    const char *from = arguments_operand(arguments, 0);
    const char *to = arguments_operand(arguments, 1);
    g_autoptr(GString) json =
        arguments_boolean(arguments, "json") ? g_string_new("{\"tables\":[") : NULL;
    g_autoptr(OptionValues) options = option_values_new();
    g_autoptr(GString) omissions = g_string_new("[");
    g_autoptr(GString) statements = g_string_new("[");
    CopyCommand copy = { arguments, read_settings(arguments, options), NULL, json, omissions,
                         statements };
    CopySettings *settings = &copy.settings;

    bool is_url = strchr(from, ':');
    bool is_pattern = strstr(to, NAME_PATTERN);
    g_auto(GStrv) sources = is_url ? g_strdupv((char *[]){ (char *)from, NULL }) : split_list(from);
    if (!sources[0] || g_strv_contains((const char *const *)sources, ""))
        return command_usage_error("FROM has an empty name in it");
    if (settings->query && (!settings->tables[0] || settings->tables[1]))
        return command_usage_error("--query needs one TABLE, to copy into");
    if (settings->ledger_of && (settings->tables[0] || settings->dry_run))
        return command_usage_error("--ledger-of takes no TABLE, and has no dry run");
    if (is_url && is_pattern)
        return command_usage_error("%s stands for a name in FROM, which is a URL", NAME_PATTERN);
    bool adds_rows = settings->existing == EXISTING_UPSERT || settings->existing == EXISTING_APPEND;
    if (sources[1] && !is_pattern && !adds_rows)
        return command_usage_error(
            "several databases need %s in TO, or --existing upsert or append", NAME_PATTERN);
    if (g_str_equal(from, to) && !settings->query &&
        g_strcmp0(settings->from_schema, settings->to_schema) == 0)
        return command_usage_error("FROM and TO are the same database");

    settings->takes_ledger = !settings->tables[0] && (is_pattern || !sources[1]);
    settings->on_table = json ? add_table_to_json : print_table;
    settings->on_omission = json ? add_omission_to_json : print_omission;
    settings->on_statement = json ? add_statement_to_json : print_statement;
    settings->context = &copy;

    g_autoptr(Fault) fault = NULL;
    copy_each(&copy, sources, to, &fault);
    if (fault && fault->hint) {
        g_autofree char *hint = fault->hint;
        fault->hint = hint_with_flags(hint);
    }
    return print_outcome(&copy, fault);
}

const Command copy_command = {
    .name = "copy",
    .summary = "copy tables from one database to another",
    .description = "Copies every table, or the named ones, from one snapshot. The two databases "
                   "may have different engines. It creates the missing tables with their "
                   "defaults, indexes and keys, and commits table by table. At the end it "
                   "compares the row counts, and lists what it could not copy.\n"
                   "FROM and TO are names of the daemon's pools, or URLs, which need no daemon. "
                   "FROM may be a comma list of names, with " NAME_PATTERN " in TO.",
    .examples = "penstock copy postgresql:///shop sqlite:shop.db\n"
                "penstock copy acme,beta 'archive_" NAME_PATTERN "' orders --existing upsert\n"
                "penstock copy acme beta big --query 'select * from orders where qty > 99'",
    .usage = { "FROM TO [TABLE]...", FLAG_GROUPS({ "Flags", copy_flags },
                                                 { NULL, write_options,
                                                   ONLY("excess_digits", "epoch_unit",
                                                        "date_format", "decimal", "lock_timeout") },
                                                 { NULL, client_flags }) },
    .run = run_copy,
};
