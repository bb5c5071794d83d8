#include "src/pgwire/protocol/message.h"

enum {
    LENGTH_SIZE = 4,
    LARGEST_LENGTH = 1 << 30, /* the server neither takes nor sends more */
};

WireStatus wire_peek_header(struct evbuffer *input, WireMessage *message)
{
    const char *header = (const char *)evbuffer_pullup(input, WIRE_HEADER_SIZE);
    if (!header)
        return WIRE_INCOMPLETE;

    uint32_t length = wire_read_number(&(BodyReader){ { header + 1, LENGTH_SIZE } }, LENGTH_SIZE);
    *message = (WireMessage){ header[0], length - LENGTH_SIZE, WIRE_NOTHING };
    return length < LENGTH_SIZE || length > LARGEST_LENGTH ? WIRE_MALFORMED : WIRE_COMPLETE;
}

bool wire_peek_body(struct evbuffer *input, WireMessage *message, size_t most)
{
    size_t size = MIN(message->size, most);
    const char *header = (const char *)evbuffer_pullup(input, (ssize_t)(WIRE_HEADER_SIZE + size));

    if (header)
        message->body = (Span){ header + WIRE_HEADER_SIZE, size };
    return header != NULL;
}

Span wire_read_bytes(BodyReader *reader, size_t size)
{
    Span rest = reader->rest;

    reader->failed |= size > rest.size;
    if (reader->failed)
        return WIRE_NOTHING;
    reader->rest = (Span){ rest.data + size, rest.size - size };
    return (Span){ rest.data, size };
}

uint32_t wire_read_number(BodyReader *reader, size_t size)
{
    Span bytes = wire_read_bytes(reader, size);
    uint32_t number = 0;

    for (size_t i = 0; i < bytes.size; i++)
        number = number << 8 | (guchar)bytes.data[i];
    return number;
}

const char *wire_read_string(BodyReader *reader)
{
    return wire_read_bytes(reader, strnlen(reader->rest.data, reader->rest.size) + 1).data;
}

void wire_write_header(struct evbuffer *output, char type, size_t size)
{
    char header[WIRE_HEADER_SIZE] = { type };

    memcpy(header + 1, WIRE_INT32(LENGTH_SIZE + size).data, LENGTH_SIZE);
    evbuffer_add(output, header, sizeof header);
}

void wire_write(struct evbuffer *output, char type, const Span *fields, size_t count)
{
    size_t size = 0;

    for (size_t i = 0; i < count; i++)
        size += fields[i].size;
    wire_write_header(output, type, size);
    for (size_t i = 0; i < count; i++)
        evbuffer_add(output, fields[i].data, fields[i].size);
}
