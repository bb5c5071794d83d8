#include "src/write/result.h"

#include "src/core/json.h"

/* Bounds the reply for input in which every record has different fields. */
enum {
    MOST_REMARKS = 100
};

void write_result_clear(WriteResult *result)
{
    fault_free(result->fault);
    g_clear_pointer(&result->ignored_fields, g_ptr_array_unref);
    g_clear_pointer(&result->warnings, g_ptr_array_unref);
    g_clear_pointer(&result->ddl, g_ptr_array_unref);
    if (result->plans)
        g_string_free(result->plans, true);
    spool_free(result->rejects);
    spool_free(result->returned);
    g_free(result->watermark_note);
    g_free(result->source_prologue);
    g_free(result->source_epilogue);
    *result = (WriteResult){ 0 };
}

void write_result_fail(WriteResult *result, Fault *fault)
{
    fault_free(result->fault);
    result->fault = fault;
    if (fault->code == FAULT_COMMIT_UNKNOWN)
        result->outcome = OUTCOME_UNKNOWN;
    else if (fault_blame(fault) != BLAME_CIRCUMSTANCE)
        result->outcome = OUTCOME_FAILURE;
    else
        result->outcome = write_result_has_kept_any(result) ? OUTCOME_PARTIAL : OUTCOME_RETRY;
}

static void add_remark_once(GPtrArray **remarks, const char *remark)
{
    if (!*remarks)
        *remarks = g_ptr_array_new_with_free_func(g_free);
    if ((*remarks)->len < MOST_REMARKS &&
        !g_ptr_array_find_with_equal_func(*remarks, remark, g_str_equal, NULL))
        g_ptr_array_add(*remarks, g_strdup(remark));
}

void write_result_warn(WriteResult *result, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *warning = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    add_remark_once(&result->warnings, warning);
}

void write_result_add_ignored_field(WriteResult *result, const char *name)
{
    add_remark_once(&result->ignored_fields, name);
}

void write_result_add_ddl(WriteResult *result, const char *sql)
{
    add_remark_once(&result->ddl, sql);
}

const char *outcome_name(Outcome outcome)
{
    static const char *const names[] = { "success", "failure", "retry",
                                         "partial", "unknown", "queued" };
    return names[outcome];
}

static void add_counts(GString *json, const WriteResult *result)
{
    json_add_integer(json, "records", counts_total(result->counts));
    json_add_integer(json, "written", result->counts.written);
    json_add_integer(json, "skipped", result->counts.skipped);
    json_add_integer(json, "rejected", result->counts.rejected);
    json_add_integer(json, "committed", result->committed);
}

void write_result_add_members(GString *json, const WriteResult *result)
{
    if (result->outcome != OUTCOME_QUEUED || counts_total(result->counts) > 0)
        add_counts(json, result);
    if (result->rows > 0)
        json_add_integer(json, "rows", result->rows);
    if (result->has_watermark)
        json_add_integer(json, "watermark", result->watermark);
    json_add_text(json, "watermark_note", result->watermark_note);
    if (result->replayed)
        json_add_boolean(json, "replayed", true);
    if (result->dry_run)
        json_add_boolean(json, "dry_run", true);
    write_result_add_remarks(json, result);
}

void write_result_add_remarks(GString *json, const WriteResult *result)
{
    if (result->transaction_ended)
        json_add_boolean(json, "transaction_ended", true);
    json_add_texts(json, "ignored_fields", result->ignored_fields);
    json_add_texts(json, "warnings", result->warnings);
    json_add_texts(json, "ddl", result->ddl);
    if (result->plans) {
        json_add_key(json, "plans");
        g_string_append_printf(json, "[%s]", result->plans->str);
    }
    json_add_fault(json, "error", result->fault);
    json_add_text(json, "source_prologue", result->source_prologue);
    json_add_text(json, "source_epilogue", result->source_epilogue);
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
    json_open(json, key, '{');
    fault_add_members(json, fault);
    g_string_append_c(json, '}');
}
