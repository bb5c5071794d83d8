#include "src/record/compression/stream_codec.h"

#include <bzlib.h>
#include <lzma.h>
#include <zlib.h>
#include <zstd.h>
#include <zstd_errors.h>

enum {
    MEBIBYTE = 1024 * 1024,
    /* Enough for every preset: xz -9 has 64 MiB, and zstd --ultra -22 or --long has 128. */
    MAX_WINDOW_LOG = 27,
    MAX_WINDOW = 1 << MAX_WINDOW_LOG,
};

static void advance(CodecBuffers *buffers, size_t input_left, size_t room_left)
{
    buffers->input.data += buffers->input.size - input_left;
    buffers->input.size = input_left;
    buffers->output += buffers->room - room_left;
    buffers->room = room_left;
}

/* For the libraries that count in 32 bits. Input comes in small blocks. */
static unsigned room_for_call(const CodecBuffers *buffers)
{
    return (unsigned)MIN(buffers->room, UINT_MAX);
}

static CodecState fail_as_damaged(const char *name, const char *cause, Fault **fault)
{
    fault_set(fault, FAULT_BAD_INPUT, "the input is not valid %s: %s", name, cause);
    return CODEC_FAILED;
}

static CodecState fail_for_window(const char *name, Fault **fault)
{
    fault_set(fault, FAULT_TOO_LARGE, "the %s data needs a window of more than %d MiB", name,
              MAX_WINDOW / MEBIBYTE);
    fault_hint(fault, "unpack it first, or compress it with one of %s's levels alone", name);
    return CODEC_FAILED;
}

static CodecState fail_for_memory(const char *name, Fault **fault)
{
    fault_set(fault, FAULT_UNAVAILABLE, "there is no memory for the window of the %s data", name);
    return CODEC_FAILED;
}

static void *gzip_open(void)
{
    enum {
        GZIP_WRAPPER = 16
    };
    z_stream *stream = g_new0(z_stream, 1);
    if (inflateInit2(stream, MAX_WBITS + GZIP_WRAPPER) != Z_OK)
        g_error("out of memory for gzip");
    return stream;
}

static CodecState gzip_decode(void *decoder, CodecBuffers *buffers, Fault **fault)
{
    z_stream *stream = decoder;
    unsigned room = room_for_call(buffers);
    stream->next_in = (Bytef *)buffers->input.data;
    stream->avail_in = (uInt)buffers->input.size;
    stream->next_out = (Bytef *)buffers->output;
    stream->avail_out = room;
    int status = inflate(stream, Z_NO_FLUSH);
    advance(buffers, stream->avail_in, buffers->room - (room - stream->avail_out));

    if (status == Z_OK || status == Z_BUF_ERROR)
        return CODEC_WITHIN_MEMBER;
    if (status != Z_STREAM_END)
        return fail_as_damaged("gzip", stream->msg ? stream->msg : zError(status), fault);
    inflateReset(stream);
    return CODEC_BETWEEN_MEMBERS;
}

static size_t gzip_memory(const void *decoder G_GNUC_UNUSED)
{
    return 1 << MAX_WBITS;
}

static void gzip_close(void *decoder)
{
    inflateEnd(decoder);
    g_free(decoder);
}

static void *zstd_open(void)
{
    ZSTD_DStream *stream = ZSTD_createDStream();
    if (!stream)
        g_error("out of memory for zstd");
    ZSTD_DCtx_setParameter(stream, ZSTD_d_windowLogMax, MAX_WINDOW_LOG);
    return stream;
}

static CodecState zstd_decode(void *decoder, CodecBuffers *buffers, Fault **fault)
{
    ZSTD_inBuffer input = { buffers->input.data, buffers->input.size };
    ZSTD_outBuffer output = { buffers->output, buffers->room };
    size_t status = ZSTD_decompressStream(decoder, &output, &input);
    advance(buffers, input.size - input.pos, output.size - output.pos);

    switch (ZSTD_getErrorCode(status)) {
    case ZSTD_error_no_error:
        return status == 0 ? CODEC_BETWEEN_MEMBERS : CODEC_WITHIN_MEMBER;
    case ZSTD_error_frameParameter_windowTooLarge:
        return fail_for_window("zstd", fault);
    case ZSTD_error_memory_allocation:
        return fail_for_memory("zstd", fault);
    default:
        return fail_as_damaged("zstd", ZSTD_getErrorName(status), fault);
    }
}

