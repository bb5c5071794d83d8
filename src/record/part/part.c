#include "src/record/part/part.h"

#include "src/record/chunk.h"
#include "src/record/declared_type.h"
#include "src/record/part/wire.h"

enum {
    PART_FORMAT = 1
};

/* Both are little-endian. */
typedef struct {
    uint32_t kind;
    uint32_t size; /* of what follows */
} FrameHeader;

typedef struct {
    Arena *arena;
    const char *digest;
    InputTraits traits;
} PartHead;

typedef struct {
    RecordCursor cursor;
    const RecordSource *bytes;
    FrameKind wanted;
    PartHead head;
    int64_t number; /* of the latest record */
} PartCursor;

struct StoredPart {
    RecordSource source;
    const RecordSource *bytes;
    PartHead head;
};

static void append_frame(GString *bytes, FrameKind kind, const GString *content)
{
    FrameHeader header = { GUINT32_TO_LE(kind), GUINT32_TO_LE((uint32_t)content->len) };
    g_string_append_len(bytes, (const char *)&header, sizeof header);
    g_string_append_len(bytes, content->str, (gssize)content->len);
}

static void put_declared_type(void *name, void *data, void *bytes)
{
    const DeclaredField *field = data;
    wire_put_span(bytes, span_of(name));
    wire_put_number(bytes, field->kind);
    wire_put_number(bytes, (unsigned)field->precision);
    wire_put_number(bytes, (unsigned)field->scale);
}

/* The notice is left out, since it is about the whole body. */
void part_append_head(GString *bytes, const char *digest, const InputTraits *traits)
{
    g_autoptr(GString) head = g_string_new(NULL);

    wire_put_number(head, PART_FORMAT);
    wire_put_span(head, span_of(digest));
    wire_put_number(head, traits->may_use_decimal_comma);
    wire_put_number(head, traits->is_debezium);
    wire_put_number(head, traits->strings_hold_json);
    wire_put_text(head, traits->null_marks);
    wire_put_text(head, traits->prologue);
    wire_put_text(head, traits->epilogue);
    if (traits->declared_types)
        g_hash_table_foreach(traits->declared_types, put_declared_type, head);
    append_frame(bytes, FRAME_HEAD, head);
}

void part_append_block(GString *bytes, FrameKind kind, const RecordBlock *block)
{
    append_frame(bytes, kind, block->bytes);
}

void part_append_stop(GString *bytes, const Fault *cause)
{
    g_autoptr(GString) stop = g_string_new(NULL);

    wire_put_span(stop, span_of(fault_code_name(cause->code)));
    wire_put_span(stop, span_of(cause->message));
    wire_put_number(stop, (uint64_t)cause->record);
    wire_put_number(stop, (uint64_t)cause->line);
    append_frame(bytes, FRAME_STOP, stop);
}

static bool fail_as_damaged(Fault **fault)
{
    return fault_set(fault, FAULT_BAD_REQUEST,
                     "the stored records are damaged, or were stored by a later version");
}

/* Also checks that the content is all there. */
static bool read_header(const RecordSource *bytes, int64_t offset, FrameHeader *header,
                        Fault **fault)
{
    int64_t left = source_size(bytes).bytes - offset - (int64_t)sizeof *header;
    if (left < 0)
        return fail_as_damaged(fault);
    if (source_read_bytes(bytes, offset, (char *)header, sizeof *header, fault) < 0)
        return false;
    *header = (FrameHeader){ GUINT32_FROM_LE(header->kind), GUINT32_FROM_LE(header->size) };
    return header->size <= left || fail_as_damaged(fault);
}

/* Moves `*offset` past the frame. */
static bool read_content(const RecordSource *bytes, int64_t *offset, FrameHeader header,
                         Arena *arena, Span *content, Fault **fault)
{
    char *buffer = arena_alloc(arena, header.size);
    int64_t start = *offset + (int64_t)sizeof header;

    *content = (Span){ buffer, header.size };
    *offset = start + header.size;
    return source_read_bytes(bytes, start, buffer, header.size, fault) >= 0;
}

bool part_read_block(const RecordSource *bytes, int64_t *offset, Chunk *chunk, int64_t *number,
                     Fault **fault)
{
    FrameHeader header = { 0 };
    Span content;

    if (!read_header(bytes, *offset, &header, fault) ||
        !read_content(bytes, offset, header, chunk_arena(chunk), &content, fault))
        return false;
    return record_block_decode(content, chunk, number) || fail_as_damaged(fault);
}

static void take_declared_type(WireReader *wire, PartHead *head)
{
    const char *name = wire_take_span(wire).data;
    DeclaredField *field = arena_alloc(head->arena, sizeof *field);

    field->kind = (DeclaredKind)wire_take_number(wire);
    field->precision = (int)wire_take_number(wire);
    field->scale = (int)wire_take_number(wire);
    if (!head->traits.declared_types)
        head->traits.declared_types = g_hash_table_new(g_str_hash, g_str_equal);
    g_hash_table_insert(head->traits.declared_types, (char *)name, field);
}

