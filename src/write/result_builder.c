#include "src/write/result_builder.h"

#include "src/core/json.h"

static int64_t size_of(const Spool *list)
{
    return list ? spool_size(list) : 0;
}

static void cut(Spool **list, int64_t size)
{
    if (size == 0)
        g_clear_pointer(list, spool_free);
    else
        spool_truncate(*list, size);
}

static bool append(const Tally *tally, Spool **list, Span element, Fault **fault)
{
    if (!*list)
        *list = spool_new(tally->space);
    else if (!spool_append(*list, span_of(","), fault))
        return false;
    return spool_append(*list, element, fault);
}

Tally tally_start(WriteRequest *request)
{
    Report *report = &request->report;
    Tally tally = { report, request->spool_space, report->counts, report->rows };
    tally_keep(&tally);
    return tally;
}

void tally_keep(Tally *tally)
{
    Report *report = tally->report;
    report->counts = tally->counts;
    report->rows = tally->rows;
    tally->kept_rejects = size_of(report->rejects);
    tally->kept_returned = size_of(report->returned);
    tally->kept_ignored_fields = report->ignored_fields ? report->ignored_fields->len : 0;
    tally->kept_warnings = report->warnings ? report->warnings->len : 0;
}

void tally_discard(Tally *tally)
{
    tally->counts = tally->report->counts;
    tally->rows = tally->report->rows;
    cut(&tally->report->rejects, tally->kept_rejects);
    cut(&tally->report->returned, tally->kept_returned);
}

static void cut_remarks(GPtrArray **remarks, guint count)
{
    if (count == 0)
        g_clear_pointer(remarks, g_ptr_array_unref);
    else
        g_ptr_array_set_size(*remarks, (gint)count);
}

void tally_discard_remarks(Tally *tally)
{
    cut_remarks(&tally->report->ignored_fields, tally->kept_ignored_fields);
    cut_remarks(&tally->report->warnings, tally->kept_warnings);
    if (tally->report->plans)
        g_string_truncate(tally->report->plans, 0);
}

static void add_source(Report *report, GString *json, const Record *record, const Reader *reader)
{
    g_autoptr(GString) source = g_string_new(NULL);
    reader_append_resendable(reader, record, source);
    json_add_key(json, "source");
    json_append_string(json, (Span){ source->str, source->len });
    /* JSON cannot hold a byte that is not UTF-8. */
    if (!g_utf8_validate_len(source->str, source->len, NULL)) {
        g_autofree char *bytes = g_base64_encode((const guchar *)source->str, source->len);
        json_add_key(json, "source_base64");
        json_append_string(json, span_of(bytes));
    }

    if (!report->source_prologue)
        report->source_prologue = g_strdup(reader_traits(reader)->prologue);
    if (!report->source_epilogue)
        report->source_epilogue = g_strdup(reader_traits(reader)->epilogue);
}

bool tally_reject(Tally *tally, const Record *record, const Fault *cause, const Reader *reader,
                  Fault **fault)
{
    g_autoptr(GString) json = g_string_new("{");
    fault_add_members(json, cause);
    json_add_key(json, "data");
    record_append_json(json, record);
    if (reader)
        add_source(tally->report, json, record, reader);
    g_string_append_c(json, '}');

    tally->counts.rejected++;
    return append(tally, &tally->report->rejects, (Span){ json->str, json->len }, fault);
}

bool tally_return(Tally *tally, Span json_object, Fault **fault)
{
    return append(tally, &tally->report->returned, json_object, fault);
}

int64_t tally_returned_size(const Tally *tally)
{
    return size_of(tally->report->returned);
}

void tally_take_back_returned(Tally *tally, int64_t size)
{
    cut(&tally->report->returned, size);
}
