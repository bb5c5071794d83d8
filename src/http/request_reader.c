#include "src/http/request_reader.h"

#include <event2/http.h>
#include <http_parser.h>
#include <stdlib.h>

typedef enum {
    IN_TARGET,
    IN_HEADER_NAME,
    IN_HEADER_VALUE,
    IN_BODY, /* and in its trailers, which are ignored */
} RequestPart;

struct RequestReader {
    http_parser parser;
    RequestPart part;
    HttpPiece piece; /* at which the parser has paused */
    Span part_of_body;
    const char *flaw;      /* one that http-parser lets pass */
    const char *chunk_end; /* what is still to come of the line break after a chunk */

    GString *texts; /* the target, then each header's name and value, each ended by a NUL */
    char *path;     /* from malloc */
    ExchangeHead head;
    HttpFraming framing;
};

void request_reader_set_limit(uint32_t max_header)
{
    /* The last byte of the headers is counted again after the pause there. */
    http_parser_set_max_header_size(max_header + 1);
}

RequestReader *request_reader_new(const Peer *peer)
{
    RequestReader *reader = g_new(RequestReader, 1);

    *reader =
        (RequestReader){ .texts = g_string_sized_new(255), .chunk_end = "", .head.peer = peer };
    http_parser_init(&reader->parser, HTTP_REQUEST);
    reader->parser.data = reader;
    return reader;
}

void request_reader_free(RequestReader *reader)
{
    g_string_free(reader->texts, true);
    free(reader->path);
    g_free(reader);
}

/* Returns the text at `*place`, and moves that to the next. */
static Span take_text(const char **place)
{
    Span text = span_of(*place);

    *place += text.size + 1;
    return text;
}

static void visit_headers(const RequestReader *reader, FieldVisitor *visit, void *data)
{
    const char *place = reader->texts->str;

    take_text(&place);
    while (place < reader->texts->str + reader->texts->len) {
        Span name = take_text(&place);
        visit(data, name, take_text(&place));
    }
}

static void visit_parameter(Span parameter, FieldVisitor *visit, void *data)
{
    g_autofree char *name = g_strndup(parameter.data, parameter.size);
    char *value = name + strcspn(name, "=");
    size_t name_size, value_size;

    if (*value)
        *value++ = '\0';
    char *decoded_name = evhttp_uridecode(name, true, &name_size);
    char *decoded_value = evhttp_uridecode(value, true, &value_size);
    /* A stray `&` gives an empty parameter. */
    if (name_size > 0 || value_size > 0)
        visit(data, (Span){ decoded_name, name_size }, (Span){ decoded_value, value_size });
    free(decoded_name);
    free(decoded_value);
}

static void visit_parameters(const RequestReader *reader, FieldVisitor *visit, void *data)
{
    for (const char *mark = strchr(reader->texts->str, '?'); mark; mark = strchr(mark + 1, '&'))
        visit_parameter((Span){ mark + 1, strcspn(mark + 1, "&") }, visit, data);
}

void request_reader_visit(const RequestReader *reader, HttpFieldKind kind, FieldVisitor *visit,
                          void *data)
{
    if (kind == FIELD_HEADER)
        visit_headers(reader, visit, data);
    else
        visit_parameters(reader, visit, data);
}

static bool is_word(Span text, const char *word)
{
    return text.size == strlen(word) && g_ascii_strcasecmp(text.data, word) == 0;
}

typedef struct {
    const char *name;
    const char *value;
} HeaderLookup;

static void match_header(void *data, Span name, Span value)
{
    HeaderLookup *lookup = data;

    if (!lookup->value && is_word(name, lookup->name))
        lookup->value = value.data;
}

const char *request_reader_header(const RequestReader *reader, const char *name)
{
    HeaderLookup lookup = { name };

    visit_headers(reader, match_header, &lookup);
    return lookup.value;
}

static void end_text(RequestReader *reader)
{
    GString *texts = reader->texts;

    while (reader->part == IN_HEADER_VALUE && g_ascii_isspace(texts->str[texts->len - 1]))
        g_string_truncate(texts, texts->len - 1);
    g_string_append_c(texts, '\0');
}

/* Each text may come in any number of pieces. */
static int add_text(http_parser *parser, RequestPart part, Span piece)
{
    RequestReader *reader = parser->data;

    if (reader->part == IN_BODY)
        return 0;
    if (reader->part != part)
        end_text(reader);
    reader->part = part;
    g_string_append_len(reader->texts, piece.data, (gssize)piece.size);
    if (memchr(piece.data, '\0', piece.size))
        reader->flaw = "a header holds a NUL";
    return reader->flaw != NULL;
}

static int on_target(http_parser *parser, const char *data, size_t size)
{
    return add_text(parser, IN_TARGET, (Span){ data, size });
}

static int on_header_name(http_parser *parser, const char *data, size_t size)
{
    return add_text(parser, IN_HEADER_NAME, (Span){ data, size });
}

static int on_header_value(http_parser *parser, const char *data, size_t size)
{
    return add_text(parser, IN_HEADER_VALUE, (Span){ data, size });
}

static int pause_at(RequestReader *reader, HttpPiece piece)
{
    reader->piece = piece;
    http_parser_pause(&reader->parser, true);
    return 0;
}

