/* penstock put: writes files, or an endless stream, to a table. */
#include <signal.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "src/cli/cmd/send_files.h"
#include "src/cli/cmd/write_command.h"
#include "src/cli/input_file.h"
#include "src/cli/output/progress.h"
#include "src/pipeline/follow/follow.h"
#include "src/pipeline/follow/framer.h"

typedef struct {
    bool follow;
    GTimeSpan flush_interval;
} FollowFlags;

static const Option follow_flags[] = {
    { "follow", OPTION_BOOLEAN, offsetof(FollowFlags, follow), "false",
      "write an endless stream as it comes, outlasting restarts of the daemon and the database" },
    { "flush_interval", OPTION_DURATION, offsetof(FollowFlags, flush_interval), "1s",
      "with --follow, the longest that a record waits for others" },
    { NULL },
};

static ExitStatus check_follow_flags(const Arguments *arguments, const FollowSettings *settings,
                                     const char *const *inputs)
{
    const char *clash = arguments_value(arguments, "idempotency_key") ? "--idempotency-key"
                        : arguments_value(arguments, "transaction")   ? "--transaction"
                        : settings->options.skip > 0                  ? "--skip"
                                                                      : NULL;
    if (clash)
        return command_usage_error("--follow makes its own requests, so %s cannot apply", clash);
    if (inputs[1])
        return command_usage_error("--follow reads one stream");
    if (settings->flush_interval == NO_LIMIT)
        return command_usage_error("--flush-interval needs a limit");
    g_autoptr(Fault) fault = NULL;
    return framer_check(&settings->options.input, &fault) ? STATUS_SUCCESS
                                                          : command_fail(STATUS_USAGE, fault);
}

/* No thread may have been started yet, or it would still take these signals. */
static int open_signal_fd(void)
{
    sigset_t stops;
    sigemptyset(&stops);
    sigaddset(&stops, SIGINT);
    sigaddset(&stops, SIGTERM);
    pthread_sigmask(SIG_BLOCK, &stops, NULL);
    return signalfd(-1, &stops, SFD_NONBLOCK | SFD_CLOEXEC);
}

static bool handle_reply(void *command, const SessionRequest *request, const Reply *reply,
                         const InputOrigin *origin)
{
    return write_command_handle_reply(command, request, reply, origin) != STATUS_PARTIAL;
}

static ExitStatus write_stream(const Arguments *arguments, FollowSettings settings,
                               const char *table, const char *const *inputs)
{
    g_autoptr(Fault) fault = NULL;
    WriteCommand *command = write_command_new(arguments, inputs, &fault);
    if (!command)
        return command_fail(STATUS_FAILURE, fault);
    g_autoptr(SessionRequest) request =
        write_command_request(command, OPERATION_RECORDS, inputs[0]);
    option_values_set(request->options, "table", table);
    if (!arguments_value(arguments, "retry_for"))
        request->retry_for = NO_LIMIT;
    /* Then a bad record stops the stream at itself, wherever the batches happened to be cut. */
    if (!arguments_value(arguments, "on_error"))
        option_values_set(request->options, "on_error", "commit");
    settings.request = request;
    settings.context = command;

    Counts total = { 0 };
    ExitStatus status = exit_status_of(follow_stream(&settings, &total, &fault));
    if (fault)
        command_fail(status, fault);
    g_autofree char *counts = counts_format(total);
    write_command_print(command, "%s: %s%s", settings.input_name, counts,
                        status == STATUS_SUCCESS ? "" : " before it stopped");
    return write_command_finish(
        command, status == STATUS_SUCCESS && total.rejected > 0 ? STATUS_REJECTS : status);
}

static ExitStatus follow(const Arguments *arguments, const char *table, const char *const *inputs)
{
    FollowFlags flags;
    arguments_fill(arguments, follow_flags, &flags);
    FollowSettings settings = { .observer = &terminal_observer,
                                .flush_interval = flags.flush_interval,
                                .input_name = input_file_name(inputs[0]),
                                .handle_reply = handle_reply };
    arguments_fill(arguments, write_options, &settings.options);
    if (!settings.options.input.format)
        settings.options.input.format = format_for_file_name(inputs[0]);
    ExitStatus status = check_follow_flags(arguments, &settings, inputs);
    if (status != STATUS_SUCCESS)
        return status;

    g_autoptr(Fault) fault = NULL;
    settings.input = input_file_open(inputs[0], &fault);
    if (settings.input < 0)
        return command_fail(STATUS_FAILURE, fault);
    if (g_file_test(inputs[0], G_FILE_TEST_IS_REGULAR))
        say("%s is read to its end; to go on as it grows, pipe it through tail -F", inputs[0]);
    settings.signals = open_signal_fd();
    status = write_stream(arguments, settings, table, inputs);
    close(settings.signals);
    close(settings.input);
    return status;
}

static ExitStatus put(const Arguments *arguments)
{
    static const char *const standard_input[] = { "-", NULL };
    const char *table = arguments_operand(arguments, 1);
    const char *const *files = (const char *const *)arguments->operands->pdata + 2;
    if (!arguments_value(arguments, "table") && format_for_file_name(table) &&
        g_file_test(table, G_FILE_TEST_IS_REGULAR))
        return command_usage_error("%s is a file; the table's name goes before it", table);

    bool follows = arguments_boolean(arguments, "follow");
    if (!follows && arguments_value(arguments, "flush_interval"))
        return command_usage_error("--flush-interval goes with --follow");

    Destination destination = { OPERATION_RECORDS, "table",
                                g_str_equal(table, "-") ? NULL : table };
    const char *const *inputs = *files ? files : standard_input;
    if (follows)
        return follow(arguments, destination.value, inputs);
    return send_files(arguments, &destination, inputs);
}

const Command put_command = {
    .name = "put",
    .summary = "write records to a table",
    .description =
        "Writes each FILE as one request: all of it or nothing, unless flags say otherwise. No "
        "FILE, or -, is standard input. The format goes by the file's name, and is otherwise JSON; "
        "gzip is recognised.\n" DB_DESCRIPTION
        " TABLE may be - when --table-field names the tables.",
    .examples = "penstock put sqlite:shop.db orders orders.csv --create-table\n"
                "penstock put acme orders -t upsert monday.ndjson tuesday.ndjson.gz\n"
                "penstock put acme orders orders.csv --max-errors 10 --rejects bad.csv\n"
                "penstock put acme orders orders.csv --idempotency-key orders-2026-03-01\n"
                "tail -F app.log | penstock put logs events --follow",
    .usage = { "DB TABLE [FILE]...", FLAG_GROUPS({ "Flags", follow_flags }, WRITE_FLAG_GROUPS) },
    .run = put,
};
