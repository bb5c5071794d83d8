#include "src/record/parquet/spelling.h"

#include <math.h>

#include "src/core/calendar.h"
#include "src/core/json_scan.h"
#include "src/record/logical.h"
#include "src/record/parquet/bits.h"

enum {
    JULIAN_DAY_OF_EPOCH = 2440588
};

static Value value_of(Span text, ValueKind kind)
{
    return (Value){ text.data, (uint32_t)text.size, kind };
}

static int64_t read_signed(Span stored)
{
    return stored.size == sizeof(int32_t) ? (int32_t)read_uint32(stored.data)
                                          : (int64_t)read_uint64(stored.data);
}

Value parquet_spell_integer(int64_t number, int scale, SpellingBuffer *buffer)
{
    uint64_t magnitude = number < 0 ? -(uint64_t)number : (uint64_t)number;
    return value_of(decimal_format(magnitude, number < 0, scale, &buffer->number), VALUE_NUMBER);
}

static Value spell_unsigned(Span stored, SpellingBuffer *buffer)
{
    uint64_t number =
        stored.size == sizeof(uint32_t) ? read_uint32(stored.data) : read_uint64(stored.data);
    return value_of(decimal_format(number, false, 0, &buffer->number), VALUE_NUMBER);
}

/* One bit of sign, five of exponent and ten of fraction. */
static double read_float16(const char *bytes)
{
    int bits = (guchar)bytes[0] | (guchar)bytes[1] << CHAR_BIT;
    int exponent = bits >> 10 & 0x1F;
    int fraction = bits & 0x3FF;
    double size = exponent ? ldexp(0x400 + fraction, exponent - 25) : ldexp(fraction, -24);
    if (exponent == 0x1F)
        size = fraction ? NAN : INFINITY;
    return bits & 0x8000 ? -size : size;
}

static double read_real(Span stored)
{
    if (stored.size == sizeof(double)) {
        double wide;
        memcpy(&wide, &(uint64_t){ read_uint64(stored.data) }, sizeof wide);
        return wide;
    }
    if (stored.size == sizeof(float)) {
        float narrow;
        memcpy(&narrow, &(uint32_t){ read_uint32(stored.data) }, sizeof narrow);
        return narrow;
    }
    return read_float16(stored.data);
}

/* No database has 16 bits for a number, so those are spelt as the float that they equal. */
static Value spell_real(Span stored, SpellingBuffer *buffer)
{
    double number = read_real(stored);
    const char *text = real_format(number, stored.size < sizeof(double), &buffer->number);
    return value_of(span_of(text), isfinite(number) ? VALUE_NUMBER : VALUE_STRING);
}

static bool spell_logical(LogicalKind kind, Span bytes, int scale, SpellingBuffer *buffer,
                          Value *value, Fault **fault)
{
    GString *json = g_string_truncate(buffer->text, 0);
    if (!logical_append_bytes(json, kind, bytes, scale, fault)) {
        *value = value_of(bytes, VALUE_BYTES);
        return false;
    }
    if (kind == LOGICAL_DECIMAL)
        *value = value_of((Span){ json->str, json->len }, VALUE_NUMBER);
    else
        *value = value_of((Span){ json->str + 1, json->len - 2 }, VALUE_STRING);
    return true;
}

/* The bytes are big-endian, in two's complement. False if the number needs over 64 bits. */
static bool read_big_endian(Span bytes, int64_t *number)
{
    if (bytes.size == 0)
        return false;
    int64_t sum = bytes.data[0] & 0x80 ? -1 : 0;
    for (size_t i = 0; i < bytes.size; i++) {
        if (sum > INT64_MAX / 256 || sum < INT64_MIN / 256)
            return false;
        sum = sum * 256 + (guchar)bytes.data[i];
    }
    *number = sum;
    return true;
}

static bool spell_decimal(const ParquetType *type, Span stored, SpellingBuffer *buffer,
                          Value *value, Fault **fault)
{
    uint64_t big_endian;
    int64_t number;
    if (type->physical == PHYSICAL_INT32 || type->physical == PHYSICAL_INT64)
        number = read_signed(stored);
    else if (!read_big_endian(stored, &number))
        return spell_logical(LOGICAL_DECIMAL, stored, type->scale, buffer, value, fault);

    if (type->scale >= 0 && type->scale <= MAX_FORMATTED_SCALE) {
        *value = parquet_spell_integer(number, type->scale, buffer);
        return true;
    }
    big_endian = GUINT64_TO_BE((uint64_t)number);
    Span bytes = { (const char *)&big_endian, sizeof big_endian };
    return spell_logical(LOGICAL_DECIMAL, bytes, type->scale, buffer, value, fault);
}

