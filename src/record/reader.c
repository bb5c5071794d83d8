#include "src/record/reader.h"
#include "src/record/null_marks.h"
#include "src/record/partition.h"

#include "src/record/chunk.h"
#include "src/record/unstated_format.h"

/* The first is the default. */
static const Format *const formats[] = {
    &json_format,     &csv_format,   &tsv_format,  &psv_format,     &text_format,
    &debezium_format, &avro_format,  &xml_format,  &syslog_format,  &regex_format,
    &grok_format,     &lines_format, &xlsx_format, &parquet_format,
};

typedef struct {
    RecordCursor cursor;
    const Format *format;
    void *state;
    ReaderContext context;
    char *prologue;
    GStrv partitions; /* or NULL */
} Reader;

static const Format *find_format(const char *name)
{
    for (size_t i = 0; i < G_N_ELEMENTS(formats); i++) {
        if (!name || g_ascii_strcasecmp(name, formats[i]->name) == 0)
            return formats[i];
        if (formats[i]->extensions && g_strv_contains(formats[i]->extensions, name))
            return formats[i];
    }
    return NULL;
}

const char *format_canonical_name(const char *name)
{
    const Format *format = find_format(name);
    return format ? format->name : NULL;
}

static bool fail_for_unknown_format(const char *name, Fault **fault)
{
    g_autoptr(GString) known = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(formats); i++)
        g_string_append_printf(known, "%s%s", i > 0 ? ", " : "", formats[i]->name);
    fault_set(fault, FAULT_BAD_REQUEST, "there is no format %s", QUOTED(name));
    return fault_hint(fault, "the formats are %s", known->str);
}

bool input_options_check(const InputOptions *options, Fault **fault)
{
    const Format *format = find_format(options->format);
    if (!format)
        return fail_for_unknown_format(options->format, fault);
    if (options->encoding && !window_check_encoding(options->encoding, fault))
        return false;
    if (options->null && !null_marks_check(options->null, fault))
        return false;
    return !format->check || format->check(options, fault);
}

bool input_is_binary(const InputOptions *options)
{
    const Format *format = find_format(options->format);
    return format && format->binary;
}

bool input_has_header(const InputOptions *options)
{
    const Format *format = find_format(options->format);
    return (format && format->has_header) || unstated_format_may_have_tabs(options);
}

NestedValues input_nested_values(const InputOptions *options)
{
    const Format *format = find_format(options->format);
    return format ? format->nested : NESTED_NONE;
}

const char *const *input_optional_fields(const InputOptions *options)
{
    const Format *format = find_format(options->format);
    return format ? format->optional_fields : NULL;
}

bool content_type_is(const char *content_type, const char *type)
{
    size_t size = strcspn(content_type, "; \t");
    return strlen(type) == size && g_ascii_strncasecmp(type, content_type, size) == 0;
}

const char *format_for_content_type(const char *content_type)
{
    if (!content_type)
        return NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(formats); i++) {
        for (const char *const *type = formats[i]->content_types; type && *type; type++) {
            if (content_type_is(content_type, *type))
                return formats[i]->name;
        }
    }
    return NULL;
}

const char *format_for_file_name(const char *name)
{
    g_autofree char *stem = compression_strip_suffix(name);
    g_autofree char *lower = g_ascii_strdown(stem, -1);
    const char *dot = strrchr(lower, '.');
    for (size_t i = 0; dot && i < G_N_ELEMENTS(formats); i++) {
        if (formats[i]->extensions && g_strv_contains(formats[i]->extensions, dot + 1))
            return formats[i]->name;
    }
    return NULL;
}

static void reader_close(RecordCursor *cursor)
{
    Reader *reader = (Reader *)cursor;
    if (reader->format->close)
        reader->format->close(reader->state);
    window_free(reader->context.window);
    builder_clear(&reader->context.builder);
    g_clear_pointer(&reader->context.input.expected_fields, g_hash_table_unref);
    g_free(reader->prologue);
    g_strfreev(reader->partitions);
    g_free(reader);
}

/* Resendable text is UTF-8, so it needs a byte order mark to override the encoding option. */
static void mark_prologue_as_utf8(Reader *reader)
{
    InputTraits *traits = &reader->context.traits;
    reader->prologue = g_strconcat(UTF8_BOM, traits->prologue, NULL);
    traits->prologue = reader->prologue;
}

