/* The first byte picks the options. Whatever follows, a record must hold what its kinds promise. */
#include "src/core/json_scan.h"
#include "src/record/body_source.h"
#include "src/record/builder.h"
#include "src/record/json/exports.h"
#include "src/record/json/extended.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static const InputOptions choices[16] = {
    { "json" },
    { "json", .data_path = "/a/0", .delete_field = "d" },
    { "csv" },
    { "csv", .columns = "id,b", .null = "-", .empty = EMPTY_IS_ABSENT },
    { "debezium", .event_fields = "source.table,op", .delete_field = "d" },
    { "avro" },
    { "xml" },
    { "syslog" },
    { "regex", .pattern = "^(?<id>\\d+)? (?<b>.*)" },
    { "xml", .record_element = "b", .encoding = "UTF-16LE" },
    { "csv", .header_line = 2, .delimiter = " ", .encoding = "Shift_JIS" },
    { "tsv" },
    { "text", .null = "NULL,\"a,b\"", .skip_footer = 2 },
    { "psv", .quote = "'", .short_rows = SHORT_ROWS_PAD, .stream = true },
    { .file_name = "a.txt", .quote = "none", .skip_footer = -1 },
};

static void check_record(const RecordCursor *cursor, const Record *record, Arena *arena)
{
    for (guint i = 0; i < record->shape->count; i++) {
        Value value = extended_json_unwrap(record->values[i], arena);
        g_assert(check_utf8(span_of(record->shape->names[i]), 0, NULL));
        g_assert(value.kind == VALUE_BYTES || check_utf8(value_span(value), 0, NULL));
    }
    g_free(json_find_wrapped_records(record, &choices[0]).pointer);
    g_autoptr(GString) text = g_string_new(NULL);
    JsonToken token;
    record_append_json(text, record);
    g_assert(json_parse(arena_copy(arena, (Span){ text->str, text->len }), JSON_MAX_DEPTH, &token,
                        NULL));
    record_cursor_append_resendable(cursor, record, text);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size == 0)
        return 0;
    static const InputLimits limits = { 1 << 20, 1 << 16, 16, 64 };
    SpoolSpace space = { .max_on_disk = 1 << 30, .max_in_memory = 1 << 30 };
    g_autoptr(Spool) body = spool_new(&space);
    spool_append(body, (Span){ (const char *)data + 1, size - 1 }, NULL);
    g_autoptr(GHashTable) expected = g_hash_table_new(g_str_hash, g_str_equal);
    if (!(data[0] & 0x20)) {
        g_hash_table_add(expected, "id");
        g_hash_table_add(expected, "b");
    }

    SpoolSource source =
        spool_source_of(body, data[0] & 0x80 ? COMPRESSION_GZIP : COMPRESSION_NONE);
    Input input = { &source.source, &choices[data[0] % G_N_ELEMENTS(choices)], &limits, expected };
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