static bool spell_text(Span stored, Value *value, Fault **fault)
{
    *value = value_of(stored, VALUE_STRING);
    return utf8_is_valid(stored) ||
           fault_set(fault, FAULT_BAD_INPUT, "the string %s is not valid UTF-8",
                     excerpt(stored).text);
}

/* A JSON string or null stays a string of JSON text, which is how a JSON column takes it. */
static bool spell_json(Span stored, SpellingBuffer *buffer, Value *value, Fault **fault)
{
    if (!spell_text(stored, value, fault))
        return false;
    GString *text = g_string_truncate(buffer->text, 0);
    g_string_append_len(text, stored.data, (gssize)stored.size);
    JsonToken token;
    if (!json_parse((Span){ text->str, text->len }, buffer->max_depth, &token, fault))
        return false;
    *value = value_of(json_raw_text(&token), token.kind == VALUE_NULL ? VALUE_STRING : token.kind);
    return true;
}

static bool spell_count(const ParquetType *type, Span stored, TimeText *buffer, Span *text,
                        Fault **fault)
{
    TimeCount time = { read_signed(stored), type->scale };
    int64_t infinite = stored.size == sizeof(int32_t) ? INT32_MAX : INT64_MAX;
    if (type->has_infinities && (time.count == infinite || time.count == -infinite))
        *text = span_of(time.count > 0 ? "infinity" : "-infinity");
    else if (type->meaning == MEANING_TIME)
        *text = time_text_of_clock(time, type->is_utc, buffer);
    else if (type->meaning == MEANING_DATE)
        return time_text_of_date(time.count, buffer, text, fault);
    else
        return time_text_of_timestamp(0, time, type->is_utc, buffer, text, fault);
    return true;
}

/* The nanoseconds since midnight, and then the Julian day. */
static bool spell_int96(const ParquetType *type, Span stored, TimeText *buffer, Span *text,
                        Fault **fault)
{
    TimeCount time = { (int64_t)read_uint64(stored.data), type->scale };
    int64_t julian_day = (int32_t)read_uint32(stored.data + sizeof(uint64_t));
    int64_t days = julian_day - JULIAN_DAY_OF_EPOCH;
    if (julian_day >= 0)
        return time_text_of_timestamp(days, time, type->is_utc, buffer, text, fault);

    /* Spark works these out in microseconds, which wrap around for the farthest years. */
    uint64_t micros = (uint64_t)days * SECONDS_PER_DAY * 1000000 + (uint64_t)(time.count / 1000);
    time = (TimeCount){ (int64_t)micros, 6 };
    return time_text_of_timestamp(0, time, type->is_utc, buffer, text, fault);
}

static bool spell_temporal(const ParquetType *type, Span stored, SpellingBuffer *buffer,
                           Value *value, Fault **fault)
{
    Span text = span_of("");
    bool is_valid = type->physical == PHYSICAL_INT96
                        ? spell_int96(type, stored, &buffer->time, &text, fault)
                        : spell_count(type, stored, &buffer->time, &text, fault);
    *value = is_valid ? value_of(text, VALUE_STRING)
                      : parquet_spell_integer(read_signed(stored), 0, buffer);
    return is_valid;
}

bool parquet_spell(const ParquetType *type, Span stored, SpellingBuffer *buffer, Value *value,
                   Fault **fault)
{
    switch (type->meaning) {
    case MEANING_BYTES:
        *value = value_of(stored, VALUE_BYTES);
        break;
    case MEANING_BOOLEAN:
        *value = value_of(*stored.data ? span_of("true") : span_of("false"), VALUE_BOOLEAN);
        break;
    case MEANING_SIGNED:
        *value = parquet_spell_integer(read_signed(stored), 0, buffer);
        break;
    case MEANING_UNSIGNED:
        *value = spell_unsigned(stored, buffer);
        break;
    case MEANING_REAL:
        *value = spell_real(stored, buffer);
        break;
    case MEANING_DECIMAL:
        return spell_decimal(type, stored, buffer, value, fault);
    case MEANING_TEXT:
        return spell_text(stored, value, fault);
    case MEANING_JSON:
        return spell_json(stored, buffer, value, fault);
    case MEANING_UUID:
        return spell_logical(LOGICAL_UUID, stored, 0, buffer, value, fault);
    case MEANING_INTERVAL:
        return spell_logical(LOGICAL_DURATION, stored, 0, buffer, value, fault);
    case MEANING_DATE:
    case MEANING_TIME:
    case MEANING_TIMESTAMP:
        return spell_temporal(type, stored, buffer, value, fault);
    }
    return true;
}
