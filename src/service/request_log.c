#include "src/service/request_log.h"

static LogLevel level_of(const Operation *operation, const WriteResult *result)
{
    if (operation->traits & OPERATION_IS_INTERNAL)
        return LOG_LEVEL_DEBUG;
    if (result->fault && result->outcome != OUTCOME_FAILURE)
        return LOG_LEVEL_WARNING;
    bool notable =
        result->fault || result->counts.rejected > 0 || operation->permissions == ALLOW_ADMIN;
    return notable ? LOG_LEVEL_INFO : LOG_LEVEL_DEBUG;
}

static bool is_slow(const Admission *admission, const RequestTimes *times)
{
    GTimeSpan limit = config_server(admission->config)->log_slow;

    if (limit == NO_LIMIT || times->finished - times->arrived <= limit)
        return false;
    /* In an outage, each tenant's deliveries wait for a connection again and again. */
    if (admission_has_trait(admission, OPERATION_IS_INTERNAL))
        return times->started != 0;
    return admission_has_trait(admission, OPERATION_USES_DATABASE);
}

static void add_duration(LogEntry *entry, const char *key, gint64 from, gint64 to)
{
    log_add_integer(entry, key, (to - from) / G_TIME_SPAN_MILLISECOND);
}

static void add_stages(LogEntry *entry, const RequestTimes *times)
{
    gint64 started = times->started ? times->started : times->finished;
    gint64 queued = times->queued ? times->queued : started;

    log_add_text(entry, "slow", "true");
    add_duration(entry, "receive_ms", times->arrived, queued);
    add_duration(entry, "wait_ms", queued, started);
    add_duration(entry, "work_ms", started, times->finished);
}

void request_log(const Admission *admission, const WriteRequest *write, const RequestTimes *times)
{
    const Operation *operation = admission->spec.operation;
    const WriteResult *result = &write->result;
    LogLevel level = level_of(operation, result);
    bool was_slow = is_slow(admission, times);
    if (was_slow)
        level = MIN(level, LOG_LEVEL_INFO);
    if (!log_wants(level))
        return;

    LogEntry entry = log_entry(level, "request");
    log_add_text(&entry, "id", admission->spec.id);
    log_add_text(&entry, "route", operation->name);
    log_add_text(&entry, "client", admission->client ? admission->client->name : NULL);
    log_add_text(&entry, "database", admission->tenant ? tenant_name(admission->tenant) : NULL);
    log_add_text(&entry, "table", write->options.table);
    log_add_text(&entry, "outcome", outcome_name(result->outcome));
    if (operation->traits & OPERATION_WRITES) {
        log_add_integer(&entry, "written", result->counts.written);
        log_add_integer(&entry, "skipped", result->counts.skipped);
        log_add_integer(&entry, "rejected", result->counts.rejected);
    }
    add_duration(&entry, "ms", times->arrived, times->finished);
    if (result->fault)
        log_add_fault(&entry, result->fault);
    if (was_slow)
        add_stages(&entry, times);
    log_write(&entry);
}

void request_log_if_slow(const Admission *admission, const WriteResult *result,
                         const RequestTimes *times)
{
    if (is_slow(admission, times))
        request_log(admission, &(WriteRequest){ .result = *result }, times);
}
