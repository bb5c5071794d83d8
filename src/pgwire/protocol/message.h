/* Messages of PostgreSQL's protocol, version 3: a type, a length, and a body of fields. */
#pragma once

#include <event2/buffer.h>

#include "src/core/fault.h"

/* From a client. */
enum {
    MESSAGE_BIND = 'B',
    MESSAGE_CLOSE = 'C',
    MESSAGE_COPY_FAIL = 'f',
    MESSAGE_DESCRIBE = 'D',
    MESSAGE_EXECUTE = 'E',
    MESSAGE_FLUSH = 'H',
    MESSAGE_FUNCTION_CALL = 'F',
    MESSAGE_PARSE = 'P',
    MESSAGE_PASSWORD = 'p',
    MESSAGE_QUERY = 'Q',
    MESSAGE_SYNC = 'S',
    MESSAGE_TERMINATE = 'X',
};

/* From a server. */
enum {
    MESSAGE_AUTHENTICATION = 'R',
    MESSAGE_BACKEND_KEY = 'K',
    MESSAGE_BIND_COMPLETE = '2',
    MESSAGE_CLOSE_COMPLETE = '3',
    MESSAGE_COMMAND_COMPLETE = 'C',
    MESSAGE_COPY_IN = 'G',
    MESSAGE_DATA_ROW = 'D',
    MESSAGE_EMPTY_QUERY = 'I',
    MESSAGE_ERROR = 'E',
    MESSAGE_FUNCTION_RESULT = 'V',
    MESSAGE_NEGOTIATE_VERSION = 'v',
    MESSAGE_NO_DATA = 'n',
    MESSAGE_NOTICE = 'N',
    MESSAGE_NOTIFICATION = 'A',
    MESSAGE_PARAMETER_STATUS = 'S',
    MESSAGE_PARAMETER_TYPES = 't',
    MESSAGE_PARSE_COMPLETE = '1',
    MESSAGE_PORTAL_SUSPENDED = 's',
    MESSAGE_READY = 'Z',
    MESSAGE_ROW_DESCRIPTION = 'T',
};

/* From either. */
enum {
    MESSAGE_COPY_DATA = 'd',
    MESSAGE_COPY_DONE = 'c',
};

/* What a ReadyForQuery says of the transaction. */
enum {
    TRANSACTION_IDLE = 'I',
    TRANSACTION_FAILED = 'E',
};

enum {
    WIRE_HEADER_SIZE = 5
};

typedef struct {
    char type;
    size_t size; /* of the whole body */
    Span body;   /* as much of it as was asked for; it lasts until the input changes */
} WireMessage;

typedef enum {
    WIRE_INCOMPLETE,
    WIRE_COMPLETE,
    WIRE_MALFORMED,
} WireStatus;

/* These two take nothing from the input. The second needs the first, and at most `most` bytes. */
WireStatus wire_peek_header(struct evbuffer *input, WireMessage *message);
bool wire_peek_body(struct evbuffer *input, WireMessage *message, size_t most);

/* In place of the size of a value. */
#define WIRE_NULL UINT32_MAX

/* Reads fields. Past the end it gives zeros and empty text, and is marked as failed. */
typedef struct {
    Span rest;
    bool failed;
} BodyReader;

Span wire_read_bytes(BodyReader *reader, size_t size);
uint32_t wire_read_number(BodyReader *reader, size_t size);
const char *wire_read_string(BodyReader *reader);

/* Fields for WIRE_WRITE. The numbers last until the end of the block. */
#define WIRE_INT16(number) ((Span){ (char *)&(uint16_t){ GUINT16_TO_BE((uint16_t)(number)) }, 2 })
#define WIRE_INT32(number) ((Span){ (char *)&(uint32_t){ GUINT32_TO_BE((uint32_t)(number)) }, 4 })
#define WIRE_NOTHING ((Span){ "", 0 })

static inline Span wire_string(const char *text)
{
    return (Span){ text, strlen(text) + 1 };
}

static inline Span span_of_bytes(GBytes *bytes)
{
    size_t size = g_bytes_get_size(bytes);
    return size > 0 ? (Span){ g_bytes_get_data(bytes, NULL), size } : WIRE_NOTHING;
}

void wire_write_header(struct evbuffer *output, char type, size_t size);
void wire_write(struct evbuffer *output, char type, const Span *fields, size_t count);
#define WIRE_WRITE(output, type, ...)                                                              \
    wire_write(output, type, (const Span[]){ __VA_ARGS__ },                                        \
               sizeof(Span[]){ __VA_ARGS__ } / sizeof(Span))
