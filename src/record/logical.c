#include "src/record/logical.h"

#include <inttypes.h>

#include "src/core/json.h"
#include "src/core/text.h"
#include "src/record/time_text.h"

enum {
    /* Printing a decimal takes quadratic time. This is over 1000 digits, PostgreSQL's limit. */
    MAX_DECIMAL_BYTES = 512,
    MAX_SCALE = 16383,
};

static const LogicalType logical_types[] = {
    { "date", LOGICAL_DATE },
    { "time-millis", LOGICAL_TIME, 3 },
    { "time-micros", LOGICAL_TIME, 6 },
    { "timestamp-millis", LOGICAL_INSTANT, 3 },
    { "timestamp-micros", LOGICAL_INSTANT, 6 },
    { "timestamp-nanos", LOGICAL_INSTANT, 9 },
    { "local-timestamp-millis", LOGICAL_LOCAL_TIMESTAMP, 3 },
    { "local-timestamp-micros", LOGICAL_LOCAL_TIMESTAMP, 6 },
    { "local-timestamp-nanos", LOGICAL_LOCAL_TIMESTAMP, 9 },
    { "decimal", LOGICAL_DECIMAL },
    { "uuid", LOGICAL_UUID },
    { "duration", LOGICAL_DURATION },
    { "org.apache.kafka.connect.data.Date", LOGICAL_DATE },
    { "org.apache.kafka.connect.data.Time", LOGICAL_TIME, 3 },
    { "org.apache.kafka.connect.data.Timestamp", LOGICAL_LOCAL_TIMESTAMP, 3 },
    { "org.apache.kafka.connect.data.Decimal", LOGICAL_DECIMAL },
    { "io.debezium.time.Date", LOGICAL_DATE },
    { "io.debezium.time.Time", LOGICAL_TIME, 3 },
    { "io.debezium.time.MicroTime", LOGICAL_TIME, 6 },
    { "io.debezium.time.NanoTime", LOGICAL_TIME, 9 },
    { "io.debezium.time.MicroDuration", LOGICAL_TIME, 6 },
    { "io.debezium.time.NanoDuration", LOGICAL_TIME, 9 },
    { "io.debezium.time.Timestamp", LOGICAL_LOCAL_TIMESTAMP, 3 },
    { "io.debezium.time.MicroTimestamp", LOGICAL_LOCAL_TIMESTAMP, 6 },
    { "io.debezium.time.NanoTimestamp", LOGICAL_LOCAL_TIMESTAMP, 9, .ends_are_infinite = true },
    { "io.debezium.time.IsoDate", LOGICAL_ISO_LOCAL },
    { "io.debezium.time.IsoTime", LOGICAL_ISO_LOCAL },
    { "io.debezium.time.IsoTimestamp", LOGICAL_ISO_LOCAL },
    { "io.debezium.data.VariableScaleDecimal", LOGICAL_VARIABLE_DECIMAL },
    { "io.debezium.data.Bits", LOGICAL_BITS },
};

const LogicalType *logical_find(Span name)
{
    for (size_t i = 0; i < G_N_ELEMENTS(logical_types); i++) {
        if (span_equal(name, span_of(logical_types[i].name)))
            return &logical_types[i];
    }
    return NULL;
}

int64_t logical_parameter(JsonToken parameters)
{
    int64_t number = 0;
    if (!json_integer(json_get(&parameters, "scale"), &number))
        json_integer(json_get(&parameters, "length"), &number);
    return number;
}

/* The JDBC driver's two extreme times, after the conversions and overflows that Debezium adds. */
static const struct {
    int digits;        /* of the unit; 0 for a date's days */
    int64_t counts[2]; /* of infinity, and of -infinity */
} infinite_counts[] = {
    { 0, { -2147472692, -2147472691 } }, /* from the log */
    { 0, { 2146033979, -2147472691 } },
    { 0, { -622191234, -625821272 } }, /* from a snapshot, whose day depends on Java's zone */
    { 0, { -622191233, -625821271 } },
    { 3, { INT64_C(9223372036825200), INT64_C(-9223372036832400) } },
    { 3, { INT64_C(9223372036825200000), INT64_C(-9223372036832400000) } },
    { 6, { INT64_C(9223372036825200000), INT64_C(-9223372036832400000) } },
};
static const char *const infinite_texts[][2] = {
    { "-5877611-06-21Z", "-5877611-06-22Z" },
    { "+5877611-06-21Z", "-5877611-06-22Z" },
    { "+292278994-08-16Z", "+292269055-12-02Z" },
    { "+292278994-08-17Z", "+292269055-12-03Z" },
    { "+294247-01-10T04:00:25.2Z", "-290308-12-21T19:59:27.6Z" },
};
static const char *const infinities[] = { "infinity", "-infinity" };

const char *logical_count_infinity(const LogicalType *logical, int64_t count)
{
    if (logical->ends_are_infinite)
        return count == INT64_MAX || count == INT64_MIN ? infinities[count < 0] : NULL;
    if (logical->kind == LOGICAL_TIME)
        return NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(infinite_counts); i++) {
        const int64_t *counts = infinite_counts[i].counts;
        if (infinite_counts[i].digits == logical->digits &&
            (count == counts[0] || count == counts[1]))
            return infinities[count == counts[1]];
    }
    return NULL;
}

