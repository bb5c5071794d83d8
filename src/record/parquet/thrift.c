#include "src/record/parquet/thrift.h"

#include "src/record/parquet/bits.h"

/* The protocol's numbers for types. */
typedef enum {
    WIRE_STOP,
    WIRE_TRUE,
    WIRE_FALSE,
    WIRE_BYTE,
    WIRE_INT16,
    WIRE_INT32,
    WIRE_INT64,
    WIRE_DOUBLE,
    WIRE_BINARY,
    WIRE_LIST,
    WIRE_SET,
    WIRE_MAP,
    WIRE_STRUCT,
    WIRE_UUID,
} WireType;

enum {
    LOW_HALF = 0x0F,
    LONG_LIST = 0x0F, /* in place of a count that follows */
    UUID_SIZE = 16,
    MAX_NESTING = 32,
};

typedef struct {
    int16_t id;
    WireType type;
} FieldHeader;

static bool fail_for_type(Fault **fault)
{
    return parquet_fail_damaged("its metadata has a field of the wrong type", fault);
}

/* `header` holds the field before, whose id this one's may count from. */
static bool read_field_header(RangeReader *range, FieldHeader *header, Fault **fault)
{
    uint8_t byte;
    uint64_t id;
    if (!range_read_byte(range, &byte, fault))
        return false;
    header->type = byte & LOW_HALF;
    if (byte > LOW_HALF || header->type == WIRE_STOP) {
        header->id = (int16_t)(header->id + (byte >> 4));
        return true;
    }
    if (!range_read_varint(range, &id, fault))
        return false;
    header->id = (int16_t)zigzag_decode(id);
    return true;
}

static bool read_list_header(RangeReader *range, WireType *type, uint64_t *count, Fault **fault)
{
    uint8_t byte;
    if (!range_read_byte(range, &byte, fault))
        return false;
    *type = byte & LOW_HALF;
    *count = byte >> 4;
    return *count != LONG_LIST || range_read_varint(range, count, fault);
}

static bool skip_value(RangeReader *range, WireType type, int depth, Fault **fault);

/* A boolean field is all in its header, but a boolean item takes a byte. */
static bool skip_item(RangeReader *range, WireType type, int depth, Fault **fault)
{
    bool is_boolean = type == WIRE_TRUE || type == WIRE_FALSE;
    return skip_value(range, is_boolean ? WIRE_BYTE : type, depth + 1, fault);
}

static bool skip_items(RangeReader *range, WireType type, uint64_t count, int depth, Fault **fault)
{
    for (uint64_t i = 0; i < count; i++) {
        if (!skip_item(range, type, depth, fault))
            return false;
    }
    return true;
}

static bool skip_map(RangeReader *range, int depth, Fault **fault)
{
    uint64_t count;
    uint8_t types = 0;
    if (!range_read_varint(range, &count, fault))
        return false;
    if (count > 0 && !range_read_byte(range, &types, fault))
        return false;
    for (uint64_t i = 0; i < count; i++) {
        if (!skip_item(range, types >> 4, depth, fault) ||
            !skip_item(range, types & LOW_HALF, depth, fault))
            return false;
    }
    return true;
}

static bool skip_struct(RangeReader *range, int depth, Fault **fault)
{
    for (FieldHeader header = { 0 }; read_field_header(range, &header, fault);) {
        if (header.type == WIRE_STOP)
            return true;
        if (!skip_value(range, header.type, depth + 1, fault))
            return false;
    }
    return false;
}

static bool skip_value(RangeReader *range, WireType type, int depth, Fault **fault)
{
    uint64_t count;
    if (depth > MAX_NESTING)
        return parquet_fail_damaged("its metadata is nested too deep", fault);
    switch (type) {
    case WIRE_TRUE:
    case WIRE_FALSE:
        return true;
    case WIRE_BYTE:
        return range_skip(range, 1, fault);
    case WIRE_INT16:
    case WIRE_INT32:
    case WIRE_INT64:
        return range_read_varint(range, &count, fault);
    case WIRE_DOUBLE:
        return range_skip(range, sizeof(double), fault);
    case WIRE_UUID:
        return range_skip(range, UUID_SIZE, fault);
    case WIRE_BINARY:
        return range_read_varint(range, &count, fault) && range_skip(range, count, fault);
    case WIRE_LIST:
    case WIRE_SET:
        return read_list_header(range, &type, &count, fault) &&
               skip_items(range, type, count, depth, fault);
    case WIRE_MAP:
        return skip_map(range, depth, fault);
    case WIRE_STRUCT:
        return skip_struct(range, depth, fault);
    default:
        return fail_for_type(fault);
    }
}

