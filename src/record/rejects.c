#include "src/record/rejects.h"

#include "src/record/json_records.h"

bool rejects_spell_bytes(const char *format)
{
    const char *name = format_canonical_name(format);
    return g_strcmp0(name, "avro") == 0 || g_strcmp0(name, "parquet") == 0;
}

const char *rejects_format(const char *format)
{
    bool is_workbook = g_strcmp0(format_canonical_name(format), "xlsx") == 0;
    return is_workbook || rejects_spell_bytes(format) ? "json" : format;
}

typedef struct {
    RejectSourceVisitor *visit;
    void *context;
} RejectSourceReader;

static bool visit_source(void *data, const Record *reject, Fault **fault)
{
    const RejectSourceReader *reader = data;
    Span encoded = record_field(reject, "source_base64");
    if (encoded.size == 0)
        return reader->visit(reader->context, record_field(reject, "source"), fault);

    g_autofree char *bytes = g_strndup(encoded.data, encoded.size);
    size_t size;
    g_base64_decode_inplace(bytes, &size);
    return reader->visit(reader->context, (Span){ bytes, size }, fault);
}

bool rejects_for_each_source(const Spool *rejects, RejectSourceVisitor *visit, void *context,
                             Fault **fault)
{
    return json_records_for_each(rejects, visit_source, &(RejectSourceReader){ visit, context },
                                 fault);
}
