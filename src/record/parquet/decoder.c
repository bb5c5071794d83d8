#include "src/record/parquet/decoder.h"

#include <inttypes.h>

static bool index_dictionary(PageDictionary *dictionary, size_t size)
{
    Span rest = { dictionary->page, size };
    Span entry;
    if (dictionary->count > size / sizeof(uint32_t))
        return false;
    dictionary->offsets = g_new(uint32_t, dictionary->count);
    for (uint32_t i = 0; i < dictionary->count; i++) {
        dictionary->offsets[i] = (uint32_t)(size - rest.size);
        if (!take_counted_bytes(&rest, &entry))
            return false;
    }
    return true;
}

bool dictionary_load(PageDictionary *dictionary, const ParquetType *type, char *page, size_t size,
                     uint32_t count, Fault **fault)
{
    dictionary->page = page;
    dictionary->count = count;
    bool is_whole = type->width ? count <= size / type->width : index_dictionary(dictionary, size);
    return is_whole || parquet_fail_damaged("a dictionary has fewer values than it says", fault);
}

void dictionary_clear(PageDictionary *dictionary)
{
    g_free(dictionary->page);
    g_free(dictionary->offsets);
    *dictionary = (PageDictionary){ 0 };
}

static bool read_nothing(ValueDecoder *decoder G_GNUC_UNUSED, Span *value G_GNUC_UNUSED)
{
    return false;
}

static bool read_plain_fixed(ValueDecoder *decoder, Span *value)
{
    return take_bytes(&decoder->rest, decoder->width, value);
}

static bool read_plain_string(ValueDecoder *decoder, Span *value)
{
    return take_counted_bytes(&decoder->rest, value);
}

static bool read_boolean(ValueDecoder *decoder, Span *value)
{
    uint32_t truth;
    if (!rle_read(&decoder->runs, &truth) || truth > 1)
        return false;
    *value = (Span){ truth ? "\1" : "\0", 1 };
    return true;
}

static bool read_dictionary_entry(ValueDecoder *decoder, Span *value)
{
    const PageDictionary *dictionary = decoder->dictionary;
    if (!rle_read(&decoder->runs, &decoder->index) || decoder->index >= dictionary->count)
        return false;
    if (decoder->width) {
        *value = (Span){ dictionary->page + decoder->index * decoder->width, decoder->width };
    } else {
        const char *entry = dictionary->page + dictionary->offsets[decoder->index];
        *value = (Span){ entry + sizeof(uint32_t), read_uint32(entry) };
    }
    return true;
}

static bool read_delta_integer(ValueDecoder *decoder, Span *value)
{
    if (!delta_read(&decoder->numbers, &decoder->number))
        return false;
    decoder->number = GUINT64_TO_LE(decoder->number);
    *value = (Span){ (const char *)&decoder->number, decoder->width };
    return true;
}

static bool read_sized_string(ValueDecoder *decoder, Span *value)
{
    uint64_t size;
    return delta_read(&decoder->numbers, &size) &&
           take_bytes(&decoder->rest, (uint32_t)size, value);
}

/* Each starts with some bytes of the one before. */
static bool read_prefixed_string(ValueDecoder *decoder, Span *value)
{
    GString *joined = decoder->joined;
    uint64_t shared;
    Span suffix;
    if (!delta_read(&decoder->prefixes, &shared) || (uint32_t)shared > joined->len ||
        !read_sized_string(decoder, &suffix))
        return false;
    g_string_truncate(joined, (uint32_t)shared);
    g_string_append_len(joined, suffix.data, (gssize)suffix.size);
    *value = (Span){ joined->str, joined->len };
    return !decoder->width || joined->len == decoder->width;
}

/* The page has every value's first byte, then every value's second, and so on. */
static bool read_split_value(ValueDecoder *decoder, Span *value)
{
    size_t count = decoder->rest.size / decoder->width;
    if (decoder->streams_read == count)
        return false;
    const char *first = decoder->rest.data + decoder->streams_read++;
    char *joined = decoder->joined->str;
    for (size_t i = 0; i < decoder->width; i++)
        joined[i] = first[i * count];
    *value = (Span){ joined, decoder->width };
    return true;
}

static bool start_plain(ValueDecoder *decoder)
{
    decoder->read = decoder->width ? read_plain_fixed : read_plain_string;
    return true;
}

static bool start_plain_booleans(ValueDecoder *decoder)
{
    Span bits = decoder->rest;
    decoder->runs = rle_decoder_of_bits(bits.data, RUN_PACKED, 1, (uint64_t)bits.size * CHAR_BIT);
    decoder->read = read_boolean;
    return true;
}

