#include "src/write/exec/row_results.h"

#include <inttypes.h>

#include "src/record/json/exports.h"
#include "src/write/exec/siblings.h"
#include "src/write/exec/transaction.h"

/* Bounds a dry run's reply for input in which every record has a different plan. */
enum {
    LONGEST_PLANS = 256 * 1024
};

int64_t row_results_rejects_left(const Job *job)
{
    int64_t most = job->request->body_is_statement ? 0 : job->options->max_errors;
    return most == NO_LIMIT ? INT64_MAX : MAX(most - job->builder.counts.rejected, 0);
}

void fault_locate(Fault *fault, const Record *record)
{
    fault->record = record_number_in_body(record);
    if (fault->line == 0)
        fault->line = record->line;
}

static void show_plan(const Job *job, Plan *plan)
{
    WriteResult *result = &job->request->result;
    if (!result->plans)
        result->plans = g_string_new(NULL);
    if (result->plans->len > LONGEST_PLANS)
        return;
    if (result->plans->len > 0)
        g_string_append_c(result->plans, ',');
    plan_describe(plan, job->connection->dialect, result->plans);
}

static void add_plan_to_result(Job *job, Plan *plan)
{
    if (!plan || plan->is_in_result)
        return;
    plan->is_in_result = true;
    plan_add_remarks(plan, &job->request->result);
    if (job->options->dry_run && !plan->fault)
        show_plan(job, plan);
}

/* A first record that does not fit its table may be a wrapper around those that do. */
static void suggest_data_path(const Job *job, const Record *record, Fault *fault)
{
    bool is_unmatched =
        fault->code == FAULT_UNMATCHED_FIELD || fault->code == FAULT_UNMATCHED_COLUMN;
    if (!is_unmatched || record->number != 1)
        return;
    WrappedRecords wrapped = json_find_wrapped_records(record, &job->options->input);
    g_autofree char *pointer = wrapped.pointer;
    if (pointer)
        fault_hint(&fault, "if the records are those of the array in it, set data_path=%s%s%s",
                   pointer, fault->hint ? "; otherwise, " : "", fault->hint ? fault->hint : "");
}

bool row_results_add_bad(Job *job, Row *row, const Fault *cause, Fault **fault)
{
    g_autoptr(Fault) located = fault_copy(cause);
    fault_locate(located, row->record);
    suggest_data_path(job, row->record, located);
    /* A field that makes its record bad has not been ignored. */
    if (cause->code != FAULT_UNMATCHED_FIELD || !row->plan || row->plan->fault ||
        job->options->dry_run)
        add_plan_to_result(job, row->plan);

    bool keeps_earlier =
        row_results_rejects_left(job) > 0 || job->options->on_error == ON_ERROR_COMMIT;
    if (keeps_earlier && !siblings_undo(job, located, fault))
        return false;
    if (row_results_rejects_left(job) == 0) {
        if (job->builder.counts.rejected > 0)
            write_result_warn(&job->request->result, "more than %" PRId64 " records are bad",
                              job->options->max_errors);
        return transaction_fail_at_record(job, g_steal_pointer(&located), fault);
    }
    if (!transaction_open(job, fault))
        return false;
    RejectTable *table = job->attempt.reject_table;
    if (table && !reject_table_add(table, row, located, fault))
        return false;
    return result_builder_add_reject(&job->builder, row->record, located,
                                     job->options->reject_source ? job->attempt.cursor : NULL,
                                     fault);
}

bool row_results_add(Job *job, Row *rows, size_t count, Fault **fault)
{
    for (Row *row = rows; row < rows + count; row++) {
        if (row->fault) {
            if (!row_results_add_bad(job, row, row->fault, fault))
                return false;
            continue;
        }
        add_plan_to_result(job, row->plan);
        job->builder.counts.written += row->written;
        job->builder.counts.skipped += !row->written;
        job->builder.counts.extra += row->record->has_next_sibling;
        job->builder.rows += row->matched;
    }
    return true;
}
