#include "src/cli/command.h"

#include <stdio.h>

#define ERASE_LINE "\r\033[K"
#define WITHOUT_WRAPPING(text) "\033[?7l" text "\033[?7h"

static atomic_bool status_line_is_shown;

void show_status_line(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    fprintf(stderr, ERASE_LINE WITHOUT_WRAPPING("%s"), text);
    status_line_is_shown = true;
}

void clear_status_line(void)
{
    if (atomic_exchange(&status_line_is_shown, false))
        fputs(ERASE_LINE, stderr);
}

G_GNUC_PRINTF(2, 0)
static void print_line(const char *prefix, const char *format, va_list arguments)
{
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    clear_status_line();
    fflush(stdout); /* keeps the order where both streams go to one place */
    fprintf(stderr, "%s%s\n", prefix, text);
}

void say(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    print_line("penstock: ", format, arguments);
    va_end(arguments);
}

void say_hint(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    print_line("  hint: ", format, arguments);
    va_end(arguments);
}

ExitStatus command_usage_error(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    print_line("penstock: ", format, arguments);
    va_end(arguments);
    return STATUS_USAGE;
}

ExitStatus command_fail(ExitStatus status, const Fault *fault)
{
    say("%s", fault->message);
    if (fault->hint)
        say_hint("%s", fault->hint);
    return status;
}

ExitStatus exit_status_of(Outcome outcome)
{
    static const ExitStatus statuses[] = {
        [OUTCOME_SUCCESS] = STATUS_SUCCESS, [OUTCOME_FAILURE] = STATUS_FAILURE,
        [OUTCOME_RETRY] = STATUS_RETRY,     [OUTCOME_PARTIAL] = STATUS_PARTIAL,
        [OUTCOME_UNKNOWN] = STATUS_PARTIAL,
    };
    return statuses[outcome];
}
