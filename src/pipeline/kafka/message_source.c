#include "src/pipeline/kafka/message_source.h"

#include "src/record/chunk.h"

enum {
    MAX_BODY_SIZE = 8 * 1024 * 1024
};

/*
 * The line of a bad message. Bytes cannot carry a fault, so this is JSON that every format rejects:
 * the message keeps its place among the records, and counts against max_errors like any other.
 */
static const char STAND_IN[] = "false";

typedef struct {
    RecordCursor cursor;
    const MessageSource *source;
    RecordCursor *lines;
} MessageCursor;

Message *message_source_at_line(const MessageSource *source, int64_t line)
{
    return line >= 1 && line <= source->count ? source->messages[line - 1] : NULL;
}

/* Gives each stand-in the fault of its message. */
static bool read_records(RecordCursor *cursor, Chunk *chunk, size_t max_bytes, Fault **fault)
{
    MessageCursor *self = (MessageCursor *)cursor;
    size_t first;
    chunk_records(chunk, &first);
    bool is_readable = record_cursor_read(self->lines, chunk, max_bytes, fault);
    cursor->position = self->lines->position;
    cursor->at_end = self->lines->at_end;

    size_t count;
    const Record *records = chunk_records(chunk, &count);
    for (size_t i = first; i < count; i++) {
        const Message *message =
            records[i].fault ? message_source_at_line(self->source, records[i].line) : NULL;
        if (message && message->fault && fault_blame(message->fault) == BLAME_DATA)
            chunk_replace_fault(chunk, i, fault_copy(message->fault));
    }
    return is_readable;
}

static void append_resendable(const RecordCursor *cursor, const Record *record, GString *text)
{
    record_cursor_append_resendable(((const MessageCursor *)cursor)->lines, record, text);
}

static void close_cursor(RecordCursor *cursor)
{
    record_cursor_close(((MessageCursor *)cursor)->lines);
    g_free(cursor);
}

static RecordCursor *open_cursor(const Input *input, Fault **fault)
{
    static const RecordCursorOps ops = { read_records, append_resendable, close_cursor };
    RecordCursor *lines = reader_open(input, fault);
    if (!lines)
        return NULL;
    MessageCursor *self = g_new(MessageCursor, 1);
    *self = (MessageCursor){ { &ops, lines->traits }, (const MessageSource *)input->source, lines };
    return &self->cursor;
}

bool message_source_encode(MessageSource *source, MessageDecoder *decoder, GString *buffer,
                           Fault **fault)
{
    static const RecordSourceOps ops = { span_source_size, span_source_read, open_cursor };
    guint taken = 0;
    while (taken < source->count && buffer->len < MAX_BODY_SIZE) {
        Message *message = source->messages[taken++];
        if (!message->fault && !message_decoder_append(decoder, message, buffer, &message->fault) &&
            fault_blame(message->fault) != BLAME_DATA)
            return fault_pass(fault, g_steal_pointer(&message->fault));
        if (message->fault)
            g_string_append(buffer, STAND_IN);
        g_string_append_c(buffer, '\n');
    }
    source->count = taken;
    source->lines = (SpanSource){ { &ops }, { buffer->str, buffer->len } };
    return true;
}
