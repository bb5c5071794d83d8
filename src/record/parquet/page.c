#include "src/record/parquet/page.h"

#include <zlib.h>

#include "src/record/input_limits.h"
#include "src/record/parquet/bits.h"
#include "src/record/parquet/thrift.h"

enum {
    BUFFER_SIZE = 2048,
    /* The limit is this or max_record, whichever is larger. DuckDB ends a page past 100 MiB. */
    LARGE_PAGE = 128 * 1024 * 1024,
};

#define NO_CHECKSUM INT64_MAX
#define AT(member) offsetof(PageHeader, member)

static const ThriftField data_fields[] = {
    { 1, THRIFT_NUMBER, AT(entry_count) },
    { 2, THRIFT_NUMBER, AT(encoding) },
    { 3, THRIFT_NUMBER, AT(definition_encoding) },
    { 4, THRIFT_NUMBER, AT(repetition_encoding) },
    { 0 },
};

static const ThriftField dictionary_fields[] = {
    { 1, THRIFT_NUMBER, AT(entry_count) },
    { 2, THRIFT_NUMBER, AT(encoding) },
    { 0 },
};

static const ThriftField data_v2_fields[] = {
    { 1, THRIFT_NUMBER, AT(entry_count) },     { 4, THRIFT_NUMBER, AT(encoding) },
    { 5, THRIFT_NUMBER, AT(definition_size) }, { 6, THRIFT_NUMBER, AT(repetition_size) },
    { 7, THRIFT_NUMBER, AT(is_packed) },       { 0 },
};

static const ThriftField header_fields[] = {
    { 1, THRIFT_NUMBER, AT(type) },
    { 2, THRIFT_NUMBER, AT(plain_size) },
    { 3, THRIFT_NUMBER, AT(packed_size) },
    { 4, THRIFT_NUMBER, AT(checksum) },
    { 5, THRIFT_STRUCT, .members = data_fields },
    { 7, THRIFT_STRUCT, .members = dictionary_fields },
    { 8, THRIFT_STRUCT, .members = data_v2_fields },
    { 0 },
};

PageReader page_reader_open(const RecordSource *file, int64_t pages_end, const InputLimits *limits)
{
    return (PageReader){ range_open(file, 0, pages_end, BUFFER_SIZE), limits };
}

void page_reader_close(PageReader *reader)
{
    range_close(&reader->range);
}

static bool is_size(int64_t size)
{
    return size >= 0 && size <= INT32_MAX;
}

static bool check_sizes(const PageHeader *header, const InputLimits *limits, Fault **fault)
{
    if (!is_size(header->plain_size) || !is_size(header->packed_size) ||
        !is_size(header->entry_count) || !is_size(header->repetition_size) ||
        !is_size(header->definition_size) ||
        header->repetition_size + header->definition_size >
            MIN(header->plain_size, header->packed_size))
        return parquet_fail_damaged("a page has an impossible size", fault);

    size_t limit = MAX(limits_max_record(limits), LARGE_PAGE);
    if ((size_t)MAX(header->plain_size, header->packed_size) <= limit)
        return true;
    fault_set(fault, FAULT_TOO_LARGE, "a Parquet page is over %zu bytes", limit);
    return fault_hint(fault, "write the file with smaller pages, or raise max_record");
}

bool page_read_header(PageReader *reader, int64_t *position, PageHeader *header, Fault **fault)
{
    RangeReader *range = &reader->range;
    *header = (PageHeader){ .checksum = NO_CHECKSUM, .is_packed = true };
    if (!range_seek(range, *position, fault) ||
        !thrift_read_struct(range, header_fields, header, fault))
        return false;
    if (!check_sizes(header, reader->limits, fault) ||
        !range_check_size(range, (uint64_t)header->packed_size, fault))
        return false;
    header->body = range_position(range);

    int64_t end = header->body + header->packed_size;
    reader->packed_total += end - *position;
    reader->plain_total += header->plain_size;
    *position = end;
    /* Otherwise a small file could have the same pages read any number of times. */
    if (reader->packed_total > range->end)
        return parquet_fail_damaged("its columns overlap", fault);
    return check_body_size(reader->plain_total, reader->limits, fault);
}

static bool read_packed(PageReader *reader, const PageHeader *header, char *packed, Fault **fault)
{
    size_t size = (size_t)header->packed_size;
    if (!range_seek(&reader->range, header->body, fault) ||
        !range_read(&reader->range, packed, size, fault))
        return false;
    return header->checksum == NO_CHECKSUM ||
           crc32_z(0, (Bytef *)packed, size) == (uint32_t)header->checksum ||
           parquet_fail_damaged("a page fails its checksum", fault);
}

static bool unpack_body(const PageHeader *header, Codec codec, const char *packed, char *plain)
{
    size_t levels = (size_t)(header->repetition_size + header->definition_size);
    size_t wanted = (size_t)header->plain_size - levels;
    Span values = { packed + levels, (size_t)header->packed_size - levels };
    size_t size = wanted;

    memcpy(plain, packed, levels);
    /* Where there are no values, some writers leave out even the codec's header. */
    if (wanted == 0)
        return true;
    return codec_unpack(codec, values, plain + levels, &size) == UNPACK_DONE && size == wanted;
}

static char *allocate_body(int64_t size)
{
    char *body = g_malloc((size_t)size + BITS_PADDING);
    memset(body + size, 0, BITS_PADDING);
    return body;
}

char *page_read_body(PageReader *reader, const PageHeader *header, Codec codec, Fault **fault)
{
    g_autofree char *packed = allocate_body(header->packed_size);
    if (!read_packed(reader, header, packed, fault))
        return NULL;
    if (!header->is_packed)
        codec = CODEC_NONE;
    if (codec == CODEC_NONE && header->packed_size == header->plain_size)
        return g_steal_pointer(&packed);

    g_autofree char *plain = allocate_body(header->plain_size);
    if (unpack_body(header, codec, packed, plain))
        return g_steal_pointer(&plain);
    parquet_fail_damaged("a page cannot be decompressed", fault);
    return NULL;
}
