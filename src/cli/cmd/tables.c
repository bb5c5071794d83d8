/* penstock tables: lists a database's tables, or describes one. */
#include "src/cli/cmd/write_command.h"
#include "src/cli/fan_out/fan_out.h"
#include "src/cli/output/grid.h"

/* `database` is NULL unless there are several. */
static void print_names(const char *database, const JsonNode *json)
{
    for (size_t i = 0; i < json_find_length(json, "tables"); i++)
        printf("%s%s%s\n", database ? database : "", database ? "\t" : "",
               json_find_item(json, "tables", i)->text);
}

/* `names` is an array of strings; an empty one prints nothing. */
static void print_list(const char *title, const JsonNode *names)
{
    size_t count = names ? names->count : 0;
    for (size_t i = 0; i < count; i++)
        printf("%s%s%s%s", i == 0 ? title : "", i == 0 ? " (" : ", ", names->items[i].text,
               i + 1 == count ? ")\n" : "");
}

static const char *filled_by(const JsonNode *column)
{
    if (json_find_boolean(column, "generated"))
        return "generated";
    if (json_find_boolean(column, "identity"))
        return "identity";
    return json_find_boolean(column, "has_default") ? "default" : "";
}

static void print_description(const JsonNode *table)
{
    Grid *grid = grid_new((const char *[]){ "column", "type", "null", "filled by", NULL });
    for (size_t i = 0; i < json_find_length(table, "columns"); i++) {
        const JsonNode *column = json_find_item(table, "columns", i);
        grid_add_text(grid, json_find_text(column, "name"));
        grid_add_text(grid, json_find_text(column, "type"));
        grid_add_text(grid, json_find_boolean(column, "not_null") ? "no" : "yes");
        grid_add_text(grid, filled_by(column));
    }
    grid_finish(grid);

    printf("\n%s %s\n", json_find_boolean(table, "is_view") ? "view" : "table",
           json_find_text(table, "sql_name"));
    print_list("primary key", json_find(table, "primary_key"));
    for (size_t i = 0; i < json_find_length(table, "unique_keys"); i++)
        print_list("unique", json_find_item(table, "unique_keys", i));
    print_list("refers to", json_find(table, "parents"));
}

static bool print_result(void *context, const FanOutResult *result, G_GNUC_UNUSED Fault **fault)
{
    const FanOutTask *task = context;

    if (task->prints_replies)
        return true;
    if (task->request->operation == OPERATION_TABLES) {
        print_names(result->database, reply_json(result->reply));
        return true;
    }
    printf("%s:\n", result->database);
    print_description(reply_json(result->reply));
    putchar('\n');
    return true;
}

static ExitStatus tables(const Arguments *arguments)
{
    g_autoptr(Fault) fault = NULL;
    g_autoptr(Session) session =
        client_open_for_reading(arguments, arguments_operand(arguments, 0), &fault);
    if (!session)
        return command_fail(STATUS_FAILURE, fault);

    const char *table = arguments_operand(arguments, 1);
    bool as_json = arguments_boolean(arguments, "json");
    g_autoptr(SessionRequest) request =
        session_request_new(session, table ? OPERATION_TABLE : OPERATION_TABLES, table);
    client_add_options(arguments, request->options);
    FanOutTask task = { request, as_json, print_result, &task };
    if (fan_out_applies(arguments_operand(arguments, 0)))
        return fan_out_run(arguments, &task);

    g_autoptr(Reply) reply = session_send(request);
    ExitStatus status = summary_print_reply(reply, as_json);
    if (status != STATUS_SUCCESS || as_json)
        return status;
    if (table)
        print_description(reply_json(reply));
    else
        print_names(NULL, reply_json(reply));
    return status;
}

const Command tables_command = {
    .name = "tables",
    .summary = "list a database's tables, or describe one",
    .description = "Lists the tables and views, one on each line. With a TABLE, shows its columns "
                   "and keys as Penstock sees them.\n" DB_DESCRIPTION FAN_OUT_DESCRIPTION,
    .examples = "penstock tables sqlite:shop.db\n"
                "penstock tables acme orders --schema sales",
    .usage = { "DB [TABLE]", FLAG_GROUPS({ "Flags", write_options, ONLY("schema", "catalog") },
                                         { NULL, fan_out_flags }, { NULL, connection_flags },
                                         { NULL, client_flags }) },
    .changes_nothing = true,
    .run = tables,
};
