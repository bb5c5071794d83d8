#include "src/write/result.h"

#include "src/core/json.h"

/* Input in which every record has fields of its own must not make the reply grow with it. */
enum {
    MOST_NOTES = 100
};

void report_clear(Report *report)
{
    fault_free(report->fault);
    g_clear_pointer(&report->ignored_fields, g_ptr_array_unref);
    g_clear_pointer(&report->warnings, g_ptr_array_unref);
    g_clear_pointer(&report->ddl, g_ptr_array_unref);
    if (report->plans)
        g_string_free(report->plans, true);
    spool_free(report->rejects);
    spool_free(report->returned);
    g_free(report->watermark_note);
    g_free(report->source_prologue);
    g_free(report->source_epilogue);
    *report = (Report){ 0 };
}

void report_fail(Report *report, Fault *fault)
{
    fault_free(report->fault);
    report->fault = fault;
    if (fault->code == FAULT_COMMIT_UNKNOWN)
        report->outcome = OUTCOME_UNKNOWN;
    else if (fault_blame(fault) != BLAME_CIRCUMSTANCE)
        report->outcome = OUTCOME_FAILURE;
    else
        report->outcome = report_has_kept_any(report) ? OUTCOME_PARTIAL : OUTCOME_RETRY;
}

static void note_once(GPtrArray **notes, const char *note)
{
    if (!*notes)
        *notes = g_ptr_array_new_with_free_func(g_free);
    if ((*notes)->len < MOST_NOTES &&
        !g_ptr_array_find_with_equal_func(*notes, note, g_str_equal, NULL))
        g_ptr_array_add(*notes, g_strdup(note));
}

void report_warn(Report *report, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *warning = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    note_once(&report->warnings, warning);
}

void report_ignore_field(Report *report, const char *name)
{
    note_once(&report->ignored_fields, name);
}

void report_add_ddl(Report *report, const char *sql)
{
    note_once(&report->ddl, sql);
}

const char *outcome_name(Outcome outcome)
{
    static const char *const names[] = { "success", "failure", "retry", "partial", "unknown" };
    return names[outcome];
}

static void add_notes(GString *json, const char *key, const GPtrArray *notes)
{
    if (!notes)
        return;
    json_add_key(json, key);
    g_string_append_c(json, '[');
    for (guint i = 0; i < notes->len; i++) {
        json_append_separator(json);
        json_append_string(json, span_of(notes->pdata[i]));
    }
    g_string_append_c(json, ']');
}

void report_add_members(GString *json, const Report *report)
{
    json_add_integer(json, "records", counts_total(report->counts));
    json_add_integer(json, "written", report->counts.written);
    json_add_integer(json, "skipped", report->counts.skipped);
    json_add_integer(json, "rejected", report->counts.rejected);
    json_add_integer(json, "committed", report->committed);
    if (report->rows > 0)
        json_add_integer(json, "rows", report->rows);
    if (report->has_watermark)
        json_add_integer(json, "watermark", report->watermark);
    json_add_text(json, "watermark_note", report->watermark_note);
    if (report->replayed)
        json_add_boolean(json, "replayed", true);
    if (report->dry_run)
        json_add_boolean(json, "dry_run", true);
    report_add_remarks(json, report);
}

void report_add_remarks(GString *json, const Report *report)
{
    if (report->transaction_ended)
        json_add_boolean(json, "transaction_ended", true);
    add_notes(json, "ignored_fields", report->ignored_fields);
    add_notes(json, "warnings", report->warnings);
    add_notes(json, "ddl", report->ddl);
    if (report->plans) {
        json_add_key(json, "plans");
        g_string_append_printf(json, "[%s]", report->plans->str);
    }
    json_add_fault(json, "error", report->fault);
    json_add_text(json, "source_prologue", report->source_prologue);
    json_add_text(json, "source_epilogue", report->source_epilogue);
}

void fault_add_members(GString *json, const Fault *fault)
{
    if (fault->record > 0)
        json_add_integer(json, "record", fault->record);
    if (fault->line > 0)
        json_add_integer(json, "line", fault->line);
    json_add_text(json, "column", fault->column);
    json_add_text(json, "code", fault_code_name(fault->code));
    json_add_text(json, "message", fault->message);
    json_add_text(json, "hint", fault->hint);
    json_add_text(json, "sqlstate", *fault->sqlstate ? fault->sqlstate : NULL);
}

void json_add_fault(GString *json, const char *key, const Fault *fault)
{
    if (!fault)
        return;
    json_add_key(json, key);
    g_string_append_c(json, '{');
    fault_add_members(json, fault);
    g_string_append_c(json, '}');
}
