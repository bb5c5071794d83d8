#include "src/pipeline/follow/follow.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>
#include <unistd.h>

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
    const FollowSettings *settings;
    WriteOptions options; /* with the pool's defaults */
    Reply *defaults;      /* from which `options` borrows */
    gint64 give_up_at;    /* 0 until a signal asks to stop */
    bool is_ending;

    GString *text; /* the header, and then what has not been written */
    size_t header_size;
    bool seeks_header;
    Framer framer; /* over what follows the header */
    gint64 due_at; /* 0 while there is no whole record */

    InputOrigin origin;
    int64_t header_lines;
    Counts *total;
    Fault **fault;
} Follower;

/* A second signal does not wait for the grace to end. */
static bool check_signals(void *context, G_GNUC_UNUSED int64_t sent)
{
    Follower *follower = context;
    struct signalfd_siginfo signal;
    while (read(follower->settings->signals, &signal, sizeof signal) > 0)
        follower->give_up_at = g_get_monotonic_time() + (follower->give_up_at ? 0 : GRACE);
    return !follower->give_up_at || g_get_monotonic_time() < follower->give_up_at;
}

static Span unwritten(const Follower *follower)
{
    const GString *text = follower->text;
    return (Span){ text->str + follower->header_size, text->len - follower->header_size };
}

/* The text before the first record is the header, which is sent in front of every batch. */
static bool seek_header(Follower *follower)
{
    Span text = { follower->text->str, follower->framer.whole };
    g_autoptr(GHashTable) expected = preamble_expected_fields(follower->settings->request);
    int64_t line = preamble_first_record(text, &follower->options.input, expected,
                                         follower->is_ending, follower->fault);
    if (line < 0)
        return fault_prefix(follower->fault, "%s: ", follower->origin.name);
    /* At the end of the input, text that may not be a header is sent for the server to judge. */
    follower->seeks_header = line == 0 && !follower->is_ending;
    while (follower->header_lines + 1 < line && follower->header_size < text.size)
        follower->header_lines += text.data[follower->header_size++] == '\n';
    follower->framer.whole -= follower->header_size;
    follower->framer.scanned -= follower->header_size;
    return true;
}

static int64_t first_unwritten_line(const Follower *follower)
{
    return follower->origin.lines_left_out + follower->header_lines + 1;
}

static Outcome handle_reply(Follower *follower, const SessionRequest *request, const Reply *reply,
                            const InputOrigin *origin)
{
    const FollowSettings *settings = follower->settings;
    if (!settings->handle_reply(settings->context, request, reply, origin))
        return OUTCOME_PARTIAL;
    if (reply_outcome(reply) != OUTCOME_RETRY)
        return reply_outcome(reply);
    /* The key dies with this process, so nobody can send the batch again safely. */
    fault_set(follower->fault, FAULT_COMMIT_UNKNOWN,
              "%s: records from line %" PRId64 " on may not have been written",
              follower->origin.name, first_unwritten_line(follower));
    return OUTCOME_PARTIAL;
}

static Outcome send_batch(Follower *follower, size_t size)
{
    SessionRequest *request = follower->settings->request;
    SpanSource body = span_source_of((Span){ follower->text->str, follower->header_size + size });
    g_autofree char *key = g_uuid_string_random();
    request->body = &body.source;
    request->idempotency_key = key;
    if (follower->options.max_errors > 0)
        option_values_set_integer(request->options, "max_errors",
                                  follower->options.max_errors - follower->total->rejected);

    g_autoptr(Reply) reply = session_send(request);
    Outcome outcome = handle_reply(follower, request, reply, &follower->origin);
    reply_add_counts(reply, follower->total);
    follower->origin.records_left_out += reply_records(reply);
    return outcome;
}

static Outcome flush(Follower *follower)
{
    follower->due_at = 0;
    if (!framer_can_cut((Span){ follower->text->str, follower->text->len })) {
        fault_set(follower->fault, FAULT_BAD_INPUT,
                  "--follow cannot find line ends in gzip or UTF-16");
        fault_hint(follower->fault, "pass the stream through zcat or iconv");
        return OUTCOME_FAILURE;
    }
    if (follower->seeks_header && !seek_header(follower))
        return OUTCOME_FAILURE;
    size_t size = follower->framer.whole;
    if (follower->seeks_header || size == 0)
        return OUTCOME_SUCCESS;

    Outcome outcome = send_batch(follower, size);
    follower->origin.lines_left_out += count_lines((Span){ unwritten(follower).data, size });
    g_string_erase(follower->text, (gssize)follower->header_size, (gssize)size);
    framer_drop_whole(&follower->framer);
    return outcome;
}

/* Returns the count, 0 at the end of the input, or -1. */
static ssize_t read_more(Follower *follower, size_t most)
{
    size_t size = follower->text->len;
    g_string_set_size(follower->text, size + most);
    ssize_t count =
        TEMP_FAILURE_RETRY(read(follower->settings->input, follower->text->str + size, most));
    if (count < 0)
        follower->settings->observer->notice("cannot read %s: %s", follower->origin.name,
                                             g_strerror(errno));
    g_string_truncate(follower->text, size + (size_t)MAX(count, 0));

    framer_scan(&follower->framer, unwritten(follower));
    if (follower->framer.whole > 0 && !follower->due_at)
        follower->due_at = g_get_monotonic_time() + follower->settings->flush_interval;
    return count;
}

