#include "src/record/parquet/footer.h"

#include <inttypes.h>

#include "src/record/input_limits.h"
#include "src/record/parquet/bits.h"

#define MAGIC "PAR1"
#define ENCRYPTED_MAGIC "PARE"

enum {
    MAGIC_SIZE = sizeof MAGIC - 1,
    TRAILER_SIZE = sizeof(uint32_t) + MAGIC_SIZE,
    BUFFER_SIZE = 32 * 1024,
    MAX_PRODUCER_SIZE = 64,
};

typedef struct {
    ThriftExtent schema;
    ThriftExtent row_groups;
    ThriftExtent properties;
    ThriftExtent created_by;
    int64_t encryption;
} FileMetadata;

static const ThriftField file_fields[] = {
    { 2, THRIFT_LIST, offsetof(FileMetadata, schema) },
    { 4, THRIFT_LIST, offsetof(FileMetadata, row_groups) },
    { 5, THRIFT_LIST, offsetof(FileMetadata, properties) },
    { 6, THRIFT_TEXT, offsetof(FileMetadata, created_by) },
    { 8, THRIFT_UNION, offsetof(FileMetadata, encryption) },
    { 0 },
};

typedef struct {
    ThriftExtent key;
    ThriftExtent value;
} FileProperty;

static const ThriftField property_fields[] = {
    { 1, THRIFT_TEXT, offsetof(FileProperty, key) },
    { 2, THRIFT_TEXT, offsetof(FileProperty, value) },
    { 0 },
};

typedef struct {
    ThriftExtent chunks;
    int64_t row_count;
} RowGroupMetadata;

static const ThriftField row_group_fields[] = {
    { 1, THRIFT_LIST, offsetof(RowGroupMetadata, chunks) },
    { 3, THRIFT_NUMBER, offsetof(RowGroupMetadata, row_count) },
    { 0 },
};

typedef struct {
    ThriftExtent file_path;
    int64_t physical;
    int64_t codec;
    int64_t entry_count;
    int64_t data_page;
    int64_t dictionary_page;
    int64_t text_size;
} ChunkMetadata;

static const ThriftField size_fields[] = {
    { 1, THRIFT_NUMBER, offsetof(ChunkMetadata, text_size) },
    { 0 },
};

static const ThriftField column_fields[] = {
    { 1, THRIFT_NUMBER, offsetof(ChunkMetadata, physical) },
    { 4, THRIFT_NUMBER, offsetof(ChunkMetadata, codec) },
    { 5, THRIFT_NUMBER, offsetof(ChunkMetadata, entry_count) },
    { 9, THRIFT_NUMBER, offsetof(ChunkMetadata, data_page) },
    { 11, THRIFT_NUMBER, offsetof(ChunkMetadata, dictionary_page) },
    { 16, THRIFT_STRUCT, .members = size_fields },
    { 0 },
};

static const ThriftField chunk_fields[] = {
    { 1, THRIFT_TEXT, offsetof(ChunkMetadata, file_path) },
    { 3, THRIFT_STRUCT, .members = column_fields },
    { 0 },
};

static bool fail_for_encryption(Fault **fault)
{
    fault_set(fault, FAULT_BAD_INPUT, "the Parquet file is encrypted, which is not supported");
    return fault_hint(fault, "write it again without encryption");
}

static bool check_head(RangeReader *range, Fault **fault)
{
    char head[MAGIC_SIZE + 1] = "";
    if (range->end >= MAGIC_SIZE && !range_read(range, head, MAGIC_SIZE, fault))
        return false;
    if (g_str_equal(head, MAGIC))
        return true;
    if (g_str_equal(head, ENCRYPTED_MAGIC))
        return fail_for_encryption(fault);
    fault_set(fault, FAULT_BAD_INPUT, "the input is not a Parquet file");
    return fault_hint(fault, "rejects of Parquet are saved as JSON: send them with format=json");
}

static bool fail_for_truncation(Fault **fault)
{
    fault_set(fault, FAULT_BAD_INPUT, "the Parquet file is cut short: it has no footer");
    return fault_hint(fault, "send the whole file, once its writer has closed it");
}

/* A file ends in its footer, the footer's size, and the magic again. */
static bool seek_footer(RangeReader *range, Fault **fault)
{
    char trailer[TRAILER_SIZE];
    int64_t end = range->end - TRAILER_SIZE;
    if (end < MAGIC_SIZE)
        return fail_for_truncation(fault);
    if (!range_seek(range, end, fault) || !range_read(range, trailer, sizeof trailer, fault))
        return false;
    if (memcmp(trailer + sizeof(uint32_t), MAGIC, MAGIC_SIZE) != 0)
        return fail_for_truncation(fault);
    return range_seek(range, end - read_uint32(trailer), fault);
}

static bool read_schema(ParquetFooter *footer, const FileMetadata *file, const InputLimits *limits,
                        Fault **fault)
{
    g_autoptr(GString) name = g_string_new(NULL);
    if (!thrift_read_text(&footer->range, file->created_by, MAX_PRODUCER_SIZE, name, fault))
        return false;
    ParquetProducer producer = PRODUCER_OTHER;
    if (g_str_has_prefix(name->str, "parquet-mr"))
        producer = PRODUCER_JAVA;
    else if (g_str_has_prefix(name->str, "DuckDB"))
        producer = PRODUCER_DUCKDB;
    footer->schema = parquet_schema_read(&footer->range, file->schema, producer, limits, fault);
    return footer->schema;
}

