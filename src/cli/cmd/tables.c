#include "src/cli/cmd/write_command.h"
#include "src/cli/output/grid.h"

static void print_names(yajl_val json)
{
    for (size_t i = 0; i < member_length(json, "tables"); i++)
        puts(member_element(json, "tables", i)->u.string);
}

/* `names` is an array of strings; an empty one prints nothing. */
static void print_list(const char *title, yajl_val names)
{
    size_t count = YAJL_IS_ARRAY(names) ? names->u.array.len : 0;
    for (size_t i = 0; i < count; i++)
        printf("%s%s%s%s", i == 0 ? title : "", i == 0 ? " (" : ", ",
               names->u.array.values[i]->u.string, i + 1 == count ? ")\n" : "");
}

static const char *filled_by(yajl_val column)
{
    if (member_truth(column, "generated"))
        return "generated";
    if (member_truth(column, "identity"))
        return "identity";
    return member_truth(column, "has_default") ? "default" : "";
}

static void print_description(yajl_val table)
{
    Grid *grid = grid_new((const char *[]){ "column", "type", "null", "filled by", NULL });
    for (size_t i = 0; i < member_length(table, "columns"); i++) {
        yajl_val column = member_element(table, "columns", i);
        grid_add_text(grid, member_text(column, "name"));
        grid_add_text(grid, member_text(column, "type"));
        grid_add_text(grid, member_truth(column, "not_null") ? "no" : "yes");
        grid_add_text(grid, filled_by(column));
    }
    grid_finish(grid);

    printf("\n%s %s\n", member_truth(table, "is_view") ? "view" : "table",
           member_text(table, "sql_name"));
    print_list("primary key", member_of(table, "primary_key"));
    for (size_t i = 0; i < member_length(table, "unique_keys"); i++)
        print_list("unique", member_element(table, "unique_keys", i));
    print_list("refers to", member_of(table, "parents"));
}

static ExitStatus tables(const Arguments *arguments)
{
    g_autoptr(Fault) fault = NULL;
    g_autoptr(Client) client =
        client_new_for_reading(arguments, arguments_operand(arguments, 0), &fault);
    if (!client)
        return command_fail(STATUS_FAILURE, fault);

    const char *table = arguments_operand(arguments, 1);
    bool as_json = arguments_boolean(arguments, "json");
    g_autoptr(SessionRequest) request =
        client_request(client, "GET", table ? "/v1/tables/%s" : "/v1/tables", table);
    session_request_set_flags(request, arguments);
    g_autoptr(Reply) reply = client_send(client, request);
    ExitStatus status = summary_print_reply(reply, as_json);
    if (status == STATUS_SUCCESS && !as_json)
        (table ? print_description : print_names)(reply_json(reply));
    return status;
}

const Command tables_command = {
    .name = "tables",
    .summary = "list a database's tables, or describe one",
    .description = "Lists the tables and views, a name a line. With a TABLE, shows its columns and "
                   "keys as Penstock sees them.\n" DB_DESCRIPTION,
    .examples = "penstock tables sqlite:shop.db\n"
                "penstock tables acme orders --schema sales",
    .usage = { "DB [TABLE]", FLAG_GROUPS({ "Flags", write_options, ONLY("schema", "catalog") },
                                         { NULL, connection_flags }, { NULL, client_flags }) },
    .changes_nothing = true,
    .run = tables,
};