/* False if a flush fell due, or a signal came, first. */
static bool await_input(const Follower *follower)
{
    struct pollfd watched[] = { { follower->settings->input, POLLIN },
                                { follower->settings->signals, POLLIN } };
    GTimeSpan left = MAX(follower->due_at - g_get_monotonic_time(), 0);
    int timeout = follower->due_at ? (int)MIN(left / G_TIME_SPAN_MILLISECOND + 1, INT_MAX) : -1;
    return poll(watched, G_N_ELEMENTS(watched), timeout) > 0 && !watched[1].revents;
}

static bool is_blank(Span text)
{
    return strspn(text.data, " \t\r\n") >= text.size;
}

/* Writes what is already in the pipe, except a last record that may be incomplete. */
static Outcome stop(Follower *follower)
{
    int waiting = 0;
    if (ioctl(follower->settings->input, FIONREAD, &waiting) == 0 && waiting > 0)
        read_more(follower, MIN((size_t)waiting, BATCH_BYTES));
    follower->is_ending = true;
    Outcome outcome = flush(follower);
    Span rest = unwritten(follower);
    if (outcome != OUTCOME_SUCCESS || is_blank(rest))
        return outcome;
    int64_t lines = count_lines(rest) + (rest.data[rest.size - 1] != '\n');
    fault_set(follower->fault, FAULT_BAD_INPUT,
              "%s:%" PRId64 ": stopped in mid-record, and left out %" PRId64 " line%s: %s",
              follower->origin.name, first_unwritten_line(follower), lines, plural(lines),
              excerpt(rest).text);
    if (lines > 1)
        fault_hint(follower->fault, "a quote or bracket may have been left open there");
    return OUTCOME_PARTIAL;
}

static Outcome read_and_flush(Follower *follower)
{
    Outcome outcome = OUTCOME_SUCCESS;
    while (outcome == OUTCOME_SUCCESS) {
        check_signals(follower, 0);
        if (follower->give_up_at)
            return stop(follower);
        ssize_t count = await_input(follower) ? read_more(follower, READ_SIZE) : 1;
        if (count == 0)
            follower->framer.whole = follower->framer.scanned;
        if (count <= 0) {
            follower->is_ending = true;
            outcome = flush(follower);
            return count < 0 ? OUTCOME_FAILURE : outcome;
        }

        bool is_due = follower->due_at && g_get_monotonic_time() >= follower->due_at;
        if (is_due || follower->framer.whole >= BATCH_BYTES)
            outcome = flush(follower);
        if (unwritten(follower).size > MAX_RECORD_SIZE + BATCH_BYTES) {
            fault_set(follower->fault, FAULT_BAD_INPUT,
                      "%s:%" PRId64
                      ": no record ends within 64 MiB; is a quote or bracket left open?",
                      follower->origin.name, first_unwritten_line(follower));
            return OUTCOME_FAILURE;
        }
    }
    return outcome;
}

/* Each is then spelt out in the requests, so that a reload cannot change it in mid-stream. */
static bool adopt_defaults(Follower *follower, Fault **fault)
{
    static const char *const names[] = {
        "format",      "encoding",      "delimiter",  "header_line", "columns",
        "map",         "add_columns",   "max_errors", "skip",        "quote",
        "rest_column", "record_column", "script",
    };
    OptionValues *sent = follower->settings->request->options;
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        const char *value = reply_default(follower->defaults, names[i]);
        if (!value || option_values_get(sent, names[i]))
            continue;
        if (!option_set(option_find(write_options, names[i]), &follower->options, value, fault))
            return false;
        option_values_set(sent, names[i], value);
    }
    if (!follower->options.input.format)
        option_values_set(sent, "format", "json");
    if (follower->options.skip == 0)
        return framer_check(&follower->options.input, fault);
    fault_set(fault, FAULT_BAD_REQUEST,
              "the pool's default skip would apply to each request of --follow");
    return fault_hint(fault, "give --skip 0");
}

/* The stream must be cut as the server will read it, and that depends on the pool's defaults. */
static Outcome prepare_framing(Follower *follower)
{
    const FollowSettings *settings = follower->settings;
    g_autoptr(SessionRequest) request =
        session_request_new(settings->request->session, OPERATION_DEFAULTS, NULL);
    request->retry_for = settings->request->retry_for;
    request->ticker = settings->request->ticker;
    follower->defaults = session_send(request);
    if (reply_outcome(follower->defaults) != OUTCOME_SUCCESS)
        return handle_reply(follower, request, follower->defaults, &(InputOrigin){ 0 });

    if (!adopt_defaults(follower, follower->fault))
        return OUTCOME_FAILURE;
    const InputOptions *options = &follower->options.input;
    follower->framer = framer_of(options);
    follower->seeks_header = input_has_header(options);
    return OUTCOME_SUCCESS;
}

Outcome follow_stream(const FollowSettings *settings, Counts *total, Fault **fault)
{
    g_autoptr(GString) text = g_string_new(NULL);
    Follower follower = { settings,       settings->options,
                          .text = text,   .origin.name = settings->input_name,
                          .total = total, .fault = fault };
    settings->request->ticker = (Ticker){ check_signals, &follower };
    option_values_set(settings->request->options, "stream", "true");
    follower.options.input.stream = true;

    Outcome outcome = prepare_framing(&follower);
    if (outcome == OUTCOME_SUCCESS)
        outcome = read_and_flush(&follower);
    reply_free(follower.defaults);
    return outcome;
}
