#include "src/record/decompressor.h"

#include <zlib.h>

#include "src/record/input_limits.h"

typedef struct {
    z_stream stream;
    bool within_member;
    char deflated[32 * 1024];
} Gzip;

struct Decompressor {
    const Input *input;
    int64_t position;
    int64_t delivered;
    Gzip *gzip; /* or NULL */
};

Decompressor *decompressor_new(const Input *input)
{
    enum {
        GZIP_WRAPPER = 16
    };
    Decompressor *reader = g_new(Decompressor, 1);
    *reader = (Decompressor){ .input = input };
    if (source_size(input->source).is_compressed) {
        reader->gzip = g_new0(Gzip, 1);
        if (inflateInit2(&reader->gzip->stream, MAX_WBITS + GZIP_WRAPPER) != Z_OK)
            g_error("out of memory for gzip");
    }
    return reader;
}

void decompressor_free(Decompressor *reader)
{
    if (reader->gzip)
        inflateEnd(&reader->gzip->stream);
    g_free(reader->gzip);
    g_free(reader);
}

static ssize_t read_source(Decompressor *reader, char *buffer, size_t size, Fault **fault)
{
    ssize_t count = source_read_bytes(reader->input->source, reader->position, buffer, size, fault);
    reader->position += MAX(count, 0);
    return count;
}

static bool inflate_some(Decompressor *reader, Fault **fault)
{
    Gzip *gzip = reader->gzip;
    z_stream *stream = &gzip->stream;
    if (stream->avail_in == 0) {
        ssize_t count = read_source(reader, gzip->deflated, sizeof gzip->deflated, fault);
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

static ssize_t read_gzip(Decompressor *reader, char *buffer, size_t size, Fault **fault)
{
    z_stream *stream = &reader->gzip->stream;
    stream->next_out = (Bytef *)buffer;
    stream->avail_out = (uInt)size;
    while (stream->avail_out > 0 && (reader->gzip->within_member || stream->avail_in > 0 ||
                                     reader->position < source_size(reader->input->source).bytes)) {
        if (!inflate_some(reader, fault))
            return -1;
    }
    return (ssize_t)(size - stream->avail_out);
}

ssize_t decompressor_read(Decompressor *reader, char *buffer, size_t size, Fault **fault)
{
    ssize_t count = (reader->gzip ? read_gzip : read_source)(reader, buffer, size, fault);
    reader->delivered += MAX(count, 0);
    return check_body_size(reader->delivered, reader->input->limits, fault) ? count : -1;
}

int64_t decompressor_position(const Decompressor *reader)
{
    return reader->position;
}
