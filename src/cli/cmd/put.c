/* penstock put: writes files, or an endless stream, to a table. */
#include <signal.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "src/cli/cmd/send_files.h"
#include "src/cli/cmd/write_command.h"
#include "src/cli/input_file.h"
#include "src/cli/output/hint.h"
#include "src/cli/output/progress.h"
#include "src/pipeline/follow/follow.h"
#include "src/pipeline/follow/framer.h"

typedef struct {
    bool follow;
    GTimeSpan flush_interval;
    const char *rotated_dir;
    const char *position_database;
    bool accept_data_loss;
    bool until_end;
} FollowFlags;

static const Option follow_flags[] = {
    { "follow", OPTION_BOOLEAN, offsetof(FollowFlags, follow), "false",
      "write the records of a growing FILE or a pipe as they arrive; the position in a FILE "
      "survives rotations and restarts" },
    { "flush_interval", OPTION_DURATION, offsetof(FollowFlags, flush_interval), "1s",
      "with --follow, how long to collect records before a write" },
    { "rotated_dir", OPTION_TEXT, offsetof(FollowFlags, rotated_dir), NULL,
      "with --follow FILE, the directory of rotated files, if not FILE's own",
      .placeholder = "DIR" },
    { "position_database", OPTION_TEXT, offsetof(FollowFlags, position_database), NULL,
      "with --follow FILE and a pattern for DB, the database that keeps the file's position",
      .placeholder = "NAME" },
    { "accept_data_loss", OPTION_BOOLEAN, offsetof(FollowFlags, accept_data_loss), "false",
      "with --follow FILE, continue even if lines were deleted before they were written" },
    { "until_end", OPTION_BOOLEAN, offsetof(FollowFlags, until_end), "false",
      "with --follow FILE, exit at the end of the file" },
    { NULL },
};

/* One that does not exist yet is taken to become a file. */
static bool is_file_to_follow(const char *path)
{
    bool is_descriptor = g_str_equal(path, "-") || g_str_equal(path, "/dev/stdin");
    return !is_descriptor &&
           (!g_file_test(path, G_FILE_TEST_EXISTS) || g_file_test(path, G_FILE_TEST_IS_REGULAR));
}

static const char *flag_for_file_alone(const Arguments *arguments)
{
    return arguments_value(arguments, "rotated_dir")         ? "--rotated-dir"
           : arguments_value(arguments, "accept_data_loss")  ? "--accept-data-loss"
           : arguments_value(arguments, "position_database") ? "--position-database"
           : arguments_value(arguments, "until_end")         ? "--until-end"
                                                             : NULL;
}

static ExitStatus check_follow_flags(const Arguments *arguments, const FollowSettings *settings,
                                     const char *const *inputs)
{
    const char *clash = arguments_value(arguments, "idempotency_key") ? "--idempotency-key"
                        : arguments_value(arguments, "transaction")   ? "--transaction"
                        : settings->options.once                      ? "--once"
                        : settings->options.skip > 0                  ? "--skip"
                                                                      : NULL;
    if (clash)
        return command_usage_error("--follow makes its own requests, so %s cannot apply", clash);
    if (inputs[1])
        return command_usage_error("--follow reads one stream");
    bool is_fleet = settings->options.database_field &&
                    database_name_is_pattern(arguments_operand(arguments, 0));
    if (is_fleet && is_file_to_follow(inputs[0]) && !settings->position_database)
        return command_usage_error("DB is a pattern, so --position-database must name a database "
                                   "to keep the file's position");
    if (!is_fleet && settings->position_database)
        return command_usage_error("--position-database goes with --database-field and a pattern");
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

static void say_fault_with_flags(const Fault *fault)
{
    g_autofree char *hint = fault->hint ? hint_with_flags(fault->hint) : NULL;
    say("%s", fault->message);
    if (hint)
        say_hint("%s", hint);
}

static ExitStatus write_stream(const Arguments *arguments, FollowSettings settings,
                               const char *table, const char *const *inputs)
{
    g_autoptr(Fault) fault = NULL;
    static const char *const no_inputs[] = { NULL };
    bool is_file = settings.input < 0;
    bool is_missing = is_file && !g_file_test(inputs[0], G_FILE_TEST_EXISTS);
    WriteCommand *command = write_command_new(arguments, is_missing ? no_inputs : inputs, &fault);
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
    ExitStatus status =
        exit_status_of((is_file ? follow_file : follow_stream)(&settings, &total, &fault));
    if (fault)
        say_fault_with_flags(fault);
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
                                .input = -1,
                                .position_database = flags.position_database,
                                .rotated_directory = flags.rotated_dir,
                                .accepts_data_loss = flags.accept_data_loss,
                                .stops_at_end = flags.until_end,
                                .handle_reply = handle_reply };
    arguments_fill(arguments, write_options, &settings.options);
    if (!settings.options.input.format)
        settings.options.input.format = format_for_file_name(inputs[0]);
    ExitStatus status = check_follow_flags(arguments, &settings, inputs);
    if (status != STATUS_SUCCESS)
        return status;

    g_autoptr(Fault) fault = NULL;
    if (!is_file_to_follow(inputs[0]) && (settings.input = input_file_open(inputs[0], &fault)) < 0)
        return command_fail(STATUS_FAILURE, fault);
    settings.signals = open_signal_fd();
    status = write_stream(arguments, settings, table, inputs);
    close(settings.signals);
    if (settings.input >= 0)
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
    if (flag_for_file_alone(arguments) && !(follows && *files && is_file_to_follow(*files)))
        return command_usage_error("%s goes with --follow FILE", flag_for_file_alone(arguments));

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
        "Writes each FILE as one request, which by default is one transaction. Without a FILE, or "
        "with -, it reads standard input. A directory stands for the files under it. The file's "
        "name gives the format, and the default is JSON. Files may be compressed with gzip, zstd, "
        "xz, bzip2 or zip.\n" DB_DESCRIPTION " TABLE may be - when --table-field names the tables.",
    .examples = "penstock put sqlite:shop.db orders orders.csv --create-table\n"
                "penstock put acme orders -t upsert monday.ndjson tuesday.ndjson.gz\n"
                "penstock put acme orders orders.csv --max-errors 10 --rejects bad.csv\n"
                "penstock put acme orders orders.csv --idempotency-key orders-2026-03-01\n"
                "penstock put acme orders exports/ --once\n"
                "penstock put 't_*' orders orders.csv --database-field tenant\n"
                "penstock put logs events /var/log/app.ndjson --follow",
    .usage = { "DB TABLE [FILE]...", FLAG_GROUPS({ "Flags", follow_flags }, WRITE_FLAG_GROUPS) },
    .run = put,
};