static bool start_rle_booleans(ValueDecoder *decoder)
{
    Span runs;
    if (!take_counted_bytes(&decoder->rest, &runs))
        return false;
    decoder->runs = rle_decoder_of(runs, 1);
    decoder->read = read_boolean;
    return true;
}

static bool start_dictionary_indices(ValueDecoder *decoder)
{
    Span width;
    if (!take_bytes(&decoder->rest, 1, &width) || (guchar)*width.data > MAX_RLE_WIDTH)
        return false;
    decoder->runs = rle_decoder_of(decoder->rest, (guchar)*width.data);
    decoder->read = read_dictionary_entry;
    return true;
}

static bool start_delta_integers(ValueDecoder *decoder)
{
    decoder->read = read_delta_integer;
    return delta_start(&decoder->numbers, decoder->rest);
}

static bool take_deltas(Span *rest, DeltaDecoder *deltas)
{
    return delta_start(deltas, *rest) && delta_find_end(deltas, rest);
}

static bool start_sized_strings(ValueDecoder *decoder)
{
    decoder->read = read_sized_string;
    return take_deltas(&decoder->rest, &decoder->numbers);
}

static bool start_prefixed_strings(ValueDecoder *decoder)
{
    decoder->read = read_prefixed_string;
    decoder->joined = g_string_new(NULL);
    return take_deltas(&decoder->rest, &decoder->prefixes) &&
           take_deltas(&decoder->rest, &decoder->numbers);
}

static bool start_split_values(ValueDecoder *decoder)
{
    if (decoder->rest.size == 0 || decoder->rest.size % decoder->width != 0)
        return false;
    decoder->read = read_split_value;
    decoder->joined = g_string_sized_new(decoder->width);
    return true;
}

static const struct {
    PageEncoding encoding;
    guint physicals; /* those that it can encode */
    bool (*start)(ValueDecoder *decoder);
} decoders[] = {
    { ENCODING_PLAIN, ~STORED_AS(BOOLEAN), start_plain },
    { ENCODING_PLAIN, STORED_AS(BOOLEAN), start_plain_booleans },
    { ENCODING_RLE, STORED_AS(BOOLEAN), start_rle_booleans },
    { ENCODING_PLAIN_DICTIONARY, ~STORED_AS(BOOLEAN), start_dictionary_indices },
    { ENCODING_RLE_DICTIONARY, ~STORED_AS(BOOLEAN), start_dictionary_indices },
    { ENCODING_DELTA, STORED_AS(INT32) | STORED_AS(INT64), start_delta_integers },
    { ENCODING_DELTA_LENGTH, STORED_AS(BYTES), start_sized_strings },
    { ENCODING_DELTA_BYTES, STORED_AS(BYTES) | STORED_AS(FIXED_BYTES), start_prefixed_strings },
    { ENCODING_BYTE_STREAM_SPLIT, ~(STORED_AS(BOOLEAN) | STORED_AS(BYTES)), start_split_values },
};

static bool fail_for_encoding(int64_t encoding, Fault **fault)
{
    if (encoding == ENCODING_ALP)
        fault_set(fault, FAULT_BAD_INPUT, "the Parquet encoding ALP is not supported");
    else
        fault_set(fault, FAULT_BAD_INPUT,
                  "the Parquet encoding %" PRId64 " is not known for this type", encoding);
    return fault_hint(fault, "write the file with its writer's default encodings");
}

bool value_decoder_start(ValueDecoder *decoder, const ParquetType *type, int64_t encoding,
                         Span data, const PageDictionary *dictionary, Fault **fault)
{
    decoder->index = NOT_IN_DICTIONARY;
    decoder->width = type->width;
    decoder->rest = data;
    decoder->dictionary = dictionary;
    for (size_t i = 0; i < G_N_ELEMENTS(decoders); i++) {
        if (decoders[i].encoding != encoding || !(decoders[i].physicals & 1U << type->physical))
            continue;
        /* A page of nulls may lack even its encoding's header, so only reading a value fails. */
        if (!decoders[i].start(decoder))
            decoder->read = read_nothing;
        return true;
    }
    return fail_for_encoding(encoding, fault);
}

void value_decoder_clear(ValueDecoder *decoder)
{
    if (decoder->joined)
        g_string_free(decoder->joined, true);
    memset(decoder, 0, sizeof *decoder);
}
