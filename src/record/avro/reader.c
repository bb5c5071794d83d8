/* Avro's container files. A record's source, and so what is saved of a reject, is JSON. */
#include "src/record/avro/codec.h"
#include "src/record/avro/datum.h"
#include "src/record/format.h"
#include "src/record/json/stream.h"

enum {
    SYNC_SIZE = 16,
    LONGEST_BLOCK_HEAD = 20,
    /* A block is unpacked whole. It may be this large, or as large as a record may. */
    LARGE_BLOCK = 64 * 1024 * 1024,
};

typedef struct {
    Reading *reading;
    AvroSchema *schema; /* NULL until the header has been read */
    AvroCodec *unpack;
    char sync[SYNC_SIZE];
    GString *block;
    int64_t records_left; /* in the block */
    int64_t bytes_given;
    AvroDatum datum;
    JsonMembers fields;
} Avro;

typedef struct {
    Span schema;
    Span codec;
    Span sync;
} Header;

static void *avro_open(Reading *reading)
{
    Avro *avro = g_new0(Avro, 1);
    avro->reading = reading;
    avro->block = g_string_new(NULL);
    avro->fields.most = json_most_members(reading->input.limits);
    avro->datum = (AvroDatum){ .limits = reading->input.limits,
                               .json = g_string_new(NULL),
                               .binary_fields = g_byte_array_new() };
    return avro;
}

static void avro_close(void *state)
{
    Avro *avro = state;
    avro_schema_free(avro->schema);
    g_string_free(avro->block, true);
    g_string_free(avro->datum.json, true);
    g_byte_array_unref(avro->datum.binary_fields);
    fault_free(avro->datum.bad_value);
    json_members_clear(&avro->fields);
    g_free(avro);
}

