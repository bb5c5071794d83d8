#include "src/record/builder.h"

#include "src/core/text.h"
#include "src/record/chunk.h"
#include "src/record/input_limits.h"

void builder_clear(RecordBuilder *builder)
{
    fault_clear(&builder->fault);
    g_free(builder->names);
    g_free(builder->values);
}

bool check_utf8(Span text, int64_t line, Fault **fault)
{
    size_t valid = utf8_valid_size(text);
    if (valid == text.size)
        return true;

    Fault *found =
        fault_new(FAULT_BAD_INPUT, "the byte 0x%02X is not valid UTF-8", (guchar)text.data[valid]);
    fault_hint(&found, "set encoding to the one that the input was saved in, such as windows-1252");
    found->line = line;
    for (size_t i = 0; line > 0 && i < valid; i++)
        found->line += text.data[i] == '\n';
    return fault_pass(fault, found);
}

Span builder_begin(RecordBuilder *builder, Span source, int64_t line)
{
    builder->count = 0;
    builder->record = (Record){
        .number = builder->record.number + 1,
        .line = line,
        .source = arena_copy(builder->arena, source),
    };
    if (!utf8_is_valid(source))
        check_utf8(source, line, &builder->fault);
    return builder->record.source;
}

void builder_grow(RecordBuilder *builder)
{
    builder->capacity = MAX(builder->capacity * 2, 16);
    builder->names = g_renew(Span, builder->names, builder->capacity);
    builder->values = g_renew(Value, builder->values, builder->capacity);
}

bool builder_finish(RecordBuilder *builder, const InputLimits *limits, Fault **fault)
{
    Record *record = &builder->record;
    if (!check_field_count(builder->count, limits, fault)) {
        if (fault)
            (*fault)->line = record->line;
        return false;
    }
    if (!builder->fault)
        record->shape =
            chunk_shape(builder->chunk, builder->names, builder->count, &builder->fault);
    if (builder->fault) {
        record->shape = chunk_shape(builder->chunk, NULL, 0, NULL);
        record->event = EVENT_NONE;
        builder->fault->record = record->number;
        if (builder->fault->line == 0)
            builder->fault->line = record->line;
    } else if (builder->count > 0) {
        size_t size = builder->count * sizeof(Value);
        record->values = memcpy(arena_alloc(builder->arena, size), builder->values, size);
    }
    chunk_add(builder->chunk, record, g_steal_pointer(&builder->fault));
    return true;
}
