#include "src/record/builder.h"

#include "src/record/chunk.h"
#include "src/record/input_limits.h"

void draft_clear(Draft *draft)
{
    fault_clear(&draft->fault);
    g_free(draft->names);
    g_free(draft->values);
}

/* Eight bytes a step, which is several times as fast as validating. */
static bool is_ascii(Span text)
{
    uint64_t bits = 0;
    size_t at = 0;
    for (uint64_t word; at + sizeof word <= text.size; at += sizeof word) {
        memcpy(&word, text.data + at, sizeof word);
        bits |= word;
    }
    for (; at < text.size; at++)
        bits |= (guchar)text.data[at];
    return !(bits & UINT64_C(0x8080808080808080));
}

bool check_utf8(Span text, int64_t line, Fault **fault)
{
    if (is_ascii(text))
        return true;
    const char *end = text.data + text.size;
    const char *bad = text.data;
    while (!g_utf8_validate_len(bad, (gsize)(end - bad), &bad) && *bad == '\0')
        bad++;
    if (bad == end)
        return true;

    Fault *found = fault_new(FAULT_BAD_INPUT, "the byte 0x%02X is not valid UTF-8", (guchar)*bad);
    fault_hint(&found, "set encoding to the one that the input was saved in, such as windows-1252");
    found->line = line;
    for (const char *at = text.data; line > 0 && at < bad; at++)
        found->line += *at == '\n';
    return fault_pass(fault, found);
}

Span draft_begin(Draft *draft, Span source, int64_t line)
{
    draft->count = 0;
    draft->record = (Record){
        .number = draft->record.number + 1,
        .line = line,
        .source = arena_copy(draft->arena, source),
    };
    check_utf8(source, line, &draft->fault);
    return draft->record.source;
}

void draft_make_room(Draft *draft)
{
    draft->capacity = MAX(draft->capacity * 2, 16);
    draft->names = g_renew(Span, draft->names, draft->capacity);
    draft->values = g_renew(Value, draft->values, draft->capacity);
}

bool draft_finish(Draft *draft, const InputLimits *limits, Fault **fault)
{
    Record *record = &draft->record;
    if (!check_field_count(draft->count, limits, fault)) {
        if (fault)
            (*fault)->line = record->line;
        return false;
    }
    if (!draft->fault)
        record->shape = chunk_shape(draft->chunk, draft->names, draft->count, &draft->fault);
    if (draft->fault) {
        record->shape = chunk_shape(draft->chunk, NULL, 0, NULL);
        record->event = EVENT_NONE;
        draft->fault->record = record->number;
        if (draft->fault->line == 0)
            draft->fault->line = record->line;
    } else if (draft->count > 0) {
        size_t size = draft->count * sizeof(Value);
        record->values = memcpy(arena_alloc(draft->arena, size), draft->values, size);
    }
    chunk_add(draft->chunk, record, g_steal_pointer(&draft->fault));
    return true;
}
