/* Whatever the bytes, unpacking stays within max_body, and ends alike in pieces of any size. */
#include "src/record/body_source.h"
#include "src/record/compression/decompressor.h"
#include "src/record/input_limits.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

enum {
    MAX_BODY = 256 * 1024
};

/* NULL if it fails. */
static GString *unpack(const Input *input, size_t piece_size)
{
    g_autoptr(Decompressor) decompressor = decompressor_new(input);
    g_autoptr(GString) text = g_string_new(NULL);
    g_autofree char *piece = g_malloc(piece_size);
    for (ssize_t count = (ssize_t)piece_size; count == (ssize_t)piece_size;) {
        g_autoptr(Fault) fault = NULL;
        count = decompressor_read(decompressor, piece, piece_size, &fault);
        g_assert((count < 0) == (fault != NULL));
        if (fault) {
            g_assert(g_utf8_validate(fault->message, -1, NULL));
            return NULL;
        }
        g_assert(decompressor_position(decompressor) <= source_size(input->source).bytes);
        g_string_append_len(text, piece, count);
    }
    g_assert(text->len <= MAX_BODY);
    return g_steal_pointer(&text);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const InputLimits limits = { MAX_BODY };
    Span bytes = { (const char *)data, size };
    g_autoptr(Spool) body = limits_new_spool(&limits);
    spool_append(body, bytes, NULL);
    SpoolSource source = spool_source_of(body, compression_of_bytes(bytes));
    Input input = { &source.source, .limits = &limits };

    g_autoptr(GString) in_large = unpack(&input, 64 * 1024);
    g_autoptr(GString) in_small = unpack(&input, 301);
    g_assert(!in_large || !in_small || g_string_equal(in_large, in_small));
    return 0;
}