static bool split_header(Span *rest, Header *header, Fault **fault)
{
    *header = (Header){ .schema = span_of(""), .codec = span_of("null") };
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

static bool read_header(Avro *avro, Fault **fault)
{
    static const char magic[] = "Obj\1";
    Source *source = avro->reading->source;
    if (!g_str_has_prefix(source_window(source).data, magic)) {
        fault_set(fault, FAULT_BAD_INPUT, "the input is not an Avro container file");
        return fault_hint(fault, "rejects of Avro are saved as JSON: send them with format=json");
    }
    source_take(source, strlen(magic));

    Header header;
    Span rest = source_window(source);
    while (!split_header(&rest, &header, source_is_complete(source) ? fault : NULL)) {
        if (source_is_complete(source) || !source_grow(source, fault))
            return false;
        rest = source_window(source);
    }
    memcpy(avro->sync, header.sync.data, SYNC_SIZE);
    avro->unpack = avro_codec_find(header.codec, fault);
    avro->schema = avro->unpack ? avro_schema_parse(header.schema, fault) : NULL;
    source_take(source, source_window(source).size - rest.size);
    return avro->schema;
}

static bool fail_for_block_size(size_t most, Fault **fault)
{
    fault_set(fault, FAULT_TOO_LARGE, "an Avro block is over %zu bytes", most);
    return fault_hint(fault, "write the file with smaller blocks, or raise max_record");
}

static bool read_block(Avro *avro, Fault **fault)
{
    Source *source = avro->reading->source;
    size_t most = MAX(largest_record(avro->datum.limits), LARGE_BLOCK);
    Span rest = source_window(source);
    int64_t size;
    if (!avro_read_long(&rest, &avro->records_left, fault) || !avro_read_long(&rest, &size, fault))
        return false;
    source_take(source, source_window(source).size - rest.size);
    if (size < 0 || avro->records_left < 0)
        return fault_set(fault, FAULT_BAD_INPUT, "an Avro block is damaged");
    if ((size_t)size > most)
        return fail_for_block_size(most, fault);
    if (!source_fill(source, (size_t)size + SYNC_SIZE, fault))
        return false;

    Span packed;
    Span sync;
    rest = source_window(source);
    if (!avro_read_fixed(&rest, (size_t)size, &packed, fault) ||
        !avro_read_fixed(&rest, SYNC_SIZE, &sync, fault))
        return false;
    if (!span_equal(sync, (Span){ avro->sync, SYNC_SIZE }) ||
        !avro->unpack(packed, g_string_truncate(avro->block, 0), most))
        return fault_set(fault, FAULT_BAD_INPUT, "an Avro block is damaged");
    if (avro->block->len > most)
        return fail_for_block_size(most, fault);
    if (!source_reserve(source, avro->block->len, fault))
        return false;
    /* Records of nothing but nulls take no bytes, and a count of them could keep us for ever. */
    if ((uint64_t)avro->records_left > avro->block->len)
        return fault_set(fault, FAULT_BAD_INPUT, "an Avro block has more records than bytes");
    source_take(source, packed.size + sync.size);
    avro->datum.rest = (Span){ avro->block->str, avro->block->len };
    return true;
}

static void add_fields(Avro *avro, Draft *draft)
{
    JsonCursor cursor = json_cursor(draft->record.source, JSON_DEEPEST);
    JsonToken record;
    json_scan(&cursor, &record, &avro->fields);
    if (record.kind != VALUE_OBJECT) {
        fault_set(&draft->fault, FAULT_BAD_INPUT, "%s is not an Avro record or map",
                  excerpt(record.text).text);
        return;
    }
    const GByteArray *binary = avro->datum.binary_fields;
    for (size_t i = 0; i < avro->fields.count; i++) {
        const JsonMember *field = &avro->fields.items[i];
        JsonToken value = field->value;
        if (i < binary->len && binary->data[i]) {
            value = (JsonToken){ arena_copy(draft->arena, value.text), VALUE_BYTES };
            if (value.text.size > 0)
                g_base64_decode_inplace((char *)value.text.data, &value.text.size);
        }
        draft_add(draft, json_text(&field->name, draft->arena, &draft->fault),
                  json_text(&value, draft->arena, &draft->fault), value.kind);
    }
}

static bool read_record(Avro *avro, Fault **fault)
{
    Draft *draft = &avro->reading->draft;
    AvroDatum *datum = &avro->datum;
    g_string_truncate(datum->json, 0);
    g_byte_array_set_size(datum->binary_fields, 0);
    if (!avro_datum_read(datum, avro_schema_root(avro->schema), fault))
        return false;
    avro->bytes_given += (int64_t)datum->json->len;
    if (!check_body_size(avro->bytes_given, datum->limits, fault))
        return false;
    avro->records_left--;

    draft_begin(draft, (Span){ datum->json->str, datum->json->len }, 0);
    if (datum->bad_value)
        fault_pass(&draft->fault, g_steal_pointer(&datum->bad_value));
    else
        add_fields(avro, draft);
    return true;
}

static Step find_record(Avro *avro, Fault **fault)
{
    Source *source = avro->reading->source;
    while (avro->records_left == 0) {
        if (avro->datum.rest.size > 0) {
            fault_set(fault, FAULT_BAD_INPUT, "an Avro block is longer than its records");
            return STEP_FAILED;
        }
        if (!source_fill(source, LONGEST_BLOCK_HEAD, fault))
            return STEP_FAILED;
        if (source_window(source).size == 0)
            return STEP_END;
        if (!(avro->schema ? read_block : read_header)(avro, fault))
            return STEP_FAILED;
    }
    return read_record(avro, fault) ? STEP_RECORD : STEP_FAILED;
}

static Step avro_next(void *state, Fault **fault)
{
    Avro *avro = state;
    Step step = find_record(avro, fault);
    /* With no lines, this is all that tells where. */
    if (step == STEP_FAILED && fault && avro->schema)
        (*fault)->record = avro->reading->draft.record.number + 1;
    return step;
}

const Format avro_format = {
    .name = "avro",
    .content_types = NAMES("application/avro", "avro/binary", "application/avro-binary"),
    .extensions = NAMES("avro"),
    .binary = true,
    .open = avro_open,
    .next = avro_next,
    .close = avro_close,
};
