/* A write of no records whose body is column_types, which for a wide table no URL would hold. */
#include "src/service/operation/operations.h"

bool prepare_create_table(Request *request, Fault **fault)
{
    request->write.options.create_table = true;
    if (source_size(request->write.source).is_compressed)
        return fault_set(fault, FAULT_BAD_REQUEST, "a list of columns cannot be compressed");
    return prepare_records(request, fault);
}

static bool take_column_types(Request *request, Fault **fault)
{
    enum {
        LONGEST_LIST = 1024 * 1024
    };
    Spool *body = request->body.spool;
    size_t size = (size_t)spool_size(body);

    if (size > LONGEST_LIST)
        return fault_set(fault, FAULT_TOO_LARGE, "the list of columns is longer than %d bytes",
                         LONGEST_LIST);
    g_autofree char *list = g_malloc0(size + 1);
    if (spool_read(body, 0, list, size, fault) < 0)
        return false;
    if (!g_utf8_validate_len(list, size, NULL))
        return fault_set(fault, FAULT_BAD_REQUEST, "the list of columns is not UTF-8 text");

    request->write.options.column_types = g_string_chunk_insert(request->text, list);
    request->write.options.input.format = NULL;
    spool_truncate(body, 0);
    return true;
}

void run_create_table(Request *request)
{
    Fault *fault = NULL;

    if (take_column_types(request, &fault))
        run_write(request);
    else
        request_fail(request, fault);
}
