#include "src/record/avro/datum.h"

#include <inttypes.h>
#include <math.h>

#include "src/core/json.h"
#include "src/core/text.h"
#include "src/record/input_limits.h"

bool avro_read_fixed(Span *rest, size_t size, Span *bytes, Fault **fault)
{
    *bytes = (Span){ rest->data, MIN(size, rest->size) };
    if (size > rest->size)
        return fault_set(fault, FAULT_BAD_INPUT, "the Avro data is cut short");
    *rest = (Span){ rest->data + size, rest->size - size };
    return true;
}

bool avro_read_long(Span *rest, int64_t *number, Fault **fault)
{
    uint64_t zigzag = 0;
    *number = 0;
    for (int shift = 0; shift < 64; shift += 7) {
        Span byte;
        if (!avro_read_fixed(rest, 1, &byte, fault))
            return false;
        zigzag |= (uint64_t)(*byte.data & 0x7F) << shift;
        if (!(*byte.data & 0x80)) {
            *number = (int64_t)(zigzag >> 1 ^ -(zigzag & 1));
            return true;
        }
    }
    return fault_set(fault, FAULT_BAD_INPUT, "the Avro data has a number that never ends");
}

bool avro_read_bytes(Span *rest, Span *bytes, Fault **fault)
{
    int64_t size;
    return avro_read_long(rest, &size, fault) && avro_read_fixed(rest, (size_t)size, bytes, fault);
}

bool avro_read_item_count(Span *rest, uint64_t *count, Fault **fault)
{
    int64_t number;
    int64_t size;
    if (!avro_read_long(rest, &number, fault))
        return false;
    *count = number < 0 ? -(uint64_t)number : (uint64_t)number;
    /* A negative count is followed by the block's size. */
    return number >= 0 || avro_read_long(rest, &size, fault);
}

static bool read_index(AvroDatum *datum, const AvroType *type, size_t *index, Fault **fault)
{
    int64_t number;
    if (!avro_read_long(&datum->rest, &number, fault))
        return false;
    *index = (size_t)number;
    return *index < type->count ||
           fault_set(fault, FAULT_BAD_INPUT, "the Avro data picks choice %" PRId64 " of %zu",
                     number, type->count);
}

static bool read_real(AvroDatum *datum, bool single, Fault **fault)
{
    Span bytes;
    if (!avro_read_fixed(&datum->rest, single ? sizeof(float) : sizeof(double), &bytes, fault))
        return false;
    uint64_t bits = 0;
    memcpy(&bits, bytes.data, bytes.size);
    bits = GUINT64_FROM_LE(bits);
    float narrow;
    double wide;
    memcpy(&narrow, &(uint32_t){ (uint32_t)bits }, sizeof narrow);
    memcpy(&wide, &bits, sizeof wide);
    double number = single ? narrow : wide;
    const char *text = real_format(number, single, &(NumberText){ 0 });
    if (isfinite(number))
        g_string_append(datum->json, text);
    else
        json_append_string(datum->json, span_of(text));
    return true;
}

static bool read_boolean(AvroDatum *datum, Fault **fault)
{
    Span byte;
    if (!avro_read_fixed(&datum->rest, 1, &byte, fault))
        return false;
    if ((guchar)*byte.data > 1)
        return fault_set(fault, FAULT_BAD_INPUT, "the Avro data has %d for a boolean", *byte.data);
    g_string_append(datum->json, *byte.data ? "true" : "false");
    return true;
}

static bool read_integer(AvroDatum *datum, const AvroType *type, Fault **fault)
{
    int64_t number;
    if (!avro_read_long(&datum->rest, &number, fault))
        return false;
    char digits[sizeof "-9223372036854775808"];
    if (type->logical)
        logical_append_temporal(datum->json, type->logical, number, &datum->bad_value);
    else
        g_string_append_len(datum->json, digits,
                            g_snprintf(digits, sizeof digits, "%" PRId64, number));
    return true;
}

static bool read_string(AvroDatum *datum, const LogicalType *logical, Fault **fault)
{
    Span text;
    if (!avro_read_bytes(&datum->rest, &text, fault))
        return false;
    if (!utf8_is_valid(text))
        fault_set(&datum->bad_value, FAULT_BAD_INPUT, "the string %s is not valid UTF-8",
                  excerpt(text).text);
    if (logical)
        logical_append_iso_local(datum->json, text);
    else
        json_append_string(datum->json, text);
    return true;
}

