/* Finds the command that the arguments name, and runs it. */
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

#include "src/cli/help.h"

static const Command *const commands[] = {
    &serve_command,     &check_command,   &put_command,
    &sql_command,       &query_command,   &tables_command,
    &copy_command,      &consume_command, &status_command,
    &activity_command,  &cancel_command,  &queue_command,
    &reload_command,    &pause_command,   &resume_command,
    &reconnect_command, &refresh_command, NULL,
};

static const Command *find_command(const char *name)
{
    Suggestion suggestion = { name, spelling_tolerance(name) };
    for (const Command *const *command = commands; *command; command++) {
        if (g_str_equal((*command)->name, name))
            return *command;
        suggestion_consider(&suggestion, (*command)->name);
    }

    if (name[0] == '-')
        say("the command comes first, before any flag");
    else
        say("there is no command %s", QUOTED(name));
    if (suggestion.nearest)
        say_hint("did you mean %s?", suggestion.nearest);
    else
        say_hint("penstock --help lists the commands");
    return NULL;
}

/* A pipe's reader, such as head, may stop early. Only an incomplete file counts as a loss. */
static bool output_was_lost(void)
{
    struct stat output;
    bool failed = fflush(stdout) != 0 || ferror(stdout);
    return failed && fstat(STDOUT_FILENO, &output) == 0 && !S_ISFIFO(output.st_mode);
}

static ExitStatus run_command(const char *name, char *const *words)
{
    const Command *command = find_command(name);
    if (!command)
        return STATUS_USAGE;

    g_autoptr(Fault) fault = NULL;
    g_autoptr(Arguments) arguments = arguments_parse(&command->usage, words, &fault);
    if (arguments && arguments->wants_help) {
        help_print_command(command);
        return STATUS_SUCCESS;
    }
    ExitStatus status = arguments ? command->run(arguments) : command_fail(STATUS_USAGE, fault);
    if (status == STATUS_USAGE) {
        help_print_usage(stderr, command);
        fprintf(stderr, "See penstock %s --help.\n", command->name);
    } else if ((status == STATUS_SUCCESS || status == STATUS_REJECTS) && output_was_lost()) {
        say("the command succeeded, but its output could not be written");
        return command->changes_nothing ? STATUS_FAILURE : STATUS_PARTIAL;
    }
    return status;
}

static ExitStatus run(char *const *words)
{
    if (!words[0]) {
        help_print_overview(stderr, commands);
        return STATUS_USAGE;
    }
    if (g_str_equal(words[0], "--version") || g_str_equal(words[0], "version")) {
        puts(PACKAGE_TARNAME " " PACKAGE_VERSION);
        return STATUS_SUCCESS;
    }
    if (!g_strv_contains((const char *[]){ "--help", "-h", "help", NULL }, words[0]))
        return run_command(words[0], words + 1);
    if (!words[1])
        help_print_overview(stdout, commands);
    else if (g_str_equal(words[1], "settings"))
        help_print_settings();
    else
        return run_command(words[1], (char *[]){ "--help", NULL });
    return STATUS_SUCCESS;
}

/*
 * Some database drivers adopt the environment's locale at each login. That frees memory which
 * other threads are reading, unless the locale is C, and psqlODBC would take its encoding from it.
 */
static void ignore_locale(void)
{
    g_setenv("LC_ALL", "C", true);
    g_setenv("PGCLIENTENCODING", "UTF8", true);
}

int main(int argc, char **argv)
{
    ignore_locale();
    signal(SIGPIPE, SIG_IGN);
    return (int)run(argv + MIN(argc, 1));
}
