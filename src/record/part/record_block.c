/*
 * A block is a series of entries, one for each record of the input: the record as it was read, and
 * then any that a script made of it.
 */
#include "src/record/part/record_block.h"

#include "src/record/chunk.h"
#include "src/record/part/wire.h"

/* These numbers are stored. */
enum {
    HAS_NEW_SHAPE = 1 << 0,
    IS_TOMBSTONE = 1 << 1,
    HAS_UNAVAILABLE = 1 << 2,
    HAS_DOUBTS = 1 << 3,
    EVENT_SHIFT = 4,
};

enum {
    TEXT_IS_MISSING,
    TEXT_IS_IN_SOURCE,
    TEXT_FOLLOWS,
    KIND_SHIFT = 2,
};

typedef enum {
    AS_READ,
    AS_MADE
} RecordStage;

G_STATIC_ASSERT(VALUE_NULL == 0 && VALUE_BYTES == 7 && EVENT_SKIP == 3 && FILLER_NOT_OF_ROW == 3);

static void put_value(GString *bytes, Value value, Span source)
{
    uintptr_t offset = (uintptr_t)value.data - (uintptr_t)source.data;
    bool is_in_source = offset <= source.size && value.size <= source.size - offset;
    unsigned place = !value.data    ? TEXT_IS_MISSING
                     : is_in_source ? TEXT_IS_IN_SOURCE
                                    : TEXT_FOLLOWS;

    wire_put_number(bytes, value.kind << KIND_SHIFT | place);
    if (place == TEXT_IS_IN_SOURCE) {
        wire_put_number(bytes, offset);
        wire_put_number(bytes, value.size);
    } else if (place == TEXT_FOLLOWS) {
        wire_put_span(bytes, value_span(value));
    }
}

static void put_fields(RecordBlock *block, const Record *record, RecordStage stage, Span source)
{
    GString *bytes = block->bytes;
    Span signature = record->shape->signature;
    Span latest = { bytes->str + block->signatures[stage].offset, block->signatures[stage].size };
    bool is_new = block->signatures[stage].offset == 0 || !span_equal(signature, latest);

    wire_put_number(bytes, is_new * HAS_NEW_SHAPE | record->is_tombstone * IS_TOMBSTONE |
                               (record->unavailable ? HAS_UNAVAILABLE : 0) |
                               (record->doubts ? HAS_DOUBTS : 0) | record->event << EVENT_SHIFT);
    if (is_new) {
        wire_put_span(bytes, signature);
        block->signatures[stage].offset = bytes->len - signature.size - 1;
        block->signatures[stage].size = signature.size;
    }
    if (record->unavailable)
        wire_put_span(bytes, record->unavailable->signature);
    for (guint i = 0; i < record->shape->count; i++)
        put_value(bytes, record->values[i], source);
    for (guint i = 0; record->doubts && i < record->shape->count; i++)
        wire_put_number(bytes, record->doubts[i]);
}

/* Nothing stands for the usual text, which is the source and a line end. */
static void put_resendable(GString *bytes, const Record *record, const RecordCursor *cursor)
{
    g_autoptr(GString) text = cursor ? g_string_new(NULL) : NULL;
    if (cursor)
        record_cursor_append_resendable(cursor, record, text);
    bool differs =
        text && !(text->len > 0 && span_equal(record->source, (Span){ text->str, text->len - 1 }));
    wire_put_number(bytes, differs);
    if (differs)
        wire_put_span(bytes, (Span){ text->str, text->len });
}

static void put_envelope(GString *bytes, const Envelope *envelope)
{
    wire_put_number(bytes, envelope ? envelope->count + 1 : 0);
    for (guint i = 0; envelope && i < envelope->count; i++)
        wire_put_span(bytes, envelope->objects[i]);
}

void record_block_add(RecordBlock *block, const Record *records, size_t count,
                      const RecordCursor *cursor)
{
    const Record *read = record_as_read(records);
    size_t made = records->original ? count : 0;

    if (!block->bytes)
        block->bytes = g_string_new(NULL);
    wire_put_number(block->bytes, (uint64_t)read->number);
    wire_put_number(block->bytes, (uint64_t)read->line);
    wire_put_span(block->bytes, read->source);
    put_resendable(block->bytes, read, cursor);
    put_envelope(block->bytes, read->envelope);
    put_fields(block, read, AS_READ, read->source);
    wire_put_number(block->bytes, made);
    for (size_t i = 0; i < made; i++)
        put_fields(block, &records[i], AS_MADE, read->source);
}

void record_block_clear(RecordBlock *block)
{
    if (block->bytes)
        g_string_free(block->bytes, true);
    *block = (RecordBlock){ 0 };
}

typedef struct {
    WireReader wire;
    Chunk *chunk;
    Arena *arena;
    const Shape *shapes[2]; /* the latest, by RecordStage */
} BlockDecoder;

