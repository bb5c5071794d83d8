#include "src/pipeline/follow/follow.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "src/cli/cmd/write_command.h"
#include "src/cli/input_file.h"
#include "src/pipeline/follow/framer.h"
#include "src/pipeline/follow/preamble.h"

/* How long the last records are tried for, once asked to stop. */
#define GRACE (20 * G_TIME_SPAN_SECOND)

enum {
    READ_SIZE = 64 * 1024,
    BATCH_BYTES = 4 * 1024 * 1024,
    MAX_RECORD_SIZE = 64 * 1024 * 1024,
};

typedef struct {
    bool follow;
    GTimeSpan flush_interval;
} FollowFlags;

const Option follow_flags[] = {
    { "follow", OPTION_BOOLEAN, offsetof(FollowFlags, follow), "false",
      "write an endless stream as it comes, outlasting restarts of the daemon and the database" },
    { "flush_interval", OPTION_DURATION, offsetof(FollowFlags, flush_interval), "1s",
      "with --follow, the longest that a record waits for others" },
    { NULL },
};

typedef struct {
    FollowFlags flags;
    WriteOptions options;
    WriteCommand *command;
    SessionRequest *request;
    Reply *defaults; /* the pool's, from which `options` borrows */
    int input;
    int signals;
    gint64 give_up_at; /* 0 until a signal asks to stop */
    bool is_ending;

    GString *text; /* the header, and then what has not been written */
    size_t header_size;
    bool seeks_header;
    Framer framer; /* over what follows the header */
    gint64 due_at; /* 0 while there is no whole record */

    InputOrigin origin;
    int64_t header_lines;
    Counts total;
} Follower;

/* A second signal does not wait for the grace to end. */
static bool check_signals(void *context, G_GNUC_UNUSED int64_t sent)
{
    Follower *follower = context;
    struct signalfd_siginfo signal;
    while (read(follower->signals, &signal, sizeof signal) > 0)
        follower->give_up_at = g_get_monotonic_time() + (follower->give_up_at ? 0 : GRACE);
    return !follower->give_up_at || g_get_monotonic_time() < follower->give_up_at;
}

static int open_signal_fd(void)
{
    sigset_t stops;
    sigemptyset(&stops);
    sigaddset(&stops, SIGINT);
    sigaddset(&stops, SIGTERM);
    pthread_sigmask(SIG_BLOCK, &stops, NULL);
    return signalfd(-1, &stops, SFD_NONBLOCK | SFD_CLOEXEC);
}

static Span unwritten(const Follower *follower)
{
    const GString *text = follower->text;
    return (Span){ text->str + follower->header_size, text->len - follower->header_size };
}

/* Whatever comes before the first record stays, to go in front of every request. */
static void seek_header(Follower *follower)
{
    Span text = { follower->text->str, follower->framer.whole };
    g_autoptr(GHashTable) expected =
        preamble_expected_fields(write_command_session(follower->command), follower->request);
    int64_t line =
        preamble_first_record(text, &follower->options.input, expected, follower->is_ending);
    /* What is left at the end is for the server to judge, as it may be no header at all. */
    follower->seeks_header = line == 0 && !follower->is_ending;
    while (follower->header_lines + 1 < line && follower->header_size < text.size)
        follower->header_lines += text.data[follower->header_size++] == '\n';
    follower->framer.whole -= follower->header_size;
    follower->framer.scanned -= follower->header_size;
}

static int64_t first_unwritten_line(const Follower *follower)
{
    return follower->origin.lines_left_out + follower->header_lines + 1;
}

static ExitStatus give_up(const Follower *follower)
{
    say("%s: records from line %" PRId64 " on may not have been written", follower->origin.name,
        first_unwritten_line(follower));
    return STATUS_PARTIAL;
}

static ExitStatus send_batch(Follower *follower, size_t size)
{
    SessionRequest *request = follower->request;
    Span body = { follower->text->str, follower->header_size + size };
    g_autofree char *key = g_uuid_string_random();
    request->body = upload_of_span(&body);
    request->idempotency_key = key;
    if (follower->options.max_errors > 0)
        option_values_set_integer(request->options, "max_errors",
                                  follower->options.max_errors - follower->total.rejected);

    g_autoptr(Reply) reply = session_send(write_command_session(follower->command), request);
    ExitStatus status =
        write_command_handle_reply(follower->command, request, reply, &follower->origin);
    Counts counts = reply_counts(reply);
    follower->total.written += counts.written;
    follower->total.skipped += counts.skipped;
    follower->total.rejected += counts.rejected;
    follower->origin.records_left_out += reply_records(reply);

    /* The key dies with this process, so nobody can send the batch again safely. */
    if (status == STATUS_RETRY)
        return give_up(follower);
    return status == STATUS_REJECTS ? STATUS_SUCCESS : status;
}

