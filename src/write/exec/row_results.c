#include "src/write/exec/row_results.h"

#include <inttypes.h>

#include "src/write/exec/transaction.h"

/* Input in which every record has a plan of its own must not make the reply grow with it. */
enum {
    LONGEST_PLANS = 256 * 1024
};

int64_t settle_rejects_left(const Job *job)
{
    int64_t most = job->request->body_is_statement ? 0 : job->options->max_errors;
    return most == NO_LIMIT ? INT64_MAX : MAX(most - job->tally.counts.rejected, 0);
}

void fault_locate(Fault *fault, const Record *record)
{
    fault->record = record->number;
    if (fault->line == 0)
        fault->line = record->line;
}

static void show_plan(const Job *job, Plan *plan)
{
    Report *report = &job->request->report;
    if (!report->plans)
        report->plans = g_string_new(NULL);
    if (report->plans->len > LONGEST_PLANS)
        return;
    if (report->plans->len > 0)
        g_string_append_c(report->plans, ',');
    plan_describe(plan, job->connection->dialect, report->plans);
}

static void note_plan(Job *job, Plan *plan)
{
    if (!plan || plan->is_noted)
        return;
    plan->is_noted = true;
    plan_add_remarks(plan, &job->request->report);
    if (job->options->dry_run && !plan->fault)
        show_plan(job, plan);
}

bool settle_bad_row(Job *job, Row *row, const Fault *cause, const Reader *reader, Fault **fault)
{
    g_autoptr(Fault) located = fault_copy(cause);
    fault_locate(located, row->record);
    /* A field that makes its record bad has not been ignored. */
    if (cause->code != FAULT_UNMATCHED_FIELD || !row->plan || row->plan->fault ||
        job->options->dry_run)
        note_plan(job, row->plan);

    if (settle_rejects_left(job) == 0) {
        if (job->tally.counts.rejected > 0)
            report_warn(&job->request->report, "more than %" PRId64 " records are bad",
                        job->options->max_errors);
        return transaction_give_up(job, g_steal_pointer(&located), fault);
    }
    return transaction_open(job, fault) &&
           (!job->reject_table || reject_table_add(job->reject_table, row, located, fault)) &&
           tally_reject(&job->tally, row->record, located,
                        job->options->reject_source ? reader : NULL, fault);
}

bool settle_rows(Job *job, Row *rows, size_t count, const Reader *reader, Fault **fault)
{
    for (Row *row = rows; row < rows + count; row++) {
        if (row->fault) {
            if (!settle_bad_row(job, row, row->fault, reader, fault))
                return false;
            continue;
        }
        note_plan(job, row->plan);
        job->tally.counts.written += row->written;
        job->tally.counts.skipped += !row->written;
        job->tally.rows += row->matched;
    }
    return true;
}
