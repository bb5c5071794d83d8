#include "src/write/plan/request_records.h"

#include "src/record/compression/zip.h"
#include "src/record/reader.h"
#include "src/record/script/cursor.h"

/* With add_columns, a record that was taken for the header would name columns of an older table. */
static bool takes_any_field(const WriteOptions *options, GHashTable *expected_fields)
{
    bool knows_columns = expected_fields && g_hash_table_size(expected_fields) > 0;
    return options->rest_column || options->record_column || options->script ||
           (options->create_table && !(options->add_columns && knows_columns));
}

RecordCursor *request_records_open(const WriteRequest *request, const Shaping *shaping,
                                   GHashTable *expected_fields, Fault **fault)
{
    Input input = { request->source, &request->options.input, request->limits, expected_fields,
                    shaping->outer_paths };
    input.takes_any_field = takes_any_field(&request->options, expected_fields);
    RecordCursor *cursor = source_open(&input, fault);
    if (!cursor || !request->script || source_is_part(request->source))
        return cursor;
    return script_cursor_open(request->script, cursor, request->limits, &request->cancelled);
}

void request_take_format_from_zip(WriteRequest *request)
{
    if (source_size(request->source).compression != COMPRESSION_ZIP ||
        write_option_set_has(&request->given, "format"))
        return;
    g_auto(GStrv) names = zip_list(request->source, NULL);
    const char *format = names && names[0] ? format_for_file_name(names[0]) : NULL;
    if (format)
        request->options.input.format = format;
}
