#include "src/http/response_writer.h"

#include <event2/util.h>
#include <http_parser.h>
#include <inttypes.h>
#include <time.h>

enum {
    BLOCK_SIZE = 64 * 1024,
    ROOM_FOR_HEADERS = 256,
};

struct ResponseWriter {
    GString *bytes;
    size_t consumed;
    HttpOutput after_bytes; /* OUTPUT_READY while the stream has more */

    StreamReader *read;
    void *reader_data;
    bool in_chunks;
    uint64_t size_left; /* unless it is in chunks */
};

ResponseWriter *response_writer_new(void)
{
    ResponseWriter *writer = g_new(ResponseWriter, 1);

    *writer = (ResponseWriter){ g_string_sized_new(ROOM_FOR_HEADERS), 0, OUTPUT_PAUSED };
    return writer;
}

void response_writer_free(ResponseWriter *writer)
{
    g_string_free(writer->bytes, true);
    g_free(writer);
}

void response_writer_continue(ResponseWriter *writer)
{
    g_string_append(writer->bytes, "HTTP/1.1 100 Continue\r\n\r\n");
}

static const char *current_date(void)
{
    static char text[32];
    static time_t formatted;
    time_t now = time(NULL);
    struct tm fields;

    if (now != formatted)
        evutil_date_rfc1123(text, sizeof text, gmtime_r(&now, &fields));
    formatted = now;
    return text;
}

static void add_header(GString *bytes, const char *name, const char *value)
{
    if (!value)
        return;
    g_string_append(g_string_append(bytes, name), ": ");
    g_string_append(g_string_append(bytes, value), "\r\n");
}

static void add_head(ResponseWriter *writer, const HttpResponse *response, const char *connection)
{
    GString *bytes = writer->bytes;
    char text[64];

    g_snprintf(text, sizeof text, "HTTP/1.1 %u %s\r\n", response->status,
               http_status_str(response->status));
    g_string_append(bytes, text);
    add_header(bytes, "Date", current_date());
    add_header(bytes, "Connection", connection);
    for (size_t i = 0; i < G_N_ELEMENTS(response->headers); i++)
        add_header(bytes, response->headers[i][0], response->headers[i][1]);
    g_snprintf(text, sizeof text, "%" PRIu64, writer->size_left);
    add_header(bytes, "Content-Length", writer->in_chunks ? NULL : text);
    add_header(bytes, "Transfer-Encoding", writer->in_chunks ? "chunked" : NULL);
    g_string_append(bytes, "\r\n");
}

void response_writer_start(ResponseWriter *writer, const HttpResponse *response,
                           const HttpFraming *request, bool is_last)
{
    g_autoptr(GString) text = response->text;
    const char *keep_alive = request->closes_by_default ? "keep-alive" : NULL;

    writer->read = response->read;
    writer->reader_data = response->reader_data;
    writer->in_chunks = !text && response->size == 0;
    writer->size_left = text ? text->len : response->size;
    writer->after_bytes = text || request->wants_no_body ? OUTPUT_COMPLETE : OUTPUT_READY;
    add_head(writer, response, is_last ? "close" : keep_alive);
    if (text && !request->wants_no_body)
        g_string_append_len(writer->bytes, text->str, (gssize)text->len);
}

/* Appends what the stream gives, and returns that count or the stream's state. */
static ssize_t read_stream(ResponseWriter *writer, size_t most)
{
    GString *bytes = writer->bytes;
    size_t start = bytes->len;

    g_string_set_size(bytes, start + most);
    ssize_t count = writer->read(writer->reader_data, bytes->str + start, most);
    g_string_truncate(bytes, start + (size_t)MAX(count, 0));
    return count;
}

static void read_sized_block(ResponseWriter *writer)
{
    ssize_t count = read_stream(writer, MIN(writer->size_left, BLOCK_SIZE));

    writer->size_left -= (size_t)MAX(count, 0);
    if (count < 0)
        writer->after_bytes = OUTPUT_CUT;
    else if (writer->size_left == 0)
        writer->after_bytes = OUTPUT_COMPLETE;
}

static void read_chunk(ResponseWriter *writer)
{
    ssize_t count = read_stream(writer, BLOCK_SIZE);
    char size[24];

    if (count > 0 || count == STREAM_END) {
        g_snprintf(size, sizeof size, "%zx\r\n", writer->bytes->len);
        g_string_append(g_string_prepend(writer->bytes, size), "\r\n");
    }
    if (count < 0)
        writer->after_bytes = count == STREAM_END ? OUTPUT_COMPLETE : OUTPUT_CUT;
}

HttpOutput response_writer_peek(ResponseWriter *writer, Span *bytes)
{
    if (writer->consumed == writer->bytes->len && writer->after_bytes == OUTPUT_READY) {
        g_string_truncate(writer->bytes, 0);
        writer->consumed = 0;
        if (writer->in_chunks)
            read_chunk(writer);
        else
            read_sized_block(writer);
    }
    *bytes = (Span){ writer->bytes->str + writer->consumed, writer->bytes->len - writer->consumed };
    if (bytes->size > 0)
        return OUTPUT_READY;
    return writer->after_bytes == OUTPUT_READY ? OUTPUT_PAUSED : writer->after_bytes;
}

void response_writer_consume(ResponseWriter *writer, size_t size)
{
    writer->consumed += size;
}
