#include "tests/unit/transcript.h"

#include "src/core/option.h"
#include "src/record/body_source.h"
#include "src/record/script/cursor.h"

static void add_fields(GString *line, const Record *record)
{
    static const char *const events[] = { "", " upsert", " delete", " skip" };

    g_string_append(line, events[record->event]);
    for (guint i = 0; i < record->shape->count; i++) {
        ValueKind kind = record->values[i].kind;
        g_string_append_printf(line, " %s=%s%s", record->shape->names[i],
                               kind == VALUE_UNTYPED ? "~" : "", kind == VALUE_BYTES ? "#" : "");
        value_append_json(line, record->values[i]);
        if (record->doubts && record->doubts[i] == FILLER_POSSIBLE)
            g_string_append(line, "(filler)");
    }
    for (guint i = 0; record->unavailable && i < record->unavailable->count; i++)
        g_string_append_printf(line, " %s(unchanged)", record->unavailable->names[i]);
    if (record->has_next_sibling)
        g_string_append(line, " &");
}

static void add_records(GString *transcript, const Chunk *chunk)
{
    size_t count;
    const Record *records = chunk_records(chunk, &count);

    for (const Record *record = records; record < records + count; record++) {
        g_autoptr(GString) line = g_string_new(NULL);
        if (record->fault)
            g_string_printf(line, "!%s", record->fault->message);
        else
            add_fields(line, record);
        g_string_append_printf(transcript, "%s\n", g_strchug(line->str));
    }
}

char *transcribe(const InputOptions *options, Script *script, const char *text)
{
    static const InputLimits limits = { NO_LIMIT, NO_LIMIT, 16, 64 };
    static const atomic_bool cancelled;
    SpanSource source = span_source_of(span_of(text));
    GString *transcript = g_string_new(NULL);
    g_autoptr(Chunk) chunk = chunk_new();
    g_autoptr(Fault) fault = NULL;
    g_autoptr(RecordCursor) cursor =
        source_open(&(Input){ &source.source, options, &limits }, &fault);

    if (cursor && script)
        cursor = script_cursor_open(script, cursor, &limits, &cancelled);
    while (!fault && !cursor->at_end) {
        chunk_clear(chunk);
        record_cursor_read(cursor, chunk, 1000, &fault);
        add_records(transcript, chunk);
    }
    if (fault)
        g_string_append_printf(transcript, "!!%s", fault->message);
    return g_strchomp(g_string_free(transcript, false));
}
