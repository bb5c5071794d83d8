#include "src/record/json/envelope.h"

#include "src/core/json.h"
#include "src/record/chunk.h"
#include "src/record/shape/members.h"

struct EnvelopeBuilder {
    const FieldPath *data_path;
    const GPtrArray *outer_paths;
    GPtrArray *objects; /* of GString, for each step that is no wildcard */
    Arena *scratch;
    const Envelope *copy; /* of those in the chunk, or NULL if they have changed */
    bool is_utf8;
    int64_t chunk_number;
};

static guint count_named_steps(const FieldPath *path, guint end)
{
    guint count = 0;
    for (guint step = 0; step < end; step++)
        count += !field_path_is_wildcard(path, step);
    return count;
}

static void free_text(void *text)
{
    g_string_free(text, true);
}

EnvelopeBuilder *envelope_builder_new(const FieldPath *data_path, const GPtrArray *outer_paths)
{
    EnvelopeBuilder *builder = g_new(EnvelopeBuilder, 1);
    *builder = (EnvelopeBuilder){ data_path, outer_paths, g_ptr_array_new_with_free_func(free_text),
                                  arena_new() };
    bool wants_any = outer_paths && outer_paths->len > 0;
    for (guint i = wants_any ? count_named_steps(data_path, data_path->count) : 0; i > 0; i--)
        g_ptr_array_add(builder->objects, g_string_new(NULL));
    return builder;
}

void envelope_builder_free(EnvelopeBuilder *builder)
{
    g_ptr_array_unref(builder->objects);
    arena_free(builder->scratch);
    g_free(builder);
}

static bool looks_at(const EnvelopeBuilder *builder, const FieldPath *path, guint step)
{
    guint climbs = builder->objects->len - count_named_steps(builder->data_path, step);
    return path->climbs == 0 || path->climbs == climbs;
}

GString *envelope_builder_enter(EnvelopeBuilder *builder, guint step)
{
    if (builder->objects->len == 0)
        return NULL;
    guint position = count_named_steps(builder->data_path, step);
    for (guint i = position; i < builder->objects->len; i++)
        g_string_truncate(builder->objects->pdata[i], 0);
    builder->copy = NULL;
    for (guint i = 0; i < builder->outer_paths->len; i++) {
        if (looks_at(builder, builder->outer_paths->pdata[i], step))
            return builder->objects->pdata[position];
    }
    return NULL;
}

bool envelope_builder_wants(const void *context, guint step, const char *name)
{
    const EnvelopeBuilder *builder = context;
    /* That member holds the records, with all their siblings. */
    if (field_path_match(builder->data_path, step, name, SPELLING_EXACT) > 0)
        return false;
    for (guint i = 0; i < builder->outer_paths->len; i++) {
        const FieldPath *path = builder->outer_paths->pdata[i];
        if (looks_at(builder, path, step) && field_path_match(path, 0, name, SPELLING_ANY_CASE) > 0)
            return true;
    }
    return false;
}

void envelope_builder_gather(EnvelopeBuilder *builder, guint step, const JsonToken *object,
                             GString *text)
{
    for (MemberWalk walk = member_walk(value_as_written(object)); member_walk_next(&walk);) {
        arena_clear(builder->scratch);
        if (!envelope_builder_wants(builder, step, member_name(&walk.name, builder->scratch)))
            continue;
        g_string_append_c(text, text->len == 0 ? '{' : ',');
        g_string_append_len(text, walk.start, walk.cursor.at - walk.start);
    }
    if (text->len > 0)
        g_string_append_c(text, '}');
}

static void copy_envelope(EnvelopeBuilder *builder, Arena *arena)
{
    guint count = builder->objects->len;
    Envelope *copy = arena_alloc(arena, sizeof *copy + count * sizeof(Span));
    *copy = (Envelope){ builder->chunk_number, count };
    builder->is_utf8 = true;
    for (guint i = 0; i < count; i++) {
        const GString *object = builder->objects->pdata[i];
        copy->objects[i] = arena_copy(arena, (Span){ object->str, object->len });
        builder->is_utf8 &= check_utf8(copy->objects[i], 0, NULL);
    }
    builder->copy = copy;
}

void envelope_builder_attach(EnvelopeBuilder *builder, RecordBuilder *record)
{
    if (!builder->copy || builder->chunk_number != chunk_number(record->chunk)) {
        builder->chunk_number = chunk_number(record->chunk);
        copy_envelope(builder, record->arena);
    }
    record->record.envelope = builder->copy;
    for (guint i = 0; !builder->is_utf8 && i < builder->copy->count; i++)
        check_utf8(builder->copy->objects[i], 0, &record->fault);
}

void envelope_append_record(GString *text, const FieldPath *data_path, const Record *record)
{
    const Envelope *envelope = record->envelope;
    for (guint step = 0, position = 0; step < data_path->count; step++) {
        if (field_path_is_wildcard(data_path, step)) {
            g_string_append_c(text, '[');
            continue;
        }
        Span object = position < envelope->count ? envelope->objects[position++] : (Span){ 0 };
        if (object.size > 0)
            g_string_append_len(text, object.data, (gssize)object.size - 1);
        else
            g_string_append_c(text, '{');
        json_add_key(text, data_path->steps[step]);
    }
    /* An array in a record's place would be read as records. */
    bool is_array = record->source.data[0] == '[';
    g_string_append(text, is_array ? "[" : "");
    g_string_append_len(text, record->source.data, (gssize)record->source.size);
    g_string_append(text, is_array ? "]" : "");
    for (guint step = data_path->count; step-- > 0;)
        g_string_append_c(text, field_path_is_wildcard(data_path, step) ? ']' : '}');
}
