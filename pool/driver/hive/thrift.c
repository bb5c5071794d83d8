#include "pool/driver/hive/thrift.h"

#include "pool/driver/hive/sasl.h"

enum {
    MAX_DEPTH = 16,
    MAX_FIELDS = 32,
    VERSION_1 = -0x7FFF0000,
    MESSAGE_CALL = 1,
    MESSAGE_REPLY,
    MESSAGE_EXCEPTION,
};

static const ThriftValue absent;
static const uint8_t number_sizes[UINT8_MAX + 1] = {
    [THRIFT_BOOL] = 1, [THRIFT_BYTE] = 1, [THRIFT_I16] = 2,
    [THRIFT_I32] = 4,  [THRIFT_I64] = 8,  [THRIFT_DOUBLE] = 8,
};

const ThriftValue *thrift_field(const ThriftValue *value, int id)
{
    for (size_t i = 0; value->type == THRIFT_STRUCT && i < value->count; i++) {
        if (value->items[i].id == id)
            return &value->items[i];
    }
    return &absent;
}

const ThriftValue *thrift_item(const ThriftValue *value, size_t position)
{
    return position < value->count ? &value->items[position] : &absent;
}

static void append_number(GString *message, ThriftType type, int64_t number)
{
    uint64_t bytes = GUINT64_TO_BE(number);

    g_string_append_len(message, (char *)(&bytes + 1) - number_sizes[type], number_sizes[type]);
}

static void append_text(GString *message, Span text)
{
    append_number(message, THRIFT_I32, (int64_t)text.size);
    g_string_append_len(message, text.data, (gssize)text.size);
}

static void start_field(GString *fields, int id, ThriftType type)
{
    append_number(fields, THRIFT_BYTE, type);
    append_number(fields, THRIFT_I16, id);
}

void thrift_put_number(GString *fields, int id, ThriftType type, int64_t number)
{
    start_field(fields, id, type);
    append_number(fields, type, number);
}

void thrift_put_text(GString *fields, int id, Span text)
{
    start_field(fields, id, THRIFT_STRING);
    append_text(fields, text);
}

void thrift_put_texts(GString *fields, int id, GHashTable *map)
{
    GHashTableIter each;

    start_field(fields, id, THRIFT_MAP);
    append_number(fields, THRIFT_BYTE, THRIFT_STRING);
    append_number(fields, THRIFT_BYTE, THRIFT_STRING);
    append_number(fields, THRIFT_I32, g_hash_table_size(map));
    g_hash_table_iter_init(&each, map);
    for (void *key, *value; g_hash_table_iter_next(&each, &key, &value);) {
        append_text(fields, span_of(key));
        append_text(fields, span_of(value));
    }
}

void thrift_put_struct(GString *fields, int id, const ThriftValue *value)
{
    start_field(fields, id, THRIFT_STRUCT);
    for (size_t i = 0; i < value->count; i++) {
        const ThriftValue *field = &value->items[i];
        if (field->type == THRIFT_STRUCT)
            thrift_put_struct(fields, field->id, field);
        else if (field->type == THRIFT_STRING)
            thrift_put_text(fields, field->id, thrift_text(field));
        else if (number_sizes[field->type])
            thrift_put_number(fields, field->id, field->type, field->number);
    }
    g_string_append_c(fields, THRIFT_STOP);
}

/* After a failure, every number reads as 0, which ends every loop. */
typedef struct {
    HiveWire *wire;
    Arena *arena;
    uint64_t room;
    Fault *fault;
} ThriftReader;

static void reject(ThriftReader *reader)
{
    if (!reader->fault)
        hive_wire_fail_protocol(reader->wire, &reader->fault);
}

static void *reserve(ThriftReader *reader, uint64_t size)
{
    if (!reader->fault && size > reader->room) {
        reader->wire->connection->broken = true;
        fault_set(&reader->fault, FAULT_TOO_LARGE, "a reply from Hive is larger than %d MiB",
                  HIVE_MAX_REPLY_MEBIBYTES);
    }
    if (reader->fault)
        return NULL;
    reader->room -= size;
    return arena_alloc(reader->arena, size);
}

static int64_t read_number(ThriftReader *reader, ThriftType type)
{
    uint64_t bytes = 0;

    if (reader->fault ||
        !hive_sasl_receive(reader->wire, &bytes, number_sizes[type], &reader->fault))
        return 0;
    return GINT64_FROM_BE(bytes) >> (64 - 8 * number_sizes[type]);
}

