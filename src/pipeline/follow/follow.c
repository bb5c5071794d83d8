#include "src/pipeline/follow/follow.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "src/pipeline/follow/framer.h"
#include "src/pipeline/follow/preamble.h"
#include "src/pipeline/follow/stream_setup.h"

enum {
    READ_SIZE = 64 * 1024
};

typedef struct {
    const FollowSettings *settings;
    const WriteOptions *options; /* with the pool's defaults */
    StopSignals signals;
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
    int64_t line = preamble_first_record(text, &follower->options->input, expected,
                                         follower->is_ending, follower->fault);
    if (line < 0)
        return fault_prefix(follower->fault, "%s: ", follower->origin.name);
    /* At the end of the input, text that may not be a header is sent for the server to judge. */
    follower->seeks_header = line == 0 && !follower->is_ending;
    follower->header_size = size_of_lines(text, line - 1);
    follower->header_lines = count_lines((Span){ text.data, follower->header_size });
    follower->framer.whole -= follower->header_size;
    follower->framer.scanned -= follower->header_size;
    return true;
}

static int64_t first_unwritten_line(const Follower *follower)
{
    return follower->origin.lines_left_out + follower->header_lines + 1;
}

/* The key dies with this process, so nobody can send the batch again safely. */
static Outcome fail_in_doubt(Follower *follower)
{
    fault_set(follower->fault, FAULT_COMMIT_UNKNOWN,
              "%s: records from line %" PRId64 " on may not have been written",
              follower->origin.name, first_unwritten_line(follower));
    return OUTCOME_PARTIAL;
}

static Outcome handle_reply(Follower *follower, const SessionRequest *request, const Reply *reply)
{
    const FollowSettings *settings = follower->settings;
    if (!settings->handle_reply(settings->context, request, reply, &follower->origin))
        return OUTCOME_PARTIAL;
    return reply_outcome(reply) == OUTCOME_RETRY ? fail_in_doubt(follower) : reply_outcome(reply);
}

static Outcome send_batch(Follower *follower, size_t size)
{
    SessionRequest *request = follower->settings->request;
    SpanSource body = span_source_of((Span){ follower->text->str, follower->header_size + size });
    g_autofree char *key = g_uuid_string_random();
    request->body = &body.source;
    request->idempotency_key = key;
    if (follower->options->max_errors > 0)
        option_values_set_integer(
            request->options, "max_errors",
            MAX(follower->options->max_errors - follower->total->rejected, 0));

    g_autoptr(Reply) reply = session_send(request);
    Outcome outcome = handle_reply(follower, request, reply);
    reply_add_counts(reply, follower->total);
    follower->origin.records_left_out += json_find_integer(reply_json(reply), "committed");
    return outcome;
}

static Outcome flush(Follower *follower)
{
    follower->due_at = 0;
    if (!stream_check_start((Span){ follower->text->str, follower->text->len }, follower->fault))
        return OUTCOME_FAILURE;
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
        if (stop_signals_asked(&follower->signals))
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
        if (!stream_check_unended(unwritten(follower).size, follower->origin.name,
                                  first_unwritten_line(follower), follower->fault))
            return OUTCOME_FAILURE;
    }
    return outcome;
}

Outcome follow_stream(const FollowSettings *settings, Counts *total, Fault **fault)
{
    g_autoptr(GString) text = g_string_new(NULL);
    g_auto(StreamSetup) setup = { 0 };
    Follower follower = { settings,
                          &setup.options,
                          { settings->signals },
                          .text = text,
                          .origin.name = settings->input_name,
                          .total = total,
                          .fault = fault };
    Outcome outcome = stream_setup_init(&setup, settings, &follower.signals, fault);
    if (outcome == OUTCOME_RETRY)
        return fail_in_doubt(&follower);
    if (outcome != OUTCOME_SUCCESS)
        return outcome;
    follower.framer = framer_of(&setup.options.input);
    follower.seeks_header = input_has_header(&setup.options.input);
    return read_and_flush(&follower);
}
