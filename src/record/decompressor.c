#include "src/record/decompressor.h"

#include <zlib.h>

#include "src/record/input_limits.h"

typedef struct {
    z_stream stream;
    bool within_member;
    char deflated[32 * 1024];
} Gzip;

struct Decompressor {
    const Spool *spool;
    int64_t position;
    int64_t delivered;
    const InputLimits *limits;
    Gzip *gzip; /* or NULL */
};

Decompressor *decompressor_new(const Input *input)
{
    enum {
        GZIP_WRAPPER = 16
    };
    Decompressor *body = g_new0(Decompressor, 1);
    body->spool = input->body;
    body->limits = input->limits;
    if (input->gzip) {
        body->gzip = g_new0(Gzip, 1);
        if (inflateInit2(&body->gzip->stream, MAX_WBITS + GZIP_WRAPPER) != Z_OK)
            g_error("out of memory for gzip");
    }
    return body;
}

void decompressor_free(Decompressor *body)
{
    if (body->gzip)
        inflateEnd(&body->gzip->stream);
    g_free(body->gzip);
    g_free(body);
}

static ssize_t read_spool(Decompressor *body, char *buffer, size_t size, Fault **fault)
{
    ssize_t count = spool_read(body->spool, body->position, buffer, size, fault);
    body->position += MAX(count, 0);
    return count;
}

static bool inflate_some(Decompressor *body, Fault **fault)
{
    Gzip *gzip = body->gzip;
    z_stream *stream = &gzip->stream;
    if (stream->avail_in == 0) {
        ssize_t count = read_spool(body, gzip->deflated, sizeof gzip->deflated, fault);
        if (count < 0)
            return false;
        stream->next_in = (Bytef *)gzip->deflated;
        stream->avail_in = (uInt)count;
    }
    int status = inflate(stream, Z_NO_FLUSH);
    if (status == Z_BUF_ERROR)
        return fault_set(fault, FAULT_BAD_INPUT, "the gzip data is cut short");
    if (status != Z_OK && status != Z_STREAM_END)
        return fault_set(fault, FAULT_BAD_INPUT, "the input is not valid gzip: %s",
                         stream->msg ? stream->msg : zError(status));
    /* Concatenated gzip files are one valid file with several members. */
    gzip->within_member = status == Z_OK;
    if (!gzip->within_member)
        inflateReset(stream);
    return true;
}

static ssize_t read_gzip(Decompressor *body, char *buffer, size_t size, Fault **fault)
{
    z_stream *stream = &body->gzip->stream;
    stream->next_out = (Bytef *)buffer;
    stream->avail_out = (uInt)size;
    while (stream->avail_out > 0 && (body->gzip->within_member || stream->avail_in > 0 ||
                                     body->position < spool_size(body->spool))) {
        if (!inflate_some(body, fault))
            return -1;
    }
    return (ssize_t)(size - stream->avail_out);
}

ssize_t decompressor_read(Decompressor *body, char *buffer, size_t size, Fault **fault)
{
    ssize_t count = (body->gzip ? read_gzip : read_spool)(body, buffer, size, fault);
    body->delivered += MAX(count, 0);
    return check_body_size(body->delivered, body->limits, fault) ? count : -1;
}

int64_t decompressor_position(const Decompressor *body)
{
    return body->position;
}