static bool is_json_by_default(const Reader *reader)
{
    return reader->format == formats[0] && !reader->context.input.options->format;
}

static bool fail_to_read(const Reader *reader, Fault **fault)
{
    if (reader->context.builder.record.number == 0 && is_json_by_default(reader))
        unstated_format_hint(window_bytes(reader->context.window), fault);
    return false;
}

/* A line of 0 is one that is not known. */
static void shift_line(int64_t *line, int64_t offset)
{
    if (*line > 0 && __builtin_add_overflow(*line, offset, line))
        *line = 0;
}

static void shift_record_lines(RecordBuilder *builder, int64_t offset)
{
    shift_line(&builder->record.line, offset);
    if (builder->fault)
        shift_line(&builder->fault->line, offset);
}

static bool fill_chunk(Reader *reader, Chunk *chunk, size_t max_bytes, Fault **fault)
{
    ReaderContext *context = &reader->context;
    RecordBuilder *builder = &context->builder;
    int64_t line_offset = context->input.options->line_offset;
    builder->chunk = chunk;
    builder->arena = chunk_arena(chunk);
    context->ends_chunk = false;
    while (!reader->cursor.at_end) {
        ParseResult result = reader->format->next(reader->state, fault);
        if (result == PARSE_FAILED && fault)
            shift_line(&(*fault)->line, line_offset);
        if (result == PARSE_FAILED)
            return fail_to_read(reader, fault);
        reader->cursor.at_end = result == PARSE_END;
        if (reader->cursor.at_end)
            break;
        if (builder->fault && builder->record.number == 1 && is_json_by_default(reader))
            unstated_format_hint(builder->record.source, &builder->fault);
        if (reader->partitions)
            partition_add_fields(builder, reader->partitions);
        if (line_offset != 0)
            shift_record_lines(builder, line_offset);
        if (!builder_finish(builder, context->input.limits, fault))
            return false;
        if (builder->record.number == 1 && context->input.options->encoding)
            mark_prologue_as_utf8(reader);
        if (chunk_bytes(chunk) >= max_bytes || context->ends_chunk)
            break;
    }
    return true;
}

static bool reader_read(RecordCursor *cursor, Chunk *chunk, size_t max_bytes, Fault **fault)
{
    Reader *reader = (Reader *)cursor;
    bool is_readable = fill_chunk(reader, chunk, max_bytes, fault);
    cursor->position = reader->format->position ? reader->format->position(reader->state)
                                                : window_position(reader->context.window);
    return is_readable;
}

static void reader_append_resendable(const RecordCursor *cursor, const Record *record,
                                     GString *text)
{
    const Reader *reader = (const Reader *)cursor;
    if (reader->format->append_resendable)
        reader->format->append_resendable(&reader->context, record, text);
    else
        g_string_append_len(text, record->source.data, (gssize)record->source.size);
    g_string_append_c(text, '\n');
}

static bool has_binary_nested_values(const Format *format)
{
    return format->binary && format->nested != NESTED_NONE;
}

RecordCursor *reader_open(const Input *input, Fault **fault)
{
    static const RecordCursorOps ops = { reader_read, reader_append_resendable, reader_close };
    if (!input_options_check(input->options, fault))
        return NULL;
    Reader *reader = g_new(Reader, 1);
    *reader = (Reader){ .cursor = { &ops, &reader->context.traits }, .context.input = *input };
    reader->format = find_format(input->options->format);
    if (has_binary_nested_values(reader->format) && input_has_data_path(input->options))
        reader->format = &inner_records_format;
    if (input->options->partitions)
        reader->partitions = partition_pairs(input->options->file_name);
    if (input->expected_fields)
        g_hash_table_ref(input->expected_fields);
    reader->context.window = window_new(&reader->context.input, reader->format->binary);
    if (unstated_format_may_have_tabs(input->options) &&
        unstated_format_has_tabs(reader->context.window))
        reader->format = &csv_format;
    reader->state =
        reader->format->open ? reader->format->open(&reader->context) : &reader->context;
    return &reader->cursor;
}
