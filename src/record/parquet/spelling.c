#include "src/record/parquet/spelling.h"

#include <math.h>

#include "src/core/calendar.h"
#include "src/core/json_scan.h"
#include "src/record/logical.h"
#include "src/record/parquet/bits.h"

enum {
    JULIAN_DAY_OF_EPOCH = 2440588
};

static int64_t read_signed(Span stored)
{
    return stored.size == sizeof(int32_t) ? (int32_t)read_uint32(stored.data)
                                          : (int64_t)read_uint64(stored.data);
}

static Value spell_bytes(Spelling *spelling G_GNUC_UNUSED, Span stored)
{
    return value_of(stored, VALUE_BYTES);
}

static Value spell_boolean(Spelling *spelling G_GNUC_UNUSED, Span stored)
{
    return value_of(*stored.data ? span_of("true") : span_of("false"), VALUE_BOOLEAN);
}

Value parquet_spell_integer(Spelling *spelling, int64_t number, int scale)
{
    uint64_t magnitude = number < 0 ? -(uint64_t)number : (uint64_t)number;
    return value_of(decimal_format(magnitude, number < 0, scale, &spelling->number), VALUE_NUMBER);
}

static Value spell_signed(Spelling *spelling, Span stored)
{
    return parquet_spell_integer(spelling, read_signed(stored), 0);
}

static Value spell_unsigned(Spelling *spelling, Span stored)
{
    uint64_t number =
        stored.size == sizeof(uint32_t) ? read_uint32(stored.data) : read_uint64(stored.data);
    return value_of(decimal_format(number, false, 0, &spelling->number), VALUE_NUMBER);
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
static Value spell_real(Spelling *spelling, Span stored)
{
    double number = read_real(stored);
    const char *text = real_format(number, stored.size < sizeof(double), &spelling->number);
    return value_of(span_of(text), isfinite(number) ? VALUE_NUMBER : VALUE_STRING);
}

static Value spell_logical(Spelling *spelling, LogicalKind kind, Span bytes)
{
    GString *json = g_string_truncate(spelling->text, 0);
    if (!logical_append_bytes(json, kind, bytes, spelling->type->scale, &spelling->bad_value))
        return value_of(bytes, VALUE_BYTES);
    if (kind == LOGICAL_DECIMAL)
        return value_of((Span){ json->str, json->len }, VALUE_NUMBER);
    return value_of((Span){ json->str + 1, json->len - 2 }, VALUE_STRING);
}

static Value spell_uuid(Spelling *spelling, Span stored)
{
    return spell_logical(spelling, LOGICAL_UUID, stored);
}

static Value spell_interval(Spelling *spelling, Span stored)
{
    return spell_logical(spelling, LOGICAL_DURATION, stored);
}

/* The bytes are big-endian, in two's complement. False if the number needs over 64 bits. */
static bool read_big_endian(Span bytes, int64_t *number)
{
    if (bytes.size == 0)
        return false;
    int64_t sum = bytes.data[0] & 0x80 ? -1 : 0;
    for (size_t i = 0; i < bytes.size; i++) {
        if (__builtin_mul_overflow(sum, 256, &sum))
            return false;
        sum += (guchar)bytes.data[i];
    }
    *number = sum;
    return true;
}

static Value spell_decimal(Spelling *spelling, Span stored)
{
    const ParquetType *type = spelling->type;
    int64_t number;
    if (type->physical == PHYSICAL_INT32 || type->physical == PHYSICAL_INT64)
        number = read_signed(stored);
    else if (!read_big_endian(stored, &number))
        return spell_logical(spelling, LOGICAL_DECIMAL, stored);

    if (type->scale >= 0 && type->scale <= MAX_FORMATTED_SCALE)
        return parquet_spell_integer(spelling, number, type->scale);
    uint64_t big_endian = GUINT64_TO_BE((uint64_t)number);
    Span bytes = { (const char *)&big_endian, sizeof big_endian };
    return spell_logical(spelling, LOGICAL_DECIMAL, bytes);
}

static bool check_text(Span text, Fault **fault)
{
    return utf8_is_valid(text) || fault_set(fault, FAULT_BAD_INPUT,
                                            "the string %s is not valid UTF-8", excerpt(text).text);
}

static Value spell_text(Spelling *spelling, Span stored)
{
    check_text(stored, &spelling->bad_value);
    return value_of(stored, VALUE_STRING);
}

/* A JSON string or null stays a string of JSON text, which is how a JSON column takes it. */
static Value spell_json(Spelling *spelling, Span stored)
{
    GString *text = g_string_truncate(spelling->text, 0);
    g_string_append_len(text, stored.data, (gssize)stored.size);
    JsonToken token;
    if (!check_text(stored, &spelling->bad_value) ||
        !json_parse((Span){ text->str, text->len }, spelling->type->max_depth, &token,
                    &spelling->bad_value))
        return value_of(stored, VALUE_STRING);
    return value_of(json_raw_text(&token), token.kind == VALUE_NULL ? VALUE_STRING : token.kind);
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

static Value spell_temporal(Spelling *spelling, Span stored)
{
    const ParquetType *type = spelling->type;
    Span text = span_of("");
    bool is_valid = type->physical == PHYSICAL_INT96
                        ? spell_int96(type, stored, &spelling->time, &text, &spelling->bad_value)
                        : spell_count(type, stored, &spelling->time, &text, &spelling->bad_value);
    return is_valid ? value_of(text, VALUE_STRING) : spell_signed(spelling, stored);
}

ValueSpeller *parquet_find_speller(const ParquetType *type)
{
    static ValueSpeller *const spellers[] = {
        [MEANING_BYTES] = spell_bytes,       [MEANING_BOOLEAN] = spell_boolean,
        [MEANING_SIGNED] = spell_signed,     [MEANING_UNSIGNED] = spell_unsigned,
        [MEANING_DECIMAL] = spell_decimal,   [MEANING_REAL] = spell_real,
        [MEANING_TEXT] = spell_text,         [MEANING_JSON] = spell_json,
        [MEANING_UUID] = spell_uuid,         [MEANING_DATE] = spell_temporal,
        [MEANING_TIME] = spell_temporal,     [MEANING_TIMESTAMP] = spell_temporal,
        [MEANING_INTERVAL] = spell_interval, [MEANING_UNKNOWN] = spell_bytes,
    };
    return spellers[type->meaning];
}
