/* Parquet files. A good record has no source text: its JSON is written only if it is rejected. */
#include "src/core/json.h"
#include "src/record/binary_source.h"
#include "src/record/chunk.h"
#include "src/record/compression/plain_source.h"
#include "src/record/format.h"
#include "src/record/parquet/assembly.h"
#include "src/record/parquet/declared_types.h"
#include "src/record/parquet/pandas.h"

typedef struct {
    ReaderContext *context;
    PlainSource *body;
    ParquetFooter footer;
    RangeIndex index;
    bool is_open; /* the members below are set */
    ColumnSet columns;
    ColumnChunk *chunks;
    int64_t rows_left; /* in the row group */
    GString *json;
} ParquetReader;

static void *parquet_open(ReaderContext *context)
{
    ParquetReader *parquet = g_new0(ParquetReader, 1);
    parquet->context = context;
    return parquet;
}

static void parquet_close(void *state)
{
    ParquetReader *parquet = state;
    if (parquet->is_open) {
        columns_clear(&parquet->columns);
        g_free(parquet->chunks);
        g_string_free(parquet->json, true);
    }
    g_clear_pointer(&parquet->context->traits.declared_types, g_hash_table_unref);
    g_free(parquet->index.name);
    footer_close(&parquet->footer);
    g_clear_pointer(&parquet->body, plain_source_free);
    g_free(parquet);
}

/* Names that no record may have end the request, since every record would be a reject. */
static bool check_names(const SchemaNode *root, Fault **fault)
{
    g_autoptr(Chunk) chunk = chunk_new();
    g_autofree Span *names = g_new(Span, root->child_count);
    for (size_t i = 0; i < root->child_count; i++)
        names[i] = root->children[i].name;
    return chunk_shape(chunk, names, (guint)root->child_count, fault);
}

static bool open_file(ParquetReader *parquet, Fault **fault)
{
    const Input *input = &parquet->context->input;
    ParquetFooter *footer = &parquet->footer;
    parquet->body = plain_source_new(input, fault);
    if (!parquet->body)
        return false;
    const RecordSource *file = plain_source_bytes(parquet->body);
    if (!footer_open(footer, file, input->limits, fault))
        return false;
    if (!check_names(&footer->schema->root, fault) ||
        !pandas_find_range_index(footer, &parquet->index, fault))
        return false;

    columns_init(&parquet->columns, file, footer, input->limits);
    parquet->chunks = g_new(ColumnChunk, footer->schema->columns->len);
    parquet->json = g_string_new(NULL);
    parquet->context->traits.declared_types = parquet_declared_types(footer->schema);
    parquet->is_open = true;
    return true;
}

static bool start_row_group(ParquetReader *parquet, Fault **fault)
{
    if (!footer_read_row_group(&parquet->footer, parquet->chunks, &parquet->rows_left, fault))
        return false;
    return parquet->rows_left == 0 ||
           columns_start_group(&parquet->columns, parquet->chunks, fault);
}

static void add_range_index(ParquetReader *parquet, RecordBuilder *builder)
{
    const RangeIndex *index = &parquet->index;
    int64_t number = index->start + (builder->record.number - 1) * index->step;
    Value value = parquet_spell_integer(&parquet->columns.spelling, number, 0);
    Span text = arena_copy(builder->arena, value_span(value));
    builder_add(builder, span_of(index->name), text, value.kind);
}

static bool read_field(ParquetReader *parquet, const SchemaNode *field, Arena *arena, Value *value,
                       Fault **fault)
{
    ColumnSet *columns = &parquet->columns;
    if (field->kind == NODE_COLUMN)
        return column_read_field(columns, &columns->readers[field->first_column], arena, value,
                                 fault);
    return parquet_read_nested_field(columns, field, parquet->json, arena, value, fault);
}

static bool add_fields(ParquetReader *parquet, RecordBuilder *builder, Fault **fault)
{
    ColumnSet *columns = &parquet->columns;
    const SchemaNode *root = &columns->schema->root;
    size_t max_record = limits_max_record(columns->limits);
    size_t size = 0;
    for (size_t i = 0; i < root->child_count; i++) {
        const SchemaNode *field = &root->children[i];
        Value value;
        if (!read_field(parquet, field, builder->arena, &value, fault))
            return schema_node_blame(field, fault);
        if (columns->spelling.bad_value) {
            schema_node_blame(field, &columns->spelling.bad_value);
            fault_pass(&builder->fault, g_steal_pointer(&columns->spelling.bad_value));
        }
        builder_add(builder, field->name, value_span(value), value.kind);
        size += value.size;
        if (size > max_record)
            return check_record_size(size, columns->limits, fault);
    }
    columns->unpacked += (int64_t)(UNPACKED_ROW_SIZE + root->child_count + size);
    return check_body_size(columns->unpacked, columns->limits, fault) &&
           memory_budget_reserve(&columns->budget, size, fault);
}

static bool read_record(ParquetReader *parquet, Fault **fault)
{
    RecordBuilder *builder = &parquet->context->builder;
    ColumnSet *columns = &parquet->columns;
    builder_begin(builder, span_of(""), 0);
    if (parquet->index.name)
        add_range_index(parquet, builder);
    if (!add_fields(parquet, builder, fault))
        return false;
    if (builder->fault)
        binary_source_keep(builder, parquet->json);
    return --parquet->rows_left > 0 || columns_end_group(columns, fault);
}

static ParseResult find_record(ParquetReader *parquet, Fault **fault)
{
    while (parquet->rows_left == 0) {
        if (!footer_has_row_group(&parquet->footer))
            return PARSE_END;
        if (!start_row_group(parquet, fault))
            return PARSE_FAILED;
    }
    return read_record(parquet, fault) ? PARSE_RECORD : PARSE_FAILED;
}

static ParseResult parquet_next(void *state, Fault **fault)
{
    ParquetReader *parquet = state;
    if (!parquet->is_open) {
        /* As in every format, a body of no bytes has no records. */
        if (source_size(parquet->context->input.source).bytes == 0)
            return PARSE_END;
        if (!open_file(parquet, fault))
            return PARSE_FAILED;
    }
    int64_t number = parquet->context->builder.record.number + 1;
    ParseResult result = find_record(parquet, fault);
    if (result == PARSE_FAILED && fault)
        (*fault)->record = number;
    return result;
}

/* Pages are read out of order, and from the unpacked body, so this goes by the rows. */
static int64_t parquet_position(const void *state)
{
    const ParquetReader *parquet = state;
    const ReaderContext *context = parquet->context;
    double share =
        (double)context->builder.record.number / (double)MAX(parquet->footer.row_count, 1);
    return (int64_t)(share * (double)source_size(context->input.source).bytes);
}

const Format parquet_format = {
    .name = "parquet",
    .nested = NESTED_JSON,
    .content_types = NAMES("application/vnd.apache.parquet", "application/x-parquet"),
    .extensions = NAMES("parquet", "parq"),
    .binary = true,
    .open = parquet_open,
    .next = parquet_next,
    .position = parquet_position,
    .append_resendable = binary_source_append,
    .close = parquet_close,
};