static ExitStatus flush(Follower *follower)
{
    follower->due_at = 0;
    if (!framer_can_cut((Span){ follower->text->str, follower->text->len })) {
        say("--follow cannot find line ends in gzip or UTF-16");
        say_hint("pass the stream through zcat or iconv");
        return STATUS_FAILURE;
    }
    if (follower->seeks_header)
        seek_header(follower);
    size_t size = follower->framer.whole;
    if (follower->seeks_header || size == 0)
        return STATUS_SUCCESS;

    ExitStatus status = send_batch(follower, size);
    follower->origin.lines_left_out += count_lines((Span){ unwritten(follower).data, size });
    g_string_erase(follower->text, (gssize)follower->header_size, (gssize)size);
    framer_drop_whole(&follower->framer);
    return status;
}

/* Returns the count, 0 at the end of the input, or -1. */
static ssize_t read_more(Follower *follower, size_t most)
{
    size_t size = follower->text->len;
    g_string_set_size(follower->text, size + most);
    ssize_t count = TEMP_FAILURE_RETRY(read(follower->input, follower->text->str + size, most));
    if (count < 0)
        say("cannot read %s: %s", follower->origin.name, g_strerror(errno));
    g_string_truncate(follower->text, size + (size_t)MAX(count, 0));

    framer_scan(&follower->framer, unwritten(follower));
    if (follower->framer.whole > 0 && !follower->due_at)
        follower->due_at = g_get_monotonic_time() + follower->flags.flush_interval;
    return count;
}

/* False if a flush fell due, or a signal came, first. */
static bool await_input(const Follower *follower)
{
    struct pollfd watched[] = { { follower->input, POLLIN }, { follower->signals, POLLIN } };
    GTimeSpan left = MAX(follower->due_at - g_get_monotonic_time(), 0);
    int timeout = follower->due_at ? (int)MIN(left / G_TIME_SPAN_MILLISECOND + 1, INT_MAX) : -1;
    return poll(watched, G_N_ELEMENTS(watched), timeout) > 0 && !watched[1].revents;
}

static bool is_blank(Span text)
{
    return strspn(text.data, " \t\r\n") >= text.size;
}

/* What is already in the pipe is written too. A record that lacks its end may be cut short. */
static ExitStatus stop(Follower *follower)
{
    int waiting = 0;
    if (ioctl(follower->input, FIONREAD, &waiting) == 0 && waiting > 0)
        read_more(follower, MIN((size_t)waiting, BATCH_BYTES));
    follower->is_ending = true;
    ExitStatus status = flush(follower);
    Span rest = unwritten(follower);
    if (status != STATUS_SUCCESS || is_blank(rest))
        return status;
    int64_t lines = count_lines(rest) + (rest.data[rest.size - 1] != '\n');
    say("%s:%" PRId64 ": stopped in mid-record, and left out %" PRId64 " line%s: %s",
        follower->origin.name, first_unwritten_line(follower), lines, plural(lines),
        excerpt(rest).text);
    if (lines > 1)
        say_hint("a quote or bracket may have been left open there");
    return STATUS_PARTIAL;
}

static ExitStatus read_and_flush(Follower *follower)
{
    ExitStatus status = STATUS_SUCCESS;
    while (status == STATUS_SUCCESS) {
        check_signals(follower, 0);
        if (follower->give_up_at)
            return stop(follower);
        ssize_t count = await_input(follower) ? read_more(follower, READ_SIZE) : 1;
        if (count == 0)
            follower->framer.whole = follower->framer.scanned;
        if (count <= 0) {
            follower->is_ending = true;
            status = flush(follower);
            return count < 0 ? STATUS_FAILURE : status;
        }

        bool is_due = follower->due_at && g_get_monotonic_time() >= follower->due_at;
        if (is_due || follower->framer.whole >= BATCH_BYTES)
            status = flush(follower);
        if (unwritten(follower).size > MAX_RECORD_SIZE + BATCH_BYTES) {
            say("%s:%" PRId64 ": no record ends within 64 MiB; is a quote or bracket left open?",
                follower->origin.name, first_unwritten_line(follower));
            return STATUS_FAILURE;
        }
    }
    return status;
}

static bool check_input_options(const Follower *follower, Fault **fault)
{
    const InputOptions *options = &follower->options.input;
    return input_options_check(options, fault) && framer_check(options, fault);
}

static ExitStatus check_flags(const Arguments *arguments, const Follower *follower,
                              const char *const *inputs)
{
    static const char *const clashing[] = { "idempotency_key", "transaction", NULL };
    for (const char *const *name = clashing; *name; name++) {
        g_autofree char *spelling = flag_spelling(*name);
        if (arguments_value(arguments, *name))
            return command_usage_error("--follow makes its own requests, so %s cannot apply",
                                       spelling);
    }
    if (follower->options.skip > 0)
        return command_usage_error("--follow makes its own requests, so --skip cannot apply");
    if (inputs[1])
        return command_usage_error("--follow reads one stream");
    if (follower->flags.flush_interval == NO_LIMIT)
        return command_usage_error("--flush-interval needs a limit");
    g_autoptr(Fault) fault = NULL;
    if (!check_input_options(follower, &fault))
        return command_fail(STATUS_USAGE, fault);
    return STATUS_SUCCESS;
}

