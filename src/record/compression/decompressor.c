#include "src/record/compression/decompressor.h"

#include "src/record/compression/stream_codec.h"
#include "src/record/compression/zip.h"
#include "src/record/input_limits.h"
#include "src/record/memory_budget.h"

typedef struct {
    const StreamCodec *codec;
    void *decoder;
    CodecState state;
    CodecBuffers buffers;
    MemoryBudget budget;
    char packed[32 * 1024];
} PackedStream;

struct Decompressor {
    const Input *input;
    SourceSize size;
    int64_t position;
    int64_t delivered;
    PackedStream *stream; /* at most one of these two */
    ZipReader *zip;
};

Decompressor *decompressor_new(const Input *input)
{
    Decompressor *reader = g_new(Decompressor, 1);
    *reader = (Decompressor){ input, source_size(input->source) };
    const StreamCodec *codec = stream_codec_for(reader->size.compression);
    if (codec) {
        reader->stream = g_new(PackedStream, 1);
        *reader->stream = (PackedStream){ codec, codec->open(), CODEC_BETWEEN_MEMBERS,
                                          .budget.request = input->limits };
    }
    return reader;
}

void decompressor_free(Decompressor *reader)
{
    if (reader->stream) {
        reader->stream->codec->close(reader->stream->decoder);
        memory_budget_release(&reader->stream->budget);
        g_free(reader->stream);
    }
    g_clear_pointer(&reader->zip, zip_reader_free);
    g_free(reader);
}

static ssize_t read_source(Decompressor *reader, char *buffer, size_t size, Fault **fault)
{
    ssize_t count = source_read_bytes(reader->input->source, reader->position, buffer, size, fault);
    reader->position += MAX(count, 0);
    return count;
}

static bool refill_stream(Decompressor *reader, Fault **fault)
{
    PackedStream *stream = reader->stream;
    if (stream->buffers.input.size > 0 || stream->buffers.input_ends)
        return true;
    ssize_t count = read_source(reader, stream->packed, sizeof stream->packed, fault);
    stream->buffers.input = (Span){ stream->packed, (size_t)MAX(count, 0) };
    stream->buffers.input_ends = reader->position == reader->size.bytes;
    return count >= 0;
}

static bool decode_some(Decompressor *reader, Fault **fault)
{
    PackedStream *stream = reader->stream;
    CodecBuffers before = stream->buffers;
    stream->state = stream->codec->decode(stream->decoder, &stream->buffers, fault);
    bool is_stuck = stream->state == CODEC_WITHIN_MEMBER && stream->buffers.room == before.room &&
                    stream->buffers.input.size == before.input.size;
    if (is_stuck)
        return fault_set(fault, FAULT_BAD_INPUT, "the %s data is cut short",
                         compression_name(reader->size.compression));
    return stream->state != CODEC_FAILED;
}

/* A window takes memory only as it is filled, so a small body may declare a large one. */
static bool reserve_window(Decompressor *reader, size_t coming, Fault **fault)
{
    PackedStream *stream = reader->stream;
    size_t window = stream->codec->memory(stream->decoder);
    return memory_budget_reserve(&stream->budget, MIN(window, (size_t)reader->delivered + coming),
                                 fault);
}

static ssize_t read_stream(Decompressor *reader, char *buffer, size_t size, Fault **fault)
{
    PackedStream *stream = reader->stream;
    CodecBuffers *buffers = &stream->buffers;
    buffers->output = buffer;
    buffers->room = size;
    while (buffers->room > 0) {
        if (!refill_stream(reader, fault))
            return -1;
        if (buffers->input.size == 0 && stream->state == CODEC_BETWEEN_MEMBERS)
            break;
        if (!decode_some(reader, fault))
            return -1;
    }
    size_t count = size - buffers->room;
    return reserve_window(reader, count, fault) ? (ssize_t)count : -1;
}

static bool open_zip(Decompressor *reader, Fault **fault)
{
    g_auto(GStrv) names = zip_list(reader->input->source, fault);
    if (!names || !zip_check_one_file(names, fault))
        return false;
    const char *name;
    reader->zip = zip_reader_new(reader->input->source, fault);
    return reader->zip && zip_reader_next(reader->zip, &name, fault);
}

static ssize_t read_zip(Decompressor *reader, char *buffer, size_t size, Fault **fault)
{
    if (!reader->zip && !open_zip(reader, fault))
        return -1;
    ssize_t count = zip_reader_read(reader->zip, buffer, size, fault);
    reader->position = zip_reader_position(reader->zip);
    return count;
}

static bool check_is_no_tar(Span head, Fault **fault)
{
    enum {
        MAGIC_OFFSET = 257,
        MAGIC_SIZE = 8
    };
    if (head.size < MAGIC_OFFSET + MAGIC_SIZE)
        return true;
    const char *magic = head.data + MAGIC_OFFSET;
    if (memcmp(magic, "ustar\00000", MAGIC_SIZE) != 0 && memcmp(magic, "ustar  ", MAGIC_SIZE) != 0)
        return true;
    fault_set(fault, FAULT_BAD_INPUT, "the input is a tar archive");
    return fault_hint(fault, "unpack it, and give put the directory");
}

ssize_t decompressor_read(Decompressor *reader, char *buffer, size_t size, Fault **fault)
{
    ssize_t count;
    if (reader->size.compression == COMPRESSION_NONE)
        count = read_source(reader, buffer, size, fault);
    else if (reader->stream)
        count = read_stream(reader, buffer, size, fault);
    else
        count = read_zip(reader, buffer, size, fault);
    if (count < 0)
        return -1;

    if (reader->delivered == 0 && !check_is_no_tar((Span){ buffer, (size_t)count }, fault))
        return -1;
    reader->delivered += count;
    return check_body_size(reader->delivered, reader->input->limits, fault) ? count : -1;
}

int64_t decompressor_position(const Decompressor *reader)
{
    return reader->position;
}
