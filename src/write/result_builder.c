#include "src/write/result_builder.h"

#include "src/core/json.h"
#include "src/core/text.h"

int64_t result_list_size(const Spool *list)
{
    return list ? spool_size(list) : 0;
}

void result_list_truncate(Spool **list, int64_t size)
{
    if (size == 0)
        g_clear_pointer(list, spool_free);
    else
        spool_truncate(*list, size);
}

bool result_list_append(Spool **list, SpoolSpace *space, const GString *json, Fault **fault)
{
    if (!*list)
        *list = spool_new(space);
    else if (!spool_append(*list, span_of(","), fault))
        return false;
    return spool_append(*list, (Span){ json->str, json->len }, fault);
}

ResultBuilder result_builder_start(WriteRequest *request)
{
    WriteResult *result = &request->result;
    ResultBuilder builder = { result, request->spool_space, result->counts, result->rows };
    result_builder_keep(&builder);
    return builder;
}

void result_builder_keep(ResultBuilder *builder)
{
    WriteResult *result = builder->result;
    result->counts = builder->counts;
    result->rows = builder->rows;
    builder->kept_rejects = result_list_size(result->rejects);
    builder->kept_returned = result_list_size(result->returned);
    builder->kept_ignored_fields = result->ignored_fields ? result->ignored_fields->len : 0;
    builder->kept_warnings = result->warnings ? result->warnings->len : 0;
}

void result_builder_discard(ResultBuilder *builder)
{
    builder->counts = builder->result->counts;
    builder->rows = builder->result->rows;
    result_list_truncate(&builder->result->rejects, builder->kept_rejects);
    result_list_truncate(&builder->result->returned, builder->kept_returned);
}

static void truncate_remarks(GPtrArray **remarks, guint count)
{
    if (count == 0)
        g_clear_pointer(remarks, g_ptr_array_unref);
    else
        g_ptr_array_set_size(*remarks, (gint)count);
}

void result_builder_discard_remarks(ResultBuilder *builder)
{
    truncate_remarks(&builder->result->ignored_fields, builder->kept_ignored_fields);
    truncate_remarks(&builder->result->warnings, builder->kept_warnings);
    if (builder->result->plans)
        g_string_truncate(builder->result->plans, 0);
}

static void add_source(WriteResult *result, GString *json, const Record *record,
                       const RecordCursor *cursor)
{
    g_autoptr(GString) source = g_string_new(NULL);
    record_cursor_append_resendable(cursor, record, source);
    json_add_key(json, "source");
    json_append_string(json, (Span){ source->str, source->len });
    /* JSON cannot hold a byte that is not UTF-8. */
    if (!g_utf8_validate_len(source->str, source->len, NULL)) {
        json_add_key(json, "source_base64");
        base64_append(g_string_append_c(json, '"'), (Span){ source->str, source->len });
        g_string_append_c(json, '"');
    }

    if (!result->source_prologue)
        result->source_prologue = g_strdup(cursor->traits->prologue);
    if (!result->source_epilogue)
        result->source_epilogue = g_strdup(cursor->traits->epilogue);
}

bool result_builder_add_reject(ResultBuilder *builder, const Record *record, const Fault *cause,
                               const RecordCursor *cursor, Fault **fault)
{
    g_autoptr(GString) json = g_string_new("{");
    fault_add_members(json, cause);
    json_add_key(json, "data");
    record_append_json(json, record_as_read(record));
    if (cursor)
        add_source(builder->result, json, record, cursor);
    g_string_append_c(json, '}');

    builder->counts.rejected++;
    return result_list_append(&builder->result->rejects, builder->space, json, fault);
}
