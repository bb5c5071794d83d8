/* Any bytes are read as the same requests, however they are cut into pieces on the way. */
#include "src/http/request_reader.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void add_field(void *transcript, Span name, Span value)
{
    g_string_append_c(g_string_append_len(transcript, name.data, (gssize)name.size), '=');
    g_string_append_c(g_string_append_len(transcript, value.data, (gssize)value.size), '\n');
}

static void add_head(GString *transcript, const RequestReader *reader)
{
    const ExchangeHead *head = request_reader_head(reader);

    g_string_append_printf(transcript, "%s %s %" G_GUINT64_FORMAT " %d\n", head->method, head->path,
                           head->declared_size, request_reader_framing(reader)->has_body);
    request_reader_visit(reader, FIELD_PARAMETER, add_field, transcript);
    request_reader_visit(reader, FIELD_HEADER, add_field, transcript);
}

/* Of the requests that are complete. */
static GString *transcribe(Span rest, size_t piece_size)
{
    GString *transcript = g_string_new(NULL);
    RequestReader *reader = request_reader_new(NULL);
    size_t complete = 0;

    for (HttpPiece piece = PIECE_NONE; rest.size > 0 && piece != PIECE_INVALID;) {
        Span input = { rest.data, MIN(rest.size, piece_size) }, body;
        piece = request_reader_next(reader, &input, &body);
        rest = (Span){ input.data, rest.size - (size_t)(input.data - rest.data) };
        if (piece == PIECE_HEADERS)
            add_head(transcript, reader);
        if (piece == PIECE_PART_OF_BODY)
            g_string_append_len(transcript, body.data, (gssize)body.size);
        if (piece == PIECE_END) {
            complete = transcript->len;
            request_reader_free(reader);
            reader = request_reader_new(NULL);
        }
    }
    request_reader_free(reader);
    return g_string_truncate(transcript, complete);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    Span input = { (const char *)data, size };
    g_autoptr(GString) whole = transcribe(input, size);
    g_autoptr(GString) in_pieces = transcribe(input, 1 + size % 7);

    g_assert(g_string_equal(whole, in_pieces));
    return 0;
}