static bool read_binary(AvroDatum *datum, const AvroType *type, Fault **fault)
{
    int64_t parameter = type->parameter;
    Span bytes;
    if (type->kind == AVRO_RECORD && !avro_read_long(&datum->rest, &parameter, fault))
        return false;
    if (type->kind == AVRO_FIXED ? !avro_read_fixed(&datum->rest, type->count, &bytes, fault)
                                 : !avro_read_bytes(&datum->rest, &bytes, fault))
        return false;
    if (type->logical)
        logical_append_bytes(datum->json, type->logical->kind, bytes, parameter, &datum->bad_value);
    else
        value_append_json(datum->json, value_of(bytes, VALUE_BYTES));
    return true;
}

static const AvroType *read_value(AvroDatum *datum, const AvroType *type, int depth, Fault **fault);

static void append_name(AvroDatum *datum, const AvroType *type, size_t index)
{
    g_string_append_len(datum->json, type->names[index].data, (gssize)type->names[index].size);
}

static bool read_record(AvroDatum *datum, const AvroType *type, int depth, Fault **fault)
{
    g_string_append_c(datum->json, '{');
    for (size_t i = 0; i < type->count; i++) {
        json_append_separator(datum->json);
        append_name(datum, type, i);
        g_string_append_c(datum->json, ':');
        const AvroType *found = read_value(datum, type->parts[i], depth + 1, fault);
        if (!found)
            return false;
        guint8 binary = !found->logical && (found->kind == AVRO_BYTES || found->kind == AVRO_FIXED);
        if (depth == 0 && datum->binary_fields)
            g_byte_array_append(datum->binary_fields, &binary, 1);
    }
    g_string_append_c(datum->json, '}');
    return true;
}

static bool read_items(AvroDatum *datum, const AvroType *type, int depth, Fault **fault)
{
    bool is_map = type->kind == AVRO_MAP;
    g_string_append_c(datum->json, is_map ? '{' : '[');
    for (uint64_t left = 0;; left--) {
        if (left == 0 && !avro_read_item_count(&datum->rest, &left, fault))
            return false;
        if (left == 0)
            break;
        json_append_separator(datum->json);
        if (is_map) {
            if (!read_string(datum, NULL, fault))
                return false;
            g_string_append_c(datum->json, ':');
        }
        if (!read_value(datum, type->parts[0], depth + 1, fault))
            return false;
    }
    g_string_append_c(datum->json, is_map ? '}' : ']');
    return true;
}

static bool read_branch(AvroDatum *datum, const AvroType *type, int depth, Fault **fault)
{
    size_t index;
    switch (type->kind) {
    case AVRO_BOOLEAN:
        return read_boolean(datum, fault);
    case AVRO_INT:
    case AVRO_LONG:
        return read_integer(datum, type, fault);
    case AVRO_FLOAT:
    case AVRO_DOUBLE:
        return read_real(datum, type->kind == AVRO_FLOAT, fault);
    case AVRO_STRING:
        return read_string(datum, type->logical, fault);
    case AVRO_BYTES:
    case AVRO_FIXED:
        return read_binary(datum, type, fault);
    case AVRO_RECORD:
        if (type->logical)
            return read_binary(datum, type, fault);
        return check_depth(depth + 1, datum->limits, fault) &&
               read_record(datum, type, depth, fault);
    case AVRO_ARRAY:
    case AVRO_MAP:
        return check_depth(depth + 1, datum->limits, fault) &&
               read_items(datum, type, depth, fault);
    case AVRO_ENUM:
        if (!read_index(datum, type, &index, fault))
            return false;
        append_name(datum, type, index);
        return true;
    default:
        g_string_append(datum->json, "null");
        return true;
    }
}

/* Returns the type that the value had, which is never a union; NULL on failure. */
static const AvroType *read_value(AvroDatum *datum, const AvroType *type, int depth, Fault **fault)
{
    for (size_t index; type->kind == AVRO_UNION; type = type->parts[index]) {
        if (!read_index(datum, type, &index, fault))
            return NULL;
    }
    /* Nulls take no input bytes, so a tiny datum can expand to any size. */
    bool read = read_branch(datum, type, depth, fault) &&
                check_record_size(datum->json->len, datum->limits, fault);
    return read ? type : NULL;
}

bool avro_datum_read(AvroDatum *datum, const AvroType *type, Fault **fault)
{
    return read_value(datum, type, 0, fault);
}