static bool read_number(RangeReader *range, WireType type, int64_t *number, Fault **fault)
{
    uint64_t zigzag;
    if (type == WIRE_TRUE || type == WIRE_FALSE) {
        *number = type == WIRE_TRUE;
        return true;
    }
    if (type == WIRE_BYTE) {
        int8_t byte = 0;
        bool is_read = range_read(range, &byte, sizeof byte, fault);
        *number = (int64_t)byte;
        return is_read;
    }
    if (type != WIRE_INT16 && type != WIRE_INT32 && type != WIRE_INT64)
        return fail_for_type(fault);
    if (!range_read_varint(range, &zigzag, fault))
        return false;
    *number = (int64_t)zigzag_decode(zigzag);
    return true;
}

static bool locate_text(RangeReader *range, WireType type, ThriftExtent *extent, Fault **fault)
{
    uint64_t size;
    if (type != WIRE_BINARY)
        return fail_for_type(fault);
    if (!range_read_varint(range, &size, fault))
        return false;
    *extent = (ThriftExtent){ range_position(range), (int64_t)size };
    return range_skip(range, size, fault);
}

static bool locate_list(RangeReader *range, WireType type, ThriftExtent *extent, Fault **fault)
{
    uint64_t count;
    if (type != WIRE_LIST)
        return fail_for_type(fault);
    if (!read_list_header(range, &type, &count, fault))
        return false;
    if (count > 0 && type != WIRE_STRUCT)
        return fail_for_type(fault);
    *extent = (ThriftExtent){ range_position(range), (int64_t)count };
    return skip_items(range, type, count, 0, fault);
}

static bool read_members(RangeReader *range, const ThriftField *fields, char *target,
                         int64_t *last_id, Fault **fault);

static bool read_field(RangeReader *range, const ThriftField *field, WireType type, char *target,
                       Fault **fault)
{
    void *member = target + field->offset;
    if (field->use == THRIFT_NUMBER)
        return read_number(range, type, member, fault);
    if (field->use == THRIFT_TEXT)
        return locate_text(range, type, member, fault);
    if (field->use == THRIFT_LIST)
        return locate_list(range, type, member, fault);
    if (type != WIRE_STRUCT)
        return fail_for_type(fault);
    return read_members(range, field->members, target, field->use == THRIFT_UNION ? member : NULL,
                        fault);
}

static const ThriftField *find_field(const ThriftField *fields, int id)
{
    for (const ThriftField *field = fields; field && field->id; field++) {
        if (field->id == id)
            return field;
    }
    return NULL;
}

static bool read_members(RangeReader *range, const ThriftField *fields, char *target,
                         int64_t *last_id, Fault **fault)
{
    for (FieldHeader header = { 0 }; read_field_header(range, &header, fault);) {
        if (header.type == WIRE_STOP)
            return true;
        if (last_id)
            *last_id = header.id;
        const ThriftField *field = find_field(fields, header.id);
        if (field ? !read_field(range, field, header.type, target, fault)
                  : !skip_value(range, header.type, 0, fault))
            return false;
    }
    return false;
}

bool thrift_read_struct(RangeReader *range, const ThriftField *fields, void *target, Fault **fault)
{
    return read_members(range, fields, target, NULL, fault);
}

bool thrift_read_text(RangeReader *range, ThriftExtent extent, size_t max_size, GString *text,
                      Fault **fault)
{
    int64_t position = range_position(range);
    g_string_set_size(text, MIN((size_t)extent.count, max_size));
    if (text->len == 0)
        return true;
    return range_seek(range, extent.offset, fault) &&
           range_read(range, text->str, text->len, fault) && range_seek(range, position, fault);
}