static size_t zstd_memory(const void *decoder)
{
    return ZSTD_sizeof_DStream(decoder);
}

static void zstd_close(void *decoder)
{
    ZSTD_freeDStream(decoder);
}

static void *xz_open(void)
{
    lzma_stream *stream = g_new0(lzma_stream, 1);
    if (lzma_stream_decoder(stream, MAX_WINDOW + MEBIBYTE, LZMA_CONCATENATED) != LZMA_OK)
        g_error("out of memory for xz");
    return stream;
}

/* The library goes from member to member by itself, since padding may lie between them. */
static CodecState xz_decode(void *decoder, CodecBuffers *buffers, Fault **fault)
{
    lzma_stream *stream = decoder;
    stream->next_in = (const uint8_t *)buffers->input.data;
    stream->avail_in = buffers->input.size;
    stream->next_out = (uint8_t *)buffers->output;
    stream->avail_out = buffers->room;
    lzma_ret status = lzma_code(stream, buffers->input_ends ? LZMA_FINISH : LZMA_RUN);
    advance(buffers, stream->avail_in, stream->avail_out);

    switch (status) {
    case LZMA_OK:
    case LZMA_BUF_ERROR:
        return CODEC_WITHIN_MEMBER;
    case LZMA_STREAM_END:
        return CODEC_BETWEEN_MEMBERS;
    case LZMA_MEMLIMIT_ERROR:
        return fail_for_window("xz", fault);
    case LZMA_MEM_ERROR:
        return fail_for_memory("xz", fault);
    default:
        return fail_as_damaged("xz", status == LZMA_FORMAT_ERROR ? "bad header" : "damaged data",
                               fault);
    }
}

static size_t xz_memory(const void *decoder)
{
    return (size_t)lzma_memusage(decoder);
}

static void xz_close(void *decoder)
{
    lzma_end(decoder);
    g_free(decoder);
}

static void bzip2_start(bz_stream *stream)
{
    if (BZ2_bzDecompressInit(stream, 0, 0) != BZ_OK)
        g_error("out of memory for bzip2");
}

static void *bzip2_open(void)
{
    bz_stream *stream = g_new0(bz_stream, 1);
    bzip2_start(stream);
    return stream;
}

static CodecState bzip2_decode(void *decoder, CodecBuffers *buffers, Fault **fault)
{
    bz_stream *stream = decoder;
    unsigned room = room_for_call(buffers);
    stream->next_in = (char *)buffers->input.data;
    stream->avail_in = (unsigned)buffers->input.size;
    stream->next_out = buffers->output;
    stream->avail_out = room;
    int status = BZ2_bzDecompress(stream);
    advance(buffers, stream->avail_in, buffers->room - (room - stream->avail_out));

    if (status == BZ_OK)
        return CODEC_WITHIN_MEMBER;
    if (status == BZ_MEM_ERROR)
        return fail_for_memory("bzip2", fault);
    if (status != BZ_STREAM_END)
        return fail_as_damaged(
            "bzip2", status == BZ_DATA_ERROR_MAGIC ? "bad header" : "damaged data", fault);
    BZ2_bzDecompressEnd(stream);
    bzip2_start(stream);
    return CODEC_BETWEEN_MEMBERS;
}

/* Four bytes for each of the 900,000 in the largest block. */
static size_t bzip2_memory(const void *decoder G_GNUC_UNUSED)
{
    return 3600000;
}

static void bzip2_close(void *decoder)
{
    BZ2_bzDecompressEnd(decoder);
    g_free(decoder);
}

const StreamCodec *stream_codec_for(Compression compression)
{
    static const StreamCodec codecs[COMPRESSION_ZIP + 1] = {
        [COMPRESSION_GZIP] = { gzip_open, gzip_decode, gzip_memory, gzip_close },
        [COMPRESSION_ZSTD] = { zstd_open, zstd_decode, zstd_memory, zstd_close },
        [COMPRESSION_XZ] = { xz_open, xz_decode, xz_memory, xz_close },
        [COMPRESSION_BZIP2] = { bzip2_open, bzip2_decode, bzip2_memory, bzip2_close },
    };
    return codecs[compression].open ? &codecs[compression] : NULL;
}
