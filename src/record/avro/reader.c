/* Avro's container files. A record's source, and so what is saved of a reject, is JSON. */
#include "src/record/avro/block.h"
#include "src/record/avro/datum.h"
#include "src/record/binary_source.h"
#include "src/record/format.h"

enum {
    SYNC_SIZE = 16,
    MAX_BLOCK_HEADER = 20,
    /* A block is decompressed whole. The limit is this or max_record, whichever is larger. */
    LARGE_BLOCK = 64 * 1024 * 1024,
};

typedef struct {
    ReaderContext *context;
    AvroSchema *schema; /* NULL until the header has been read */
    Codec codec;
    char sync[SYNC_SIZE];
    GString *block;
    int64_t records_left; /* in the block */
    int64_t json_bytes;
    AvroDatum datum;
    JsonMembers fields;
} AvroReader;

typedef struct {
    Span schema;
    Span codec;
    Span sync;
} AvroHeader;

static void *avro_open(ReaderContext *context)
{
    AvroReader *avro = g_new0(AvroReader, 1);
    avro->context = context;
    avro->block = g_string_new(NULL);
    avro->fields.limit = limits_max_members(context->input.limits);
    avro->datum = (AvroDatum){ .limits = context->input.limits,
                               .json = g_string_new(NULL),
                               .binary_fields = g_byte_array_new() };
    return avro;
}

static void avro_close(void *state)
{
    AvroReader *avro = state;
    avro_schema_free(avro->schema);
    g_string_free(avro->block, true);
    g_string_free(avro->datum.json, true);
    g_byte_array_unref(avro->datum.binary_fields);
    fault_free(avro->datum.bad_value);
    json_members_clear(&avro->fields);
    g_free(avro);
}

static bool split_header(Span *rest, AvroHeader *header, Fault **fault)
{
    *header = (AvroHeader){ .schema = span_of(""), .codec = span_of("null") };
    for (uint64_t left = 0;; left--) {
        Span key;
        Span value;
        if (left == 0 && !avro_read_item_count(rest, &left, fault))
            return false;
        if (left == 0)
            return avro_read_fixed(rest, SYNC_SIZE, &header->sync, fault);
        if (!avro_read_bytes(rest, &key, fault) || !avro_read_bytes(rest, &value, fault))
            return false;
        if (span_equal(key, span_of("avro.schema")))
            header->schema = value;
        else if (span_equal(key, span_of("avro.codec")))
            header->codec = value;
    }
}

static bool read_header(AvroReader *avro, Fault **fault)
{
    static const char magic[] = "Obj\1";
    InputWindow *window = avro->context->window;
    if (!g_str_has_prefix(window_bytes(window).data, magic)) {
        fault_set(fault, FAULT_BAD_INPUT, "the input is not an Avro container file");
        return fault_hint(fault, "rejects of Avro are saved as JSON: send them with format=json");
    }
    window_consume(window, strlen(magic));

    AvroHeader header;
    Span rest = window_bytes(window);
    while (!split_header(&rest, &header, window_is_complete(window) ? fault : NULL)) {
        if (window_is_complete(window) || !window_grow(window, fault))
            return false;
        rest = window_bytes(window);
    }
    memcpy(avro->sync, header.sync.data, SYNC_SIZE);
    if (!avro_find_codec(header.codec, &avro->codec, fault))
        return false;
    avro->schema = avro_schema_parse(header.schema, fault);
    window_consume(window, window_bytes(window).size - rest.size);
    return avro->schema;
}

static bool fail_for_block_size(size_t limit, Fault **fault)
{
    fault_set(fault, FAULT_TOO_LARGE, "an Avro block is over %zu bytes", limit);
    return fault_hint(fault, "write the file with smaller blocks, or raise max_record");
}

