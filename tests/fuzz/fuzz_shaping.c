/*
 * The first byte picks the options, and JSON follows. Shaping must lose no value that is not
 * dropped, and a record that is sent again must give the same row, and no other.
 */
#include "src/record/body_source.h"
#include "src/record/shape/members.h"
#include "src/record/shape/nesting.h"
#include "src/record/shape/shaper.h"
#include "src/write/plan/shaping.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static const WriteOptions choices[] = {
    { .table = "t" },
    { .map = "a.b:x,/a/c.d:y,v.1:z,p.k.s:w", .type_field = "m.op" },
    { .map = "a.b:x", .drop = "a.c,v.*.s,p.k,/w/0", .record_column = "all", .set = "n:1" },
    { .map = "../n:x,../../m.op:y", .input.data_path = "g.*.r" },
    { .map = "../a/b:x", .table_field = "n", .input = { .data_path = "/*/r/*", .stream = true } },
    { .type_field = "m.op", .input = { .data_path = "a.b.0", .delete_field = "m.d" } },
};

enum {
    SHIFTED = 0x80,
    /* So that the input runs past the first window, and its envelopes need a second pass. */
    SHIFT = 64 * 1024 - 300,
};

static const InputLimits limits = { 1 << 20, 256, 16, 64 };

static FieldUse find_use(void *context G_GNUC_UNUSED, const FieldNode *field)
{
    if (field->key.data[0] == 'w')
        return USE_WHOLE;
    return field->key.data[0] < 'n' ? USE_MEMBERS : USE_NONE;
}

static size_t count_scalars(Value value)
{
    if (!value_is_nested(value))
        return value.kind != VALUE_NULL;
    size_t count = 0;
    for (MemberWalk walk = member_walk(value); member_walk_next(&walk);)
        count += count_scalars(value_as_written(&walk.value));
    return count;
}

static size_t count_in_json(const GString *json)
{
    JsonToken token;
    Span text = { json->str, json->len };
    g_assert(json_parse(text, JSON_MAX_DEPTH, &token, NULL));
    return count_scalars(value_as_written(&token));
}

static void check_nothing_is_lost(const Record *record, const Record *shaped)
{
    guint in_place[64];
    guint count = 0;
    for (guint i = 0; i < shaped->shape->count; i++) {
        if (shape_origin(shaped->shape, i) == ORIGIN_IN_PLACE)
            in_place[count++] = i;
    }
    g_autoptr(GString) before = g_string_new(NULL);
    g_autoptr(GString) after = g_string_new(NULL);
    record_append_json(before, record);
    record_append_fields_json(after, shaped, in_place, count);
    g_assert(count_in_json(before) == count_in_json(after));
}

/* The row as JSON, or NULL for a bad record. */
static char *shape_record(const Shaping *shaping, const Record *record, bool keeps_all)
{
    g_autoptr(Arena) arena = arena_new();
    g_autoptr(Shaper) shaper = shaper_new(&shaping->rules, &(ColumnGuide){ find_use }, &limits);
    const Record *shaped = record->fault ? NULL : shaper_apply(shaper, record, arena, NULL);
    if (!shaped)
        return NULL;
    if (keeps_all)
        check_nothing_is_lost(record, shaped);
    GString *json = g_string_new(NULL);
    record_append_json(json, shaped);
    count_in_json(json);
    return g_string_free(json, false);
}

static void check_resending(Input input, const Shaping *shaping, const GString *text,
                            const char *row)
{
    SpanSource source = span_source_of((Span){ text->str, text->len });
    input.source = &source.source;
    input.limits = &(InputLimits){ NO_LIMIT, NO_LIMIT, NO_LIMIT, NO_LIMIT };
    g_autoptr(RecordCursor) cursor = source_open(&input, NULL);
    g_autoptr(Chunk) chunk = chunk_new();
    g_assert(record_cursor_read(cursor, chunk, SIZE_MAX, NULL));
    size_t count;
    const Record *records = chunk_records(chunk, &count);
    g_assert(count == 1);
    g_autofree char *again = shape_record(shaping, records, false);
    g_assert_cmpstr(again, ==, row);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size == 0)
        return 0;
    const WriteOptions *options = &choices[(data[0] & ~SHIFTED) % G_N_ELEMENTS(choices)];
    g_autofree char *spaces = g_strnfill(data[0] & SHIFTED ? SHIFT : 0, ' ');
    g_autoptr(GString) body = g_string_new(spaces);
    g_string_append_len(body, (const char *)data + 1, (gssize)size - 1);

    g_autoptr(Shaping) shaping = shaping_new(options, NULL, NULL);
    SpanSource source = span_source_of((Span){ body->str, body->len });
    Input input = { &source.source, &options->input, &limits, NULL, shaping->outer_paths };
    g_autoptr(RecordCursor) cursor = source_open(&input, NULL);
    g_autoptr(Chunk) chunk = chunk_new();
    /* The key of a pair becomes a name, and so is not counted. */
    g_autofree char *lower = g_ascii_strdown(body->str + strlen(spaces), -1);
    bool keeps_all = !options->drop && !strstr(lower, "\"value\"");
    for (bool is_readable = true; is_readable && !cursor->at_end;) {
        size_t count;
        chunk_clear(chunk);
        is_readable = record_cursor_read(cursor, chunk, 512, NULL);
        const Record *records = chunk_records(chunk, &count);
        for (size_t i = 0; i < count; i++) {
            g_autofree char *row = shape_record(shaping, &records[i], keeps_all);
            g_autoptr(GString) text = g_string_new(NULL);
            record_cursor_append_resendable(cursor, &records[i], text);
            if (row)
                check_resending(input, shaping, text, row);
        }
    }
    return 0;
}