/* A proxy in front might take such a request to end elsewhere, so doubtful framing is refused. */
static void note_framing(void *data, Span name, Span value)
{
    RequestReader *reader = data;

    if (memchr(name.data, ' ', name.size))
        reader->flaw = "a header's name holds a space";
    if (is_word(name, "Expect"))
        reader->framing.expects_continue = is_word(value, "100-continue");
    if (!is_word(name, "Transfer-Encoding"))
        return;
    if (!is_word(value, "chunked") || !(reader->parser.flags & F_CHUNKED) ||
        reader->framing.has_body)
        reader->flaw = "the only Transfer-Encoding is chunked, given once";
    else if (reader->parser.http_minor == 0)
        reader->flaw = "HTTP/1.0 has no chunks";
    reader->framing.has_body = true;
}

static void decode_path(RequestReader *reader)
{
    const char *target = reader->texts->str;
    g_autofree char *encoded = g_strndup(target, strcspn(target, "?"));
    size_t size;

    reader->head.path = reader->path = evhttp_uridecode(encoded, false, &size);
    if (size != strlen(reader->path))
        reader->flaw = "the path holds a NUL";
}

static int on_head(http_parser *parser)
{
    RequestReader *reader = parser->data;
    ExchangeHead *head = &reader->head;
    HttpFraming *framing = &reader->framing;

    if (reader->part == IN_HEADER_NAME)
        reader->flaw = "a header has no value";
    else if (parser->http_major != 1)
        reader->flaw = "its version is not 1.0 or 1.1";
    else if (parser->method == HTTP_CONNECT)
        reader->flaw = "Penstock is not a proxy";
    if (reader->flaw)
        return -1;

    end_text(reader);
    reader->part = IN_BODY;
    decode_path(reader);
    visit_headers(reader, note_framing, reader);
    head->method = http_method_str(parser->method);
    head->declared_size = parser->flags & F_CONTENTLENGTH ? parser->content_length : 0;
    head->takes_chunks = parser->http_minor > 0;
    framing->has_body |= head->declared_size > 0;
    framing->expects_continue &= framing->has_body && head->takes_chunks;
    framing->keeps_alive = http_should_keep_alive(parser);
    framing->closes_by_default = parser->http_minor == 0;
    framing->wants_no_body = g_str_equal(head->method, "HEAD");
    return reader->flaw ? -1 : pause_at(reader, PIECE_HEADERS);
}

static int on_body(http_parser *parser, const char *data, size_t size)
{
    RequestReader *reader = parser->data;

    reader->part_of_body = (Span){ data, size };
    return pause_at(reader, PIECE_PART_OF_BODY);
}

static int on_end(http_parser *parser)
{
    return pause_at(parser->data, PIECE_END);
}

static void match_chunk_end(RequestReader *reader, const char *start, const char *end)
{
    for (; start < end && *reader->chunk_end; start++) {
        if (*start != *reader->chunk_end++)
            reader->flaw = "a chunk is longer than its size says";
    }
}

/* http-parser passes over the two bytes after a chunk unseen, so they could be lost data. */
static void check_chunk_end(RequestReader *reader, Span used)
{
    const http_parser *parser = &reader->parser;
    const char *end = used.data + used.size;

    match_chunk_end(reader, used.data, end);
    if (reader->piece == PIECE_PART_OF_BODY && parser->flags & F_CHUNKED &&
        parser->content_length == 0) {
        reader->chunk_end = "\r\n";
        match_chunk_end(reader, reader->part_of_body.data + reader->part_of_body.size, end);
    }
}

HttpPiece request_reader_next(RequestReader *reader, Span *input, Span *part_of_body)
{
    static const http_parser_settings callbacks = {
        .on_url = on_target,
        .on_header_field = on_header_name,
        .on_header_value = on_header_value,
        .on_headers_complete = on_head,
        .on_body = on_body,
        .on_message_complete = on_end,
    };
    /* To http-parser, no bytes mean that the stream has ended. */
    if (input->size == 0)
        return PIECE_NONE;

    reader->piece = PIECE_NONE;
    size_t used = http_parser_execute(&reader->parser, &callbacks, input->data, input->size);
    enum http_errno error = HTTP_PARSER_ERRNO(&reader->parser);
    check_chunk_end(reader, (Span){ input->data, used });
    *input = (Span){ input->data + used, input->size - used };
    if (reader->flaw || (error != HPE_OK && error != HPE_PAUSED))
        return PIECE_INVALID;
    http_parser_pause(&reader->parser, false);
    *part_of_body = reader->part_of_body;
    return reader->piece;
}

uint64_t request_reader_body_ahead(const RequestReader *reader)
{
    uint64_t size = reader->parser.content_length;

    return reader->part == IN_BODY && size != UINT64_MAX ? size : 0;
}

HttpRefusal request_reader_refusal(const RequestReader *reader)
{
    enum http_errno error = HTTP_PARSER_ERRNO(&reader->parser);

    if (error != HPE_HEADER_OVERFLOW)
        return (HttpRefusal){ HTTP_STATUS_BAD_REQUEST, FAULT_BAD_REQUEST,
                              reader->flaw ? reader->flaw : http_errno_description(error) };
    if (reader->part == IN_TARGET)
        return (HttpRefusal){ HTTP_STATUS_URI_TOO_LONG, FAULT_TOO_LARGE,
                              "its URL is longer than max_header" };
    return (HttpRefusal){ HTTP_STATUS_REQUEST_HEADER_FIELDS_TOO_LARGE, FAULT_TOO_LARGE,
                          "its line and headers are longer than max_header" };
}

const HttpFraming *request_reader_framing(const RequestReader *reader)
{
    return &reader->framing;
}

const ExchangeHead *request_reader_head(const RequestReader *reader)
{
    return &reader->head;
}
