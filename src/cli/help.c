#include "src/cli/help.h"

#include "src/config/config.h"

enum {
    PAGE_WIDTH = 80,
    HELP_COLUMN = 30
};

/* The cursor is already at column `indent`. */
static void print_wrapped(const char *text, int indent)
{
    int column = indent;
    while (*text) {
        int length = (int)strcspn(text, " \n");
        if (column > indent && column + 1 + length > PAGE_WIDTH)
            column = printf("\n%*s", indent, "") - 1;
        column += printf("%s%.*s", column > indent ? " " : "", length, text);
        text += length;
        if (*text == '\n')
            column = printf("\n\n%*s", indent, "") - 2;
        text += *text != '\0';
    }
    putchar('\n');
}

static char *describe_value(const Option *option)
{
    static const char *const placeholders[] = {
        [OPTION_BOOLEAN] = "",          [OPTION_INTEGER] = "N", [OPTION_SIZE] = "SIZE",
        [OPTION_DURATION] = "DURATION", [OPTION_TEXT] = "TEXT",
    };
    if (option->type == OPTION_CHOICE)
        return g_strjoinv("|", (char **)option->choices);
    return g_strdup(option->placeholder ? option->placeholder : placeholders[option->type]);
}

/* The cursor is at `column`, after the option's name and value. */
static void print_explanation(const Option *option, int column)
{
    if (column + 2 > HELP_COLUMN)
        column = printf("\n") - 1;
    printf("%*s", HELP_COLUMN - column, "");

    g_autoptr(GString) help = g_string_new(option->help);
    if (option->initial && !g_str_equal(option->initial, "false"))
        g_string_append_printf(help, " (default: %s)", option->initial);
    print_wrapped(help->str, HELP_COLUMN);
}

static void print_flag(const Option *option)
{
    g_autofree char *spelling = flag_spelling(option->name);
    g_autofree char *value = describe_value(option);
    int column = option->short_flag ? printf("  -%c, ", option->short_flag) : printf("  ");
    print_explanation(option, column + printf("%s%s%s", spelling, *value ? " " : "", value));
}

void help_print_settings(void)
{
    static const FlagGroup sections[] = {
        { "[server]", server_options },
        { "[client NAME]", client_options },
        { "[script NAME]", script_options },
        { "[pool NAME] and [defaults]", login_options },
        { NULL, pool_options },
        { NULL, tenant_options },
        { NULL, scope_options },
        { NULL, database_options },
        { "[pool NAME] and [defaults], where a request does not say", write_options },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(sections); i++) {
        if (sections[i].title)
            printf("%s%s:\n", i ? "\n" : "", sections[i].title);
        for (const Option *option = sections[i].options; option->name; option++) {
            g_autofree char *value = describe_value(option);
            print_explanation(option,
                              printf("  %s = %s", option->name, *value ? value : "true|false"));
        }
    }
}

void help_print_usage(FILE *stream, const Command *command)
{
    const char *operands = command->usage.operands;
    fprintf(stream, "usage: penstock %s %s%s[FLAG]...\n", command->name, operands,
            *operands ? " " : "");
}

void help_print_command(const Command *command)
{
    help_print_usage(stdout, command);
    putchar('\n');
    print_wrapped(command->description, 0);

    puts("\nExamples:");
    g_auto(GStrv) examples = g_strsplit(command->examples, "\n", -1);
    for (char **example = examples; *example; example++)
        printf("  %s\n", *example);

    for (const FlagGroup *group = command->usage.groups; group->options; group++) {
        if (group->title)
            printf("\n%s:\n", group->title);
        for (const Option *option = group->options; option->name; option++) {
            if (option->heading && !group->only)
                printf("\n%s:\n", option->heading);
            if (flag_group_has(group, option))
                print_flag(option);
        }
    }
}

void help_print_overview(FILE *stream, const Command *const *commands)
{
    fputs("usage: penstock COMMAND [OPERAND]... [FLAG]...\n\n"
          "Penstock pools database connections, and writes batches of records through them.\n\n"
          "Commands:\n",
          stream);
    for (; *commands; commands++)
        fprintf(stream, "  %-9s %s\n", (*commands)->name, (*commands)->summary);
    fputs("\nExamples:\n"
          "  penstock put sqlite:shop.db orders orders.csv --create-table   # no daemon\n"
          "  penstock query sqlite:shop.db 'select * from orders'\n"
          "  penstock serve --socket p.sock --pool acme=postgresql:///acme\n"
          "  penstock put acme orders orders.csv --socket p.sock\n\n"
          "Exit status: 0 success, 1 failure, 2 usage, 3 success with rejects,\n"
          "4 partly written or unknown, 75 try again later.\n\n"
          "See penstock COMMAND --help for a command's flags, penstock help settings for\n"
          "the configuration file's, and penstock --version.\n",
          stream);
}
