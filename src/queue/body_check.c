#include "src/queue/body_check.h"

#include "src/record/reader.h"
#include "src/write/sql/statement_body.h"

enum {
    CHUNK_BYTES = 64 * 1024,
    LARGEST_QUICK_BODY = 32 * 1024,
};

static bool starts_as_json(const RecordSource *body)
{
    char first = '\0';
    SourceSize size = source_size(body);

    if (size.bytes > 0 && !size.compression)
        source_read_bytes(body, 0, &first, 1, NULL);
    return first == '{' || first == '[';
}

static bool is_checked(const WriteRequest *write)
{
    const WriteOptions *options = &write->options;

    if (write->body_is_statement || source_is_part(write->source) || options->skip > 0 ||
        write_options_may_commit_in_part(options))
        return false;
    /* A header is found by the table's columns. */
    return !input_has_header(&options->input) ||
           (!options->input.format && starts_as_json(write->source));
}

bool body_check_is_quick(const WriteRequest *write)
{
    SourceSize size = source_size(write->source);
    const char *format = format_canonical_name(write->options.input.format);

    return size.bytes <= LARGEST_QUICK_BODY && !size.compression &&
           (g_strcmp0(format, "json") == 0 || !is_checked(write));
}

static bool check_records(const Chunk *chunk, int64_t *errors_left, Fault **fault)
{
    size_t count;
    const Record *records = chunk_records(chunk, &count);

    for (size_t i = 0; i < count && *errors_left != NO_LIMIT; i++) {
        if (records[i].fault && (*errors_left)-- == 0)
            return fault_pass(fault, fault_copy(records[i].fault));
    }
    return true;
}

bool body_check(const WriteRequest *write, int64_t *count, Fault **fault)
{
    if (write->statement_is_json) {
        g_autoptr(StatementBody) statement = statement_body_read(write, fault);
        return statement != NULL;
    }
    if (!is_checked(write))
        return true;
    g_autoptr(RecordCursor) cursor =
        source_open(&(Input){ write->source, &write->options.input, write->limits }, fault);
    if (!cursor)
        return false;

    g_autoptr(Chunk) chunk = chunk_new();
    for (int64_t errors_left = write->options.max_errors; !cursor->at_end; chunk_clear(chunk)) {
        g_autoptr(Fault) unreadable = NULL;
        record_cursor_read(cursor, chunk, CHUNK_BYTES, &unreadable);
        if (!check_records(chunk, &errors_left, fault))
            return false;
        size_t added;
        chunk_records(chunk, &added);
        *count += (int64_t)added;
        if (unreadable)
            return fault_pass(fault, g_steal_pointer(&unreadable));
        if (!cursor->at_end && !write_request_check_not_cancelled(write, fault))
            return false;
    }
    return true;
}