static bool parse_head(Span content, PartHead *head)
{
    WireReader wire = wire_reader(content);
    InputTraits *traits = &head->traits;

    wire_require(&wire, wire_take_number(&wire) == PART_FORMAT);
    head->digest = wire_take_span(&wire).data;
    traits->may_use_decimal_comma = wire_take_number(&wire);
    traits->is_debezium = wire_take_number(&wire);
    traits->strings_hold_json = wire_take_number(&wire);
    traits->null_marks = wire_take_text(&wire);
    traits->prologue = wire_take_text(&wire);
    traits->epilogue = wire_take_text(&wire);
    while (wire.at < wire.end)
        take_declared_type(&wire, head);
    return !wire.is_damaged;
}

/* The head needs clearing even after a failure. */
static bool read_head(const RecordSource *bytes, int64_t *offset, PartHead *head, Fault **fault)
{
    FrameHeader header = { 0 };
    Span content;

    head->arena = arena_new();
    if (!read_header(bytes, *offset, &header, fault) ||
        !read_content(bytes, offset, header, head->arena, &content, fault))
        return false;
    return (header.kind == FRAME_HEAD && parse_head(content, head)) || fail_as_damaged(fault);
}

static void clear_head(PartHead *head)
{
    g_clear_pointer(&head->traits.declared_types, g_hash_table_unref);
    arena_free(head->arena);
}

static bool fail_at_stop(PartCursor *self, FrameHeader header, Fault **fault)
{
    Span content;
    if (!read_content(self->bytes, &self->cursor.position, header, self->head.arena, &content,
                      fault))
        return false;

    WireReader wire = wire_reader(content);
    FaultCode code = fault_code_from_name(wire_take_span(&wire).data);
    Fault *cause = fault_new(code, "%s", wire_take_span(&wire).data);
    cause->record = (int64_t)wire_take_number(&wire);
    cause->line = (int64_t)wire_take_number(&wire);
    return fault_pass(fault, cause);
}

static bool read_frame(PartCursor *self, Chunk *chunk, Fault **fault)
{
    RecordCursor *cursor = &self->cursor;
    FrameHeader header = { 0 };

    if (!read_header(self->bytes, cursor->position, &header, fault))
        return false;
    if (header.kind == self->wanted)
        return part_read_block(self->bytes, &cursor->position, chunk, &self->number, fault);
    if (self->wanted == FRAME_EXAMPLES)
        cursor->position = source_size(self->bytes).bytes;
    else if (header.kind == FRAME_EXAMPLES)
        cursor->position += (int64_t)sizeof header + header.size;
    else
        return header.kind == FRAME_STOP ? fail_at_stop(self, header, fault)
                                         : fail_as_damaged(fault);
    return true;
}

static bool read_records(RecordCursor *cursor, Chunk *chunk, size_t max_bytes, Fault **fault)
{
    PartCursor *self = (PartCursor *)cursor;
    int64_t end = source_size(self->bytes).bytes;

    do {
        if (cursor->position < end && !read_frame(self, chunk, fault))
            return false;
        cursor->at_end = cursor->position == end;
    } while (!cursor->at_end && chunk_bytes(chunk) < max_bytes);
    return true;
}

static void append_resendable(const RecordCursor *cursor G_GNUC_UNUSED, const Record *record,
                              GString *text)
{
    record_block_append_resendable(record, text);
}

static void close_cursor(RecordCursor *cursor)
{
    clear_head(&((PartCursor *)cursor)->head);
    g_free(cursor);
}

static RecordCursor *open_cursor(const RecordSource *bytes, FrameKind wanted, Fault **fault)
{
    static const RecordCursorOps ops = { read_records, append_resendable, close_cursor };
    PartCursor *self = g_new(PartCursor, 1);

    *self = (PartCursor){ { &ops, &self->head.traits }, bytes, wanted };
    if (read_head(bytes, &self->cursor.position, &self->head, fault))
        return &self->cursor;
    close_cursor(&self->cursor);
    return NULL;
}

RecordCursor *part_open_cursor(const Input *input, Fault **fault)
{
    return open_cursor(input->source, FRAME_RECORDS, fault);
}

static SourceSize stored_size(const RecordSource *source)
{
    return source_size(((const StoredPart *)source)->bytes);
}

static ssize_t stored_read_bytes(const RecordSource *source, int64_t offset, char *buffer,
                                 size_t size, Fault **fault)
{
    return source_read_bytes(((const StoredPart *)source)->bytes, offset, buffer, size, fault);
}

static const char *stored_digest(const RecordSource *source)
{
    return ((const StoredPart *)source)->head.digest;
}

static RecordCursor *stored_open_examples(const RecordSource *source, Fault **fault)
{
    return open_cursor(source, FRAME_EXAMPLES, fault);
}

StoredPart *stored_part_open(const RecordSource *bytes, Fault **fault)
{
    static const RecordSourceOps ops = { stored_size, stored_read_bytes, part_open_cursor,
                                         stored_digest, stored_open_examples };
    g_autoptr(StoredPart) part = g_new(StoredPart, 1);

    *part = (StoredPart){ { &ops }, bytes };
    return read_head(bytes, &(int64_t){ 0 }, &part->head, fault) ? g_steal_pointer(&part) : NULL;
}

void stored_part_free(StoredPart *part)
{
    clear_head(&part->head);
    g_free(part);
}

const RecordSource *stored_part_source(const StoredPart *part)
{
    return &part->source;
}
