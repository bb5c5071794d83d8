#include "src/pipeline/follow/stream_setup.h"

#include <inttypes.h>
#include <poll.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "src/pipeline/follow/framer.h"

/* How long the last records are tried for, once asked to stop. */
#define GRACE (20 * G_TIME_SPAN_SECOND)

enum {
    MAX_RECORD_SIZE = 64 * 1024 * 1024
};

/* A second signal does not wait for the grace to end. */
bool stop_signals_asked(StopSignals *signals)
{
    struct signalfd_siginfo signal;
    while (read(signals->descriptor, &signal, sizeof signal) > 0)
        signals->give_up_at = g_get_monotonic_time() + (signals->give_up_at ? 0 : GRACE);
    return signals->give_up_at != 0;
}

bool stop_signals_tick(void *context, G_GNUC_UNUSED int64_t sent)
{
    StopSignals *signals = context;
    return !stop_signals_asked(signals) || g_get_monotonic_time() < signals->give_up_at;
}

void stop_signals_wait(const StopSignals *signals, GTimeSpan span)
{
    poll(&(struct pollfd){ signals->descriptor, POLLIN }, 1,
         (int)(span / G_TIME_SPAN_MILLISECOND + 1));
}

/* Each is then spelt out in the requests, so that a reload cannot change it in mid-stream. */
static bool adopt_defaults(StreamSetup *setup, OptionValues *sent, Fault **fault)
{
    static const char *const names[] = {
        "format",      "encoding",      "delimiter",  "header_line", "columns",
        "map",         "add_columns",   "max_errors", "skip",        "quote",
        "rest_column", "record_column", "script",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        const char *value = reply_default(setup->defaults, names[i]);
        if (!value || option_values_get(sent, names[i]))
            continue;
        if (!option_set(option_find(write_options, names[i]), &setup->options, value, fault))
            return false;
        option_values_set(sent, names[i], value);
    }
    if (!setup->options.input.format)
        option_values_set(sent, "format", "json");
    if (setup->options.skip == 0)
        return framer_check(&setup->options.input, fault);
    fault_set(fault, FAULT_BAD_REQUEST,
              "the pool's default skip would apply to each request of --follow");
    return fault_hint(fault, "give --skip 0");
}

Outcome stream_setup_init(StreamSetup *setup, const FollowSettings *settings, StopSignals *signals,
                          Fault **fault)
{
    SessionRequest *write = settings->request;
    write->ticker = (Ticker){ stop_signals_tick, signals };
    option_values_set(write->options, "stream", "true");
    setup->options = settings->options;
    setup->options.input.stream = true;

    g_autoptr(SessionRequest) request =
        session_request_new(write->session, OPERATION_DEFAULTS, NULL);
    option_values_set(request->options, "database_field", settings->options.database_field);
    request->retry_for = write->retry_for;
    request->ticker = write->ticker;
    setup->defaults = session_send(request);
    if (reply_outcome(setup->defaults) == OUTCOME_SUCCESS)
        return adopt_defaults(setup, write->options, fault) ? OUTCOME_SUCCESS : OUTCOME_FAILURE;
    settings->handle_reply(settings->context, request, setup->defaults, &(InputOrigin){ 0 });
    return reply_outcome(setup->defaults);
}

void stream_setup_clear(StreamSetup *setup)
{
    g_clear_pointer(&setup->defaults, reply_free);
}

bool stream_check_start(Span start, Fault **fault)
{
    const char *compression = compression_name(compression_of_bytes(start));
    if (!compression && framer_can_cut(start))
        return true;
    fault_set(fault, FAULT_BAD_INPUT, "--follow cannot find line ends in %s",
              compression ? compression : "UTF-16");
    return fault_hint(fault, "pass the stream through %s",
                      compression ? "a program that unpacks it" : "iconv");
}

bool stream_check_unended(size_t size, const char *name, int64_t line, Fault **fault)
{
    return size <= MAX_RECORD_SIZE + BATCH_BYTES ||
           fault_set(fault, FAULT_BAD_INPUT,
                     "%s:%" PRId64
                     ": no record ends within 64 MiB; is a quote or bracket left open?",
                     name, line);
}