const char *logical_text_infinity(Span text)
{
    for (size_t i = 0; i < G_N_ELEMENTS(infinite_texts); i++) {
        for (int sign = 0; sign <= 1; sign++) {
            if (span_equal(text, span_of(infinite_texts[i][sign])))
                return infinities[sign];
        }
    }
    return NULL;
}

void logical_append_iso_local(GString *json, Span text)
{
    const char *infinity = logical_text_infinity(text);

    text.size -= text.size > 0 && text.data[text.size - 1] == 'Z';
    json_append_string(json, infinity ? span_of(infinity) : text);
}

static bool spell_temporal(const LogicalType *logical, int64_t count, TimeText *buffer, Span *text,
                           Fault **fault)
{
    const char *infinity = logical_count_infinity(logical, count);
    TimeCount time = { count, logical->digits };
    if (infinity)
        *text = span_of(infinity);
    else if (logical->kind == LOGICAL_TIME)
        *text = time_text_of_clock(time, false, buffer);
    else if (logical->kind == LOGICAL_DATE)
        return time_text_of_date(count, buffer, text, fault);
    else
        return time_text_of_timestamp(0, time, logical->kind == LOGICAL_INSTANT, buffer, text,
                                      fault);
    return true;
}

bool logical_append_temporal(GString *json, const LogicalType *logical, int64_t count,
                             Fault **fault)
{
    TimeText buffer;
    Span text = span_of("");
    bool valid = spell_temporal(logical, count, &buffer, &text, fault);
    json_append_string(json, text);
    return valid;
}

/* Divides a big-endian number by ten, and returns the remainder. */
static int divide_by_ten(guchar *number, size_t size)
{
    int rest = 0;
    for (size_t i = 0; i < size; i++) {
        rest = rest << CHAR_BIT | number[i];
        number[i] = (guchar)(rest / 10);
        rest %= 10;
    }
    return rest;
}

/* The bytes are a big-endian integer in two's complement. */
static bool append_decimal(GString *json, Span bytes, int64_t scale, Fault **fault)
{
    if (bytes.size == 0 || bytes.size > MAX_DECIMAL_BYTES || scale < -MAX_SCALE ||
        scale > MAX_SCALE)
        return fault_set(fault, FAULT_BAD_INPUT,
                         "a decimal cannot have %zu bytes and a scale of %" PRId64, bytes.size,
                         scale);
    guchar number[MAX_DECIMAL_BYTES];
    bool negative = bytes.data[0] & 0x80;
    for (size_t i = bytes.size, carry = 1; i-- > 0; carry = carry && number[i] == 0)
        number[i] = (guchar)(negative ? ~bytes.data[i] + carry : (size_t)bytes.data[i]);

    g_string_append(json, negative ? "-" : "");
    size_t start = json->len;
    size_t first = 0;
    for (int64_t digits = 0; digits == 0 || digits <= scale || first < bytes.size; digits++) {
        if (digits > 0 && digits == scale)
            g_string_append_c(json, '.');
        g_string_append_c(json, (char)('0' + divide_by_ten(number + first, bytes.size - first)));
        while (first < bytes.size && number[first] == 0)
            first++;
    }
    g_strreverse(json->str + start);
    if (scale < 0)
        g_string_append_printf(json, "e%" PRId64, -scale);
    return true;
}

/* The bytes are little-endian, and may leave out leading zeros. */
static void append_bits(GString *json, Span bytes, int64_t length)
{
    enum {
        MAX_PADDED = 4096 /* a varying length is declared as 2^31 - 1 */
    };
    size_t held = bytes.size * CHAR_BIT;
    size_t count = length > 0 && length <= MAX_PADDED ? (size_t)length : held;
    /* PostgreSQL takes this prefix, and it keeps 101 from being read as a hundred and one. */
    g_string_append(json, "\"b");
    while (count-- > 0) {
        bool set = count < held && bytes.data[count / CHAR_BIT] & 1 << count % CHAR_BIT;
        g_string_append_c(json, set ? '1' : '0');
    }
    g_string_append_c(json, '"');
}

static void append_uuid(GString *json, Span bytes)
{
    g_string_append_c(json, '"');
    for (size_t i = 0; i < bytes.size; i++) {
        if (i >= 4 && i <= 10 && i % 2 == 0)
            g_string_append_c(json, '-');
        hex_append(json, (Span){ bytes.data + i, 1 });
    }
    g_string_append_c(json, '"');
}

static bool append_duration(GString *json, Span bytes, Fault **fault)
{
    uint32_t parts[3];
    if (bytes.size != sizeof parts)
        return fault_set(fault, FAULT_BAD_INPUT, "a duration cannot have %zu bytes", bytes.size);
    memcpy(parts, bytes.data, sizeof parts);
    uint32_t milliseconds = GUINT32_FROM_LE(parts[2]);
    g_string_append_printf(json, "\"P%uM%uDT%u.%03uS\"", GUINT32_FROM_LE(parts[0]),
                           GUINT32_FROM_LE(parts[1]), milliseconds / 1000, milliseconds % 1000);
    return true;
}

bool logical_append_bytes(GString *json, LogicalKind kind, Span bytes, int64_t parameter,
                          Fault **fault)
{
    if (kind == LOGICAL_DURATION)
        return append_duration(json, bytes, fault);
    if (kind == LOGICAL_UUID)
        append_uuid(json, bytes);
    else if (kind == LOGICAL_BITS)
        append_bits(json, bytes, parameter);
    else
        return append_decimal(json, bytes, parameter, fault);
    return true;
}
