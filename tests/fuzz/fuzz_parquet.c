/* Whatever the file, each record must hold what its kinds promise, and be fit to send again. */
#include "src/core/json_scan.h"
#include "src/core/text.h"
#include "src/record/body_source.h"

#define ERROR_MARK "{\"$error\":#"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void check_json(Span text, ValueKind kind, Arena *arena)
{
    JsonToken token;
    g_assert(utf8_is_valid(text));
    g_assert(json_parse(arena_copy(arena, text), JSON_MAX_DEPTH, &token, NULL));
    g_assert(token.kind == kind);
}

static void check_record(const RecordCursor *cursor, const Record *record, Arena *arena)
{
    for (guint i = 0; i < record->shape->count; i++) {
        Value value = record->values[i];
        if (value.kind == VALUE_STRING)
            g_assert(utf8_is_valid(value_span(value)));
        else if (value.kind != VALUE_NULL && value.kind != VALUE_BYTES)
            check_json(value_span(value), value.kind, arena);
    }
    g_autoptr(GString) text = g_string_new(NULL);
    record_cursor_append_resendable(cursor, record, text);
    /* The mark that keeps a damaged record from being sent again as it is. */
    if (record->fault && g_str_has_prefix(text->str, ERROR_MARK))
        g_string_erase(text, strlen(ERROR_MARK) - 1, 1);
    check_json((Span){ text->str, text->len }, VALUE_OBJECT, arena);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const InputLimits limits = { 1 << 18, 1 << 16, 16, 64 };
    static const InputOptions options = { "parquet" };
    SpanSource source = span_source_of((Span){ (const char *)data, size });
    Input input = { &source.source, &options, &limits };
    g_autoptr(Fault) fault = NULL;
    g_autoptr(RecordCursor) cursor = source_open(&input, &fault);
    g_autoptr(Chunk) chunk = chunk_new();
    while (!fault && !cursor->at_end) {
        size_t count;
        chunk_clear(chunk);
        bool read = record_cursor_read(cursor, chunk, 512, &fault);
        g_assert(read == !fault);
        const Record *records = chunk_records(chunk, &count);
        for (size_t i = 0; i < count; i++)
            check_record(cursor, &records[i], chunk_arena(chunk));
    }
    return 0;
}