static void read_text(ThriftReader *reader, ThriftValue *value)
{
    uint32_t size = (uint32_t)read_number(reader, THRIFT_I32);
    char *text = reserve(reader, (uint64_t)size + 1);

    if (text && hive_sasl_receive(reader->wire, text, size, &reader->fault)) {
        text[size] = '\0';
        value->text = text;
        value->number = size;
    }
}

static ThriftValue read_value(ThriftReader *reader, uint8_t type, int depth);

static void read_fields(ThriftReader *reader, ThriftValue *value, int depth)
{
    ThriftValue fields[MAX_FIELDS];

    for (uint8_t type; (type = (uint8_t)read_number(reader, THRIFT_BYTE)) != THRIFT_STOP;) {
        int16_t id = (int16_t)read_number(reader, THRIFT_I16);
        fields[value->count] = read_value(reader, type, depth);
        fields[value->count].id = id;
        if (++value->count == MAX_FIELDS)
            reject(reader);
    }
    value->items = reserve(reader, value->count * sizeof *fields);
    if (value->items)
        memcpy(value->items, fields, value->count * sizeof *fields);
}

static void read_items(ThriftReader *reader, ThriftValue *value, int depth)
{
    uint8_t types[2];
    guint width = value->type == THRIFT_MAP ? 2 : 1;

    for (guint i = 0; i < width; i++)
        types[i] = (uint8_t)read_number(reader, THRIFT_BYTE);
    uint64_t count = (uint64_t)(uint32_t)read_number(reader, THRIFT_I32) * width;
    value->items = reserve(reader, count * sizeof *value);
    for (; !reader->fault && value->count < count; value->count++)
        value->items[value->count] = read_value(reader, types[value->count % width], depth);
}

static ThriftValue read_value(ThriftReader *reader, uint8_t type, int depth)
{
    ThriftValue value = { type };

    if (number_sizes[type])
        value.number = read_number(reader, type);
    else if (type == THRIFT_STRING)
        read_text(reader, &value);
    else if (depth == MAX_DEPTH || type < THRIFT_STRUCT || type > THRIFT_LIST)
        reject(reader);
    else if (type == THRIFT_STRUCT)
        read_fields(reader, &value, depth + 1);
    else
        read_items(reader, &value, depth + 1);
    return value;
}

static const ThriftValue *read_reply(HiveWire *wire, Arena *arena, Fault **fault)
{
    ThriftReader reader = { wire, arena, (uint64_t)HIVE_MAX_REPLY_MEBIBYTES << 20 };
    int64_t kind = read_number(&reader, THRIFT_I32) - VERSION_1;

    if (kind != MESSAGE_REPLY && kind != MESSAGE_EXCEPTION)
        reject(&reader);
    read_value(&reader, THRIFT_STRING, 0); /* the method's name */
    read_number(&reader, THRIFT_I32);      /* the call's number */
    ThriftValue reply = read_value(&reader, THRIFT_STRUCT, 0);

    if (!reader.fault && kind == MESSAGE_EXCEPTION)
        hive_wire_break(wire, FAULT_UNAVAILABLE, excerpt(thrift_text(thrift_field(&reply, 1))).text,
                        &reader.fault);
    if (!reader.fault && thrift_field(&reply, 0)->type == THRIFT_STRUCT)
        return thrift_field(&reply, 0);
    reject(&reader);
    fault_pass(fault, reader.fault);
    return NULL;
}

const ThriftValue *thrift_call(HiveWire *wire, const char *method, const GString *fields,
                               Arena *arena, Fault **fault)
{
    g_autoptr(GString) message = g_string_new(NULL);

    append_number(message, THRIFT_I32, VERSION_1 + MESSAGE_CALL);
    append_text(message, span_of(method));
    append_number(message, THRIFT_I32, 0);
    start_field(message, 1, THRIFT_STRUCT);
    g_string_append_len(message, fields->str, (gssize)fields->len);
    g_string_append_c(message, THRIFT_STOP);
    g_string_append_c(message, THRIFT_STOP);
    if (!hive_sasl_send(wire, (Span){ message->str, message->len }, fault))
        return NULL;
    return read_reply(wire, arena, fault);
}
