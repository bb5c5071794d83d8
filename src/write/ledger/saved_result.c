#include "src/write/ledger/saved_result.h"

#include "src/core/form.h"

static const char PRE_SQL[] = "pre_sql";

static void add_remarks(char **remarks, const char *name, const GPtrArray *texts)
{
    for (guint i = 0; texts && i < texts->len; i++)
        form_add(remarks, name, texts->pdata[i]);
}

void saved_result_write(LedgerEntry *entry, const ResultBuilder *builder)
{
    const WriteResult *result = builder->result;
    entry->position = counts_of_input(builder->counts);
    entry->counts = builder->counts;
    entry->rows = builder->rows;
    add_remarks(&entry->remarks, "ignored_field", result->ignored_fields);
    add_remarks(&entry->remarks, "warning", result->warnings);
    form_add(&entry->remarks, "source_prologue", result->source_prologue);
    form_add(&entry->remarks, "source_epilogue", result->source_epilogue);
    form_add(&entry->remarks, PRE_SQL, result->kept_pre_sql ? "committed" : NULL);
}

bool saved_result_has_pre_sql(const LedgerEntry *entry)
{
    g_autofree char *state = form_get(entry->remarks, PRE_SQL);
    return state != NULL;
}

static void read_remarks(WriteResult *result, const char *remarks)
{
    GUriParamsIter each;
    g_uri_params_iter_init(&each, remarks, -1, "&", G_URI_PARAMS_NONE);
    for (char *name, *text; g_uri_params_iter_next(&each, &name, &text, NULL);) {
        if (g_str_equal(name, "ignored_field"))
            write_result_add_ignored_field(result, text);
        else if (g_str_equal(name, "warning"))
            write_result_warn(result, "%s", text);
        g_free(name);
        g_free(text);
    }
}

void saved_result_read(const LedgerEntry *entry, WriteResult *result)
{
    write_result_clear(result);
    result->counts = entry->counts;
    result->counts.extra = counts_total(entry->counts) - entry->position;
    result->rows = entry->rows;
    result->kept_pre_sql = saved_result_has_pre_sql(entry);
    result->source_prologue = form_get(entry->remarks, "source_prologue");
    result->source_epilogue = form_get(entry->remarks, "source_epilogue");
    if (entry->remarks)
        read_remarks(result, entry->remarks);
}
