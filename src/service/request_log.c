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

void request_log(const Admission *admission, const WriteRequest *write, GTimeSpan duration)
{
    const Operation *operation = admission->spec.operation;
    const WriteResult *result = &write->result;
    LogLevel level = level_of(operation, result);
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
    log_add_integer(&entry, "ms", duration / G_TIME_SPAN_MILLISECOND);
    if (result->fault)
        log_add_fault(&entry, result->fault);
    log_write(&entry);
}