static bool read_block(AvroReader *avro, Fault **fault)
{
    InputWindow *window = avro->context->window;
    size_t limit = MAX(limits_max_record(avro->datum.limits), LARGE_BLOCK);
    Span rest = window_bytes(window);
    int64_t size;
    if (!avro_read_long(&rest, &avro->records_left, fault) || !avro_read_long(&rest, &size, fault))
        return false;
    window_consume(window, window_bytes(window).size - rest.size);
    if (size < 0 || avro->records_left < 0)
        return fault_set(fault, FAULT_BAD_INPUT, "an Avro block is damaged");
    if ((size_t)size > limit)
        return fail_for_block_size(limit, fault);
    if (!window_fill(window, (size_t)size + SYNC_SIZE, fault))
        return false;

    Span packed;
    Span sync;
    rest = window_bytes(window);
    if (!avro_read_fixed(&rest, (size_t)size, &packed, fault) ||
        !avro_read_fixed(&rest, SYNC_SIZE, &sync, fault))
        return false;
    UnpackResult result = avro_unpack_block(avro->codec, packed, avro->block, limit);
    if (result == UNPACK_DAMAGED || !span_equal(sync, (Span){ avro->sync, SYNC_SIZE }))
        return fault_set(fault, FAULT_BAD_INPUT, "an Avro block is damaged");
    if (result == UNPACK_NO_ROOM)
        return fail_for_block_size(limit, fault);
    if (!window_reserve(window, avro->block->len, fault))
        return false;
    /* All-null records take no bytes, so an unchecked count could loop almost for ever. */
    if ((uint64_t)avro->records_left > avro->block->len)
        return fault_set(fault, FAULT_BAD_INPUT, "an Avro block has more records than bytes");
    window_consume(window, packed.size + sync.size);
    avro->datum.rest = (Span){ avro->block->str, avro->block->len };
    return true;
}

static void add_fields(AvroReader *avro, RecordBuilder *builder)
{
    JsonCursor cursor = json_cursor(builder->record.source, JSON_MAX_DEPTH);
    JsonToken record;
    json_scan(&cursor, &record, &avro->fields);
    if (record.kind != VALUE_OBJECT) {
        fault_set(&builder->fault, FAULT_BAD_INPUT, "%s is not an Avro record or map",
                  excerpt(record.text).text);
        return;
    }
    const GByteArray *binary = avro->datum.binary_fields;
    for (size_t i = 0; i < avro->fields.count; i++) {
        const JsonMember *field = &avro->fields.items[i];
        JsonToken value = field->value;
        if (i < binary->len && binary->data[i]) {
            value = (JsonToken){ arena_copy(builder->arena, value.text), VALUE_BYTES };
            if (value.text.size > 0)
                g_base64_decode_inplace((char *)value.text.data, &value.text.size);
        }
        builder_add(builder, json_text(&field->name, builder->arena, &builder->fault),
                    json_text(&value, builder->arena, &builder->fault), value.kind);
    }
}

static bool read_record(AvroReader *avro, Fault **fault)
{
    RecordBuilder *builder = &avro->context->builder;
    AvroDatum *datum = &avro->datum;
    g_string_truncate(datum->json, 0);
    g_byte_array_set_size(datum->binary_fields, 0);
    if (!avro_datum_read(datum, avro_schema_root(avro->schema), fault))
        return false;
    avro->json_bytes += (int64_t)datum->json->len;
    if (!check_body_size(avro->json_bytes, datum->limits, fault))
        return false;
    avro->records_left--;

    builder_begin(builder, (Span){ datum->json->str, datum->json->len }, 0);
    add_fields(avro, builder);
    if (datum->bad_value) {
        g_autoptr(GString) json = g_string_new(NULL);
        bool has_fields = !builder->fault;
        fault_clear(&builder->fault);
        fault_pass(&builder->fault, g_steal_pointer(&datum->bad_value));
        if (has_fields)
            binary_source_keep(builder, json);
    }
    return true;
}

static ParseResult find_record(AvroReader *avro, Fault **fault)
{
    InputWindow *window = avro->context->window;
    while (avro->records_left == 0) {
        if (avro->datum.rest.size > 0) {
            fault_set(fault, FAULT_BAD_INPUT, "an Avro block is longer than its records");
            return PARSE_FAILED;
        }
        if (!window_fill(window, MAX_BLOCK_HEADER, fault))
            return PARSE_FAILED;
        if (window_bytes(window).size == 0)
            return PARSE_END;
        if (!(avro->schema ? read_block : read_header)(avro, fault))
            return PARSE_FAILED;
    }
    return read_record(avro, fault) ? PARSE_RECORD : PARSE_FAILED;
}

static ParseResult avro_next(void *state, Fault **fault)
{
    AvroReader *avro = state;
    ParseResult result = find_record(avro, fault);
    /* Binary input has no lines, so the record number locates the fault. */
    if (result == PARSE_FAILED && fault && avro->schema)
        (*fault)->record = avro->context->builder.record.number + 1;
    return result;
}

const Format avro_format = {
    .name = "avro",
    .nested = NESTED_WITH_BYTES,
    .content_types = NAMES("application/avro", "avro/binary", "application/avro-binary"),
    .extensions = NAMES("avro"),
    .binary = true,
    .open = avro_open,
    .next = avro_next,
    .append_resendable = binary_source_append,
    .close = avro_close,
};