static bool find_codec(int64_t number, Codec *codec, Fault **fault)
{
    enum {
        LZO = 3
    };
    static const Codec codecs[] = {
        CODEC_NONE,       CODEC_SNAPPY, CODEC_GZIP, [LZO + 1] = CODEC_BROTLI,
        CODEC_LZ4_HADOOP, CODEC_ZSTD,   CODEC_LZ4,
    };
    if (number != LZO && (uint64_t)number < G_N_ELEMENTS(codecs)) {
        *codec = codecs[number];
        return true;
    }
    if (number == LZO)
        fault_set(fault, FAULT_BAD_INPUT, "the Parquet codec LZO is not supported");
    else
        fault_set(fault, FAULT_BAD_INPUT, "the Parquet codec %" PRId64 " is not known", number);
    return fault_hint(fault, "write the file with snappy, zstd, gzip, lz4, brotli or no codec");
}

static bool read_chunk(RangeReader *range, const SchemaNode *column, int64_t row_count,
                       ColumnChunk *chunk, Fault **fault)
{
    ChunkMetadata stated = { .physical = -1 };
    if (!thrift_read_struct(range, chunk_fields, &stated, fault))
        return false;
    if (stated.file_path.count > 0) {
        fault_set(fault, FAULT_BAD_INPUT, "the Parquet file keeps its columns in other files");
        return fault_hint(fault, "send the files that hold the rows, and not their _metadata");
    }
    if (stated.physical != column->type.physical || stated.entry_count < row_count ||
        (column->repetition == 0 && stated.entry_count > row_count))
        return parquet_fail_damaged("a column does not fit its schema or its row group", fault);

    /* Some writers give 0 for a page that is not there. */
    bool starts_with_dictionary = stated.dictionary_page > 0 &&
                                  (stated.dictionary_page < stated.data_page || !stated.data_page);
    chunk->first_page = starts_with_dictionary ? stated.dictionary_page : stated.data_page;
    chunk->entry_count = stated.entry_count;
    chunk->text_size = column->type.meaning == MEANING_TEXT ? MAX(stated.text_size, 0) : 0;
    return find_codec(stated.codec, &chunk->codec, fault);
}

bool footer_read_row_group(ParquetFooter *footer, ColumnChunk *chunks, int64_t *row_count,
                           Fault **fault)
{
    RangeReader *range = &footer->range;
    const GPtrArray *columns = footer->schema->columns;
    RowGroupMetadata group = { 0 };
    if (!range_seek(range, footer->unread_groups.offset, fault) ||
        !thrift_read_struct(range, row_group_fields, &group, fault))
        return false;
    footer->unread_groups.offset = range_position(range);
    footer->unread_groups.count--;

    if (group.chunks.count != columns->len || group.row_count < 0)
        return parquet_fail_damaged("a row group does not fit its schema", fault);
    *row_count = group.row_count;
    if (!range_seek(range, group.chunks.offset, fault))
        return false;
    for (guint i = 0; i < columns->len; i++) {
        if (!read_chunk(range, columns->pdata[i], group.row_count, &chunks[i], fault))
            return false;
    }
    return true;
}

/* Both are at least 0. */
static int64_t add_saturating(int64_t a, int64_t b)
{
    return a > INT64_MAX - b ? INT64_MAX : a + b;
}

static bool check_row_groups(ParquetFooter *footer, const InputLimits *limits, Fault **fault)
{
    guint column_count = footer->schema->columns->len;
    g_autofree ColumnChunk *chunks = g_new0(ColumnChunk, column_count);
    int64_t values_size = 0;
    while (footer_has_row_group(footer)) {
        int64_t row_count = 0;
        if (!footer_read_row_group(footer, chunks, &row_count, fault))
            return false;
        footer->row_count = add_saturating(footer->row_count, row_count);
        for (guint i = 0; i < column_count; i++) {
            values_size = add_saturating(values_size, chunks[i].entry_count);
            values_size = add_saturating(values_size, chunks[i].text_size);
        }
    }
    int64_t rows_size = MIN(footer->row_count, INT64_MAX / UNPACKED_ROW_SIZE) * UNPACKED_ROW_SIZE;
    return check_body_size(add_saturating(rows_size, values_size), limits, fault);
}

bool footer_open(ParquetFooter *footer, const RecordSource *file, const InputLimits *limits,
                 Fault **fault)
{
    footer->range = range_open(file, 0, source_size(file).bytes, BUFFER_SIZE);
    if (!check_head(&footer->range, fault) || !seek_footer(&footer->range, fault))
        return false;
    footer->start = range_position(&footer->range);

    FileMetadata metadata = { 0 };
    if (!thrift_read_struct(&footer->range, file_fields, &metadata, fault))
        return false;
    if (metadata.encryption)
        return fail_for_encryption(fault);
    if (!metadata.row_groups.offset)
        return parquet_fail_damaged("its footer has no list of row groups", fault);
    footer->properties = metadata.properties;
    footer->unread_groups = metadata.row_groups;
    if (!read_schema(footer, &metadata, limits, fault) || !check_row_groups(footer, limits, fault))
        return false;
    footer->unread_groups = metadata.row_groups;
    return true;
}

void footer_close(ParquetFooter *footer)
{
    parquet_schema_free(footer->schema);
    range_close(&footer->range);
}

bool footer_read_property(ParquetFooter *footer, const char *key, size_t max_size, GString *value,
                          Fault **fault)
{
    RangeReader *range = &footer->range;
    if (!range_seek(range, footer->properties.offset, fault))
        return false;
    for (int64_t i = 0; i < footer->properties.count; i++) {
        FileProperty property = { 0 };
        if (!thrift_read_struct(range, property_fields, &property, fault) ||
            !thrift_read_text(range, property.key, strlen(key) + 1, value, fault))
            return false;
        if (g_str_equal(value->str, key))
            return thrift_read_text(range, property.value, max_size, value, fault);
    }
    g_string_truncate(value, 0);
    return true;
}
