#include "src/write/plan/request_records.h"

#include "src/record/script/cursor.h"

/* With add_columns, a record that was taken for the header would name columns of an older table. */
static bool takes_any_field(const WriteOptions *options)
{
    return options->rest_column || options->record_column || options->script ||
           (options->create_table && !options->add_columns);
}

RecordCursor *request_records_open(const WriteRequest *request, const Shaping *shaping,
                                   GHashTable *expected_fields, Fault **fault)
{
    Input input = { request->source, &request->options.input, request->limits, expected_fields,
                    shaping->outer_paths };
    input.takes_any_field = takes_any_field(&request->options);
    RecordCursor *cursor = source_open(&input, fault);
    if (!cursor || !request->script)
        return cursor;
    return script_cursor_open(request->script, cursor, request->limits, &request->cancelled);
}