static const Shape *take_shape(BlockDecoder *decoder)
{
    Span signature = wire_take_span(&decoder->wire);
    g_autoptr(GArray) names = g_array_new(false, false, sizeof(Span));

    for (size_t at = 0; at < signature.size;) {
        Span name = span_of(signature.data + at);
        g_array_append_val(names, name);
        at += name.size + 1;
    }
    const Shape *shape = chunk_shape(decoder->chunk, (const Span *)names->data, names->len, NULL);
    wire_require(&decoder->wire, shape != NULL);
    return shape;
}

static Value take_value(WireReader *wire, Span source)
{
    uint64_t tag = wire_take_number(wire);
    uint64_t place = tag & ((1 << KIND_SHIFT) - 1);
    Value value = { .kind = (ValueKind)(tag >> KIND_SHIFT) };

    wire_require(wire, tag >> KIND_SHIFT <= VALUE_BYTES);
    if (place == TEXT_IS_IN_SOURCE) {
        uint64_t offset = wire_take_number(wire);
        uint64_t size = wire_take_number(wire);
        if (wire_require(wire, offset <= source.size && size <= source.size - offset))
            value = (Value){ source.data + offset, (uint32_t)size, value.kind };
    } else if (place == TEXT_FOLLOWS) {
        Span text = wire_take_span(wire);
        value = value_of(text, value.kind);
    }
    return value;
}

static const FillerRisk *take_doubts(BlockDecoder *decoder, guint count)
{
    FillerRisk *doubts = arena_alloc(decoder->arena, count * sizeof *doubts);
    for (guint i = 0; i < count; i++)
        doubts[i] = (FillerRisk)wire_take_number(&decoder->wire);
    return doubts;
}

static bool take_fields(BlockDecoder *decoder, Record *record, RecordStage stage)
{
    uint64_t flags = wire_take_number(&decoder->wire);

    if (flags & HAS_NEW_SHAPE)
        decoder->shapes[stage] = take_shape(decoder);
    record->shape = decoder->shapes[stage];
    if (!wire_require(&decoder->wire, record->shape && flags >> EVENT_SHIFT <= EVENT_SKIP))
        return false;
    record->is_tombstone = flags & IS_TOMBSTONE;
    record->event = (ChangeKind)(flags >> EVENT_SHIFT);
    record->unavailable = flags & HAS_UNAVAILABLE ? take_shape(decoder) : NULL;

    guint count = record->shape->count;
    Value *values = arena_alloc(decoder->arena, count * sizeof *values);
    for (guint i = 0; i < count; i++)
        values[i] = take_value(&decoder->wire, record->source);
    record->values = values;
    record->doubts = flags & HAS_DOUBTS ? take_doubts(decoder, count) : NULL;
    return !decoder->wire.is_damaged;
}

static const Envelope *take_envelope(BlockDecoder *decoder)
{
    size_t count = wire_take_count(&decoder->wire);
    if (count-- == 0)
        return NULL;
    Envelope *envelope = arena_alloc(decoder->arena, sizeof *envelope + count * sizeof(Span));
    envelope->chunk_number = chunk_number(decoder->chunk);
    envelope->count = (guint)count;
    for (size_t i = 0; i < count; i++)
        envelope->objects[i] = wire_take_span(&decoder->wire);
    return envelope;
}

static bool take_made_records(BlockDecoder *decoder, Record record, size_t count)
{
    record.original = memcpy(arena_alloc(decoder->arena, sizeof record), &record, sizeof record);
    for (size_t i = 0; i < count; i++) {
        if (!take_fields(decoder, &record, AS_MADE))
            return false;
        record.has_next_sibling = i + 1 < count;
        chunk_add(decoder->chunk, &record, NULL);
    }
    return true;
}

static bool take_entry(BlockDecoder *decoder, int64_t number)
{
    WireReader *wire = &decoder->wire;
    Record record = { .number = number };

    record.number_in_body = (int64_t)wire_take_number(wire);
    record.line = (int64_t)wire_take_number(wire);
    record.source = wire_take_span(wire);
    if (wire_take_number(wire))
        wire_take_span(wire);
    record.envelope = take_envelope(decoder);
    if (!take_fields(decoder, &record, AS_READ))
        return false;

    size_t made = wire_take_count(wire);
    if (made > 0)
        return take_made_records(decoder, record, made);
    chunk_add(decoder->chunk, &record, NULL);
    return !wire->is_damaged;
}

bool record_block_decode(Span bytes, Chunk *chunk, int64_t *number)
{
    BlockDecoder decoder = { wire_reader(bytes), chunk, chunk_arena(chunk) };

    while (decoder.wire.at < decoder.wire.end) {
        if (!take_entry(&decoder, ++*number))
            return false;
    }
    return true;
}

/* The text follows the source in the block, where decoding has checked it. */
void record_block_append_resendable(const Record *record, GString *text)
{
    const char *after_source = record->source.data + record->source.size + 1;

    if (!*after_source) {
        g_string_append_len(text, record->source.data, (gssize)record->source.size);
        g_string_append_c(text, '\n');
        return;
    }
    WireReader wire = wire_reader((Span){ after_source + 1, WIRE_LONGEST_NUMBER });
    uint64_t size = wire_take_number(&wire);
    g_string_append_len(text, wire.at, (gssize)size);
}
