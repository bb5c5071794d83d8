/*
 * data_path for a binary format, whose nested values and saved rejects are JSON: each of its
 * records is written as JSON, and read again as one input value.
 */
#include "src/record/binary_source.h"
#include "src/record/body_source.h"
#include "src/record/json/stream.h"
#include "src/record/reader.h"

enum {
    CHUNK_BYTES = 64 * 1024
};

typedef struct {
    ReaderContext *context;
    InputOptions outer_options;
    RecordCursor *outer; /* NULL if it could not be opened */
    Chunk *chunk;
    size_t next;  /* in the chunk */
    Fault *fault; /* why there is no more after the chunk, or NULL */

    bool has_nested_bytes;
    GString *marked; /* room for a source and its mark */

    InputOptions json_options;
    GString *text;
    SpanSource source;
    void *json; /* the state of json_format, for the current outer record; or NULL */
} InnerReader;

static void *inner_open(ReaderContext *context)
{
    InnerReader *inner = g_new(InnerReader, 1);
    const InputOptions *options = context->input.options;
    *inner = (InnerReader){ context, *options, .chunk = chunk_new(), .text = g_string_new(NULL) };
    inner->has_nested_bytes = input_nested_values(options) == NESTED_WITH_BYTES;
    inner->marked = g_string_new(NULL);
    inner->outer_options.data_path = NULL;
    Input outer_input = context->input;
    outer_input.options = &inner->outer_options;
    inner->outer = reader_open(&outer_input, &inner->fault);

    /* Every record has each field of the schema, so a step that one lacks is misspelt. */
    inner->json_options = (InputOptions){ "json", .stream = true, .data_path = options->data_path };
    context->input.options = &inner->json_options;
    context->input.source = &inner->source.source;
    return inner;
}

static void inner_close(void *state)
{
    InnerReader *inner = state;
    if (inner->json)
        json_format.close(inner->json);
    g_clear_pointer(&inner->outer, record_cursor_close);
    chunk_free(inner->chunk);
    fault_free(inner->fault);
    g_string_free(inner->text, true);
    g_string_free(inner->marked, true);
    g_free(inner);
}

/* NULL at the end, which may have a fault. */
static const Record *next_outer_record(InnerReader *inner)
{
    for (;;) {
        size_t count;
        const Record *records = chunk_records(inner->chunk, &count);
        if (inner->next < count)
            return &records[inner->next++];
        if (inner->fault || inner->outer->at_end)
            return NULL;
        chunk_clear(inner->chunk);
        inner->next = 0;
        record_cursor_read(inner->outer, inner->chunk, CHUNK_BYTES, &inner->fault);
    }
}

static void start_json(InnerReader *inner, const Record *outer)
{
    ReaderContext *context = inner->context;
    g_string_truncate(inner->text, 0);
    record_cursor_append_resendable(inner->outer, outer, inner->text);
    inner->source = span_source_of((Span){ inner->text->str, inner->text->len });
    window_free(context->window);
    /* As binary input, so that its records have no lines. */
    context->window = window_new(&context->input, true);
    inner->json = json_format.open(context);
}

static ParseResult inner_next(void *state, Fault **fault)
{
    InnerReader *inner = state;
    RecordBuilder *builder = &inner->context->builder;
    for (;;) {
        ParseResult result = inner->json ? json_format.next(inner->json, fault) : PARSE_END;
        if (result == PARSE_RECORD && inner->has_nested_bytes && !builder->fault)
            binary_source_mark_as_nested(builder, inner->marked);
        if (result != PARSE_END)
            return result;
        g_clear_pointer(&inner->json, json_format.close);

        const Record *outer = next_outer_record(inner);
        if (!outer && inner->fault) {
            fault_pass(fault, fault_copy(inner->fault));
            return PARSE_FAILED;
        }
        if (!outer)
            return PARSE_END;
        if (outer->fault) {
            builder->fault = fault_copy(outer->fault);
            builder_begin(builder, outer->source, 0);
            return PARSE_RECORD;
        }
        start_json(inner, outer);
    }
}

static int64_t inner_position(const void *state)
{
    const InnerReader *inner = state;
    return inner->outer ? inner->outer->position : 0;
}

const Format inner_records_format = {
    .binary = true,
    .open = inner_open,
    .next = inner_next,
    .append_resendable = json_stream_append_resendable,
    .position = inner_position,
    .close = inner_close,
};