/* Each is then spelt out in the requests, so that a reload cannot change it in mid-stream. */
static bool adopt_defaults(Follower *follower, Fault **fault)
{
    static const char *const names[] = {
        "format", "encoding",    "delimiter",  "header_line", "columns",
        "map",    "add_columns", "max_errors", "skip",
    };
    const JsonNode *defaults = json_find(reply_json(follower->defaults), "defaults");
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        const char *value = json_find_text(defaults, names[i]);
        if (!value || option_values_get(follower->request->options, names[i]))
            continue;
        if (!option_set(option_find(write_options, names[i]), &follower->options, value, fault))
            return false;
        option_values_set(follower->request->options, names[i], value);
    }
    if (!follower->options.input.format)
        option_values_set(follower->request->options, "format", "json");
    if (follower->options.skip == 0)
        return check_input_options(follower, fault);
    fault_set(fault, FAULT_BAD_REQUEST,
              "the pool's default skip would apply to each request of --follow");
    return fault_hint(fault, "give --skip 0");
}

/* The stream has to be cut as the server will read it, which the pool's defaults have a say in. */
static ExitStatus prepare_framing(Follower *follower)
{
    const Session *session = write_command_session(follower->command);
    g_autoptr(SessionRequest) question = session_request_new(session, OPERATION_DEFAULTS, NULL);
    question->retry_for = follower->request->retry_for;
    question->ticker = (Ticker){ check_signals, follower };
    follower->defaults = session_send(session, question);
    if (reply_outcome(follower->defaults) != OUTCOME_SUCCESS) {
        ExitStatus status = write_command_handle_reply(follower->command, question,
                                                       follower->defaults, &(InputOrigin){ 0 });
        return status == STATUS_RETRY ? give_up(follower) : status;
    }

    g_autoptr(Fault) fault = NULL;
    if (!adopt_defaults(follower, &fault))
        return command_fail(STATUS_FAILURE, fault);
    const InputOptions *options = &follower->options.input;
    follower->framer = (Framer){ options->format, options->delimiter };
    follower->seeks_header = input_has_header(options);
    return STATUS_SUCCESS;
}

static ExitStatus follow(Follower *follower, const Arguments *arguments,
                         const Destination *destination, const char *path)
{
    g_autoptr(GString) text = g_string_new(NULL);
    follower->text = text;
    g_autoptr(SessionRequest) request =
        write_command_request(follower->command, destination->operation, path);
    follower->request = request;
    option_values_set(request->options, destination->option, destination->value);
    request->ticker = (Ticker){ check_signals, follower };
    if (!arguments_value(arguments, "retry_for"))
        request->retry_for = NO_LIMIT;
    /* Then a bad record stops the stream at itself, wherever the batches happened to be cut. */
    if (!arguments_value(arguments, "on_error"))
        option_values_set(request->options, "on_error", "commit");

    ExitStatus status = prepare_framing(follower);
    if (status == STATUS_SUCCESS)
        status = read_and_flush(follower);
    g_clear_pointer(&follower->defaults, reply_free);
    g_autofree char *counts = summary_format_counts(follower->total);
    write_command_print(follower->command, "%s: %s%s", follower->origin.name, counts,
                        status == STATUS_SUCCESS ? "" : " before it stopped");
    return status == STATUS_SUCCESS && follower->total.rejected > 0 ? STATUS_REJECTS : status;
}

ExitStatus follow_stream(const Arguments *arguments, const Destination *destination,
                         const char *const *inputs)
{
    Follower follower = { .origin.name = input_file_name(inputs[0]) };
    InputOptions *options = &follower.options.input;
    arguments_fill(arguments, follow_flags, &follower.flags);
    arguments_fill(arguments, write_options, &follower.options);
    options->format = options->format ? options->format : format_for_file_name(inputs[0]);
    ExitStatus status = check_flags(arguments, &follower, inputs);
    if (status != STATUS_SUCCESS)
        return status;

    g_autoptr(Fault) fault = NULL;
    follower.input = input_file_open(inputs[0], &fault);
    if (follower.input < 0)
        return command_fail(STATUS_FAILURE, fault);
    if (g_file_test(inputs[0], G_FILE_TEST_IS_REGULAR))
        say("%s is read to its end; to go on as it grows, pipe it through tail -F", inputs[0]);

    follower.signals = open_signal_fd();
    follower.command = write_command_new(arguments, inputs, &fault);
    status = follower.command
                 ? write_command_finish(follower.command,
                                        follow(&follower, arguments, destination, inputs[0]))
                 : command_fail(STATUS_FAILURE, fault);
    close(follower.signals);
    close(follower.input);
    return status;
}
