#include "src/record/parquet/page_cursor.h"

static bool load_dictionary(PageCursor *cursor, PageReader *reader, const PageHeader *header,
                            Fault **fault)
{
    if (cursor->dictionary.page)
        return parquet_fail_damaged("a column has two dictionaries", fault);
    if (header->encoding != ENCODING_PLAIN && header->encoding != ENCODING_PLAIN_DICTIONARY)
        return parquet_fail_damaged("a dictionary is not plainly encoded", fault);
    char *page = page_read_body(reader, header, cursor->codec, fault);
    if (!page)
        return false;
    const ParquetType *type = &cursor->column->type;
    size_t size = (size_t)header->plain_size;
    uint32_t count = (uint32_t)header->entry_count;
    cursor->dictionary_memory = size + (type->width ? 0 : count * sizeof(uint32_t));
    return dictionary_load(&cursor->dictionary, type, page, size, count, fault);
}

static RleDecoder levels_of(Span runs, int max_level)
{
    if (max_level == 0)
        return rle_decoder_of_zeros();
    return rle_decoder_of(runs, (int)g_bit_storage((gulong)max_level));
}

static bool take_v1_levels(Span *rest, int64_t encoding, int max_level, uint64_t count,
                           RleDecoder *levels)
{
    Span bytes = { 0 };
    if (max_level == 0 || (encoding == ENCODING_RLE && take_counted_bytes(rest, &bytes))) {
        *levels = levels_of(bytes, max_level);
        return true;
    }
    guint width = g_bit_storage((gulong)max_level);
    if (encoding != ENCODING_BIT_PACKED ||
        !take_bytes(rest, (count * width + CHAR_BIT - 1) / CHAR_BIT, &bytes))
        return false;
    *levels = rle_decoder_of_bits(bytes.data, RUN_PACKED_HIGH_FIRST, (int)width, count);
    return true;
}

static bool take_v2_levels(Span *rest, int64_t size, int max_level, RleDecoder *levels)
{
    Span runs;
    if (!take_bytes(rest, (uint64_t)size, &runs))
        return false;
    *levels = levels_of(runs, max_level);
    return true;
}

static bool take_levels(PageCursor *cursor, const PageHeader *header, Span *rest)
{
    int repetition = cursor->column->repetition;
    int definition = cursor->column->definition;
    uint64_t count = (uint64_t)header->entry_count;
    if (header->type == PAGE_DATA_V2)
        return take_v2_levels(rest, header->repetition_size, repetition, &cursor->repetitions) &&
               take_v2_levels(rest, header->definition_size, definition, &cursor->definitions);
    return take_v1_levels(rest, header->repetition_encoding, repetition, count,
                          &cursor->repetitions) &&
           take_v1_levels(rest, header->definition_encoding, definition, count,
                          &cursor->definitions);
}

static void drop_page(PageCursor *cursor)
{
    g_clear_pointer(&cursor->page, g_free);
    value_decoder_clear(&cursor->values);
    cursor->page_memory = 0;
}

static bool load_data(PageCursor *cursor, PageReader *reader, const PageHeader *header,
                      Fault **fault)
{
    drop_page(cursor);
    cursor->page = page_read_body(reader, header, cursor->codec, fault);
    if (!cursor->page)
        return false;
    Span rest = { cursor->page, (size_t)header->plain_size };
    cursor->page_memory = rest.size;
    cursor->left_in_page = header->entry_count;
    if (!take_levels(cursor, header, &rest))
        return parquet_fail_damaged("a page's levels cannot be decoded", fault);
    return value_decoder_start(&cursor->values, &cursor->column->type, header->encoding, rest,
                               &cursor->dictionary, fault);
}

bool page_cursor_load(PageCursor *cursor, PageReader *reader, const PageHeader *header,
                      Fault **fault)
{
    if (header->type == PAGE_DICTIONARY)
        return load_dictionary(cursor, reader, header, fault);
    bool has_data = header->type == PAGE_DATA || header->type == PAGE_DATA_V2;
    if (!has_data || header->entry_count == 0)
        return true;
    return load_data(cursor, reader, header, fault);
}

void page_cursor_clear(PageCursor *cursor)
{
    drop_page(cursor);
    dictionary_clear(&cursor->dictionary);
    cursor->dictionary_memory = 0;
}
