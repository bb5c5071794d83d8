#include "src/record/rejects.h"

#include "src/record/json_records.h"
#include "src/record/reader.h"

const char *rejects_format(const char *format)
{
    return input_is_binary(&(InputOptions){ format }) ? "json" : format;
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
