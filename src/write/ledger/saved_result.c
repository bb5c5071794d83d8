#include "src/write/ledger/saved_result.h"

#include "src/core/form.h"

static const char PRE_SQL[] = "pre_sql";

static void add_remarks(char **remarks, const char *name, const GPtrArray *texts)
{
    for (guint i = 0; texts && i < texts->len; i++)
        form_add(remarks, name, texts->pdata[i]);
}

void saved_result_write(LedgerEntry *entry, const Tally *tally)
{
    const Report *report = tally->report;
    entry->position = counts_total(tally->counts);
    entry->counts = tally->counts;
    entry->rows = tally->rows;
    add_remarks(&entry->remarks, "ignored_field", report->ignored_fields);
    add_remarks(&entry->remarks, "warning", report->warnings);
    form_add(&entry->remarks, "source_prologue", report->source_prologue);
    form_add(&entry->remarks, "source_epilogue", report->source_epilogue);
    form_add(&entry->remarks, PRE_SQL, report->kept_pre_sql ? "committed" : NULL);
}

bool saved_result_has_pre_sql(const LedgerEntry *entry)
{
    g_autofree char *state = form_get(entry->remarks, PRE_SQL);
    return state != NULL;
}

static void read_warnings(Report *report, const char *remarks)
{
    GUriParamsIter each;
    g_uri_params_iter_init(&each, remarks, -1, "&", G_URI_PARAMS_NONE);
    for (char *name, *text; g_uri_params_iter_next(&each, &name, &text, NULL);) {
        if (g_str_equal(name, "ignored_field"))
            report_ignore_field(report, text);
        else if (g_str_equal(name, "warning"))
            report_warn(report, "%s", text);
        g_free(name);
        g_free(text);
    }
}

void saved_result_read(const LedgerEntry *entry, Report *report)
{
    report_clear(report);
    report->counts = entry->counts;
    report->rows = entry->rows;
    report->kept_pre_sql = saved_result_has_pre_sql(entry);
    report->source_prologue = form_get(entry->remarks, "source_prologue");
    report->source_epilogue = form_get(entry->remarks, "source_epilogue");
    if (entry->remarks)
        read_warnings(report, entry->remarks);
}
