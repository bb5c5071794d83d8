#include "pool/driver/postgres/binary.h"

#include <errno.h>
#include <locale.h>
#include <math.h>
#include <pthread.h>

#include "pool/driver/dialect_postgres.h"
#include "pool/driver/postgres/types.h"
#include "src/core/calendar.h"

static void append_int64(GString *out, uint64_t number)
{
    uint64_t bytes = GUINT64_TO_BE(number);

    memcpy(pg_extend(out, sizeof bytes), &bytes, sizeof bytes);
}

static uint64_t read_digits(const char *digits, size_t count)
{
    uint64_t number = 0;

    for (size_t i = 0; i < count; i++)
        number = number * 10 + (digits[i] - '0');
    return number;
}

/* In two's complement. Its range was checked when the cell was made. */
static uint64_t read_integer(Cell cell)
{
    return cell.data[0] == '-' ? -read_digits(cell.data + 1, cell.size - 1)
                               : read_digits(cell.data, cell.size);
}

static bool encode_bytes(GString *out, Cell cell)
{
    memcpy(pg_extend(out, cell.size), cell.data, cell.size);
    return true;
}

static bool encode_bool(GString *out, Cell cell)
{
    *pg_extend(out, 1) = (char)(cell.data[0] == '1');
    return true;
}

static bool encode_int2(GString *out, Cell cell)
{
    pg_append_int16(out, (int)read_integer(cell));
    return true;
}

static bool encode_int4(GString *out, Cell cell)
{
    pg_append_int32(out, (int64_t)read_integer(cell));
    return true;
}

static bool encode_int8(GString *out, Cell cell)
{
    append_int64(out, read_integer(cell));
    return true;
}

static locale_t c_locale;

static void make_c_locale(void)
{
    c_locale = newlocale(LC_ALL_MASK, "C", (locale_t)0);
}

/* A real is read as one: through a double it would be rounded twice. */
static bool read_float(GString *spare, Cell cell, bool is_real, double *number)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    size_t start = spare->len;
    const char *text = g_string_append_len(spare, cell.data, cell.size)->str + start;

    pthread_once(&once, make_c_locale);
    errno = 0;
    *number = is_real ? strtof_l(text, NULL, c_locale) : strtod_l(text, NULL, c_locale);
    bool out_of_range = errno == ERANGE && (*number == 0 || isinf(*number));
    g_string_truncate(spare, start);
    return !out_of_range;
}

static bool encode_float4(GString *out, Cell cell)
{
    double number;
    bool fits = read_float(out, cell, true, &number);
    union {
        float real;
        uint32_t bits;
    } value = { (float)number };

    pg_append_int32(out, value.bits);
    return fits;
}

static bool encode_float8(GString *out, Cell cell)
{
    union {
        double number;
        uint64_t bits;
    } value;
    bool fits = read_float(out, cell, false, &value.number);

    append_int64(out, value.bits);
    return fits;
}

enum {
    NUMERIC_POSITIVE = 0,
    NUMERIC_NEGATIVE = 0x4000,
    NUMERIC_NAN = 0xC000,
    NUMERIC_INFINITY = 0xD000,
    NUMERIC_MINUS_INFINITY = 0xF000,
    NUMERIC_MAX_DECIMALS = 0x3FFF,
    GROUP = 4, /* decimal digits in each of a numeric's own */
};

static void append_numeric_header(GString *out, int groups, int weight, int sign, int decimals)
{
    pg_append_int16(out, groups);
    pg_append_int16(out, weight);
    pg_append_int16(out, sign);
    pg_append_int16(out, decimals);
}

/* The server strips groups of zeros at either end by itself. */
static bool encode_numeric(GString *out, Cell cell)
{
    static const int padding[GROUP + 1] = { 0, 1000, 100, 10, 1 };
    bool negative = cell.data[0] == '-';
    const char *digits = cell.data + negative, *end = cell.data + cell.size;

    if (*digits == 'N' || *digits == 'I') {
        int infinity = negative ? NUMERIC_MINUS_INFINITY : NUMERIC_INFINITY;
        append_numeric_header(out, 0, 0, *digits == 'N' ? NUMERIC_NAN : infinity, 0);
        return true;
    }

    const char *point = memchr(digits, '.', end - digits);
    size_t whole = (point ? point : end) - digits, decimals = point ? end - point - 1 : 0;
    size_t whole_groups = (whole + GROUP - 1) / GROUP;
    if (whole_groups > INT16_MAX || decimals > NUMERIC_MAX_DECIMALS)
        return false;
    append_numeric_header(out, (int)(whole_groups + (decimals + GROUP - 1) / GROUP),
                          (int)whole_groups - 1, negative ? NUMERIC_NEGATIVE : NUMERIC_POSITIVE,
                          (int)decimals);
    for (size_t count = (whole - 1) % GROUP + 1; whole > 0; whole -= count, count = GROUP) {
        pg_append_int16(out, (int)read_digits(digits, count));
        digits += count;
    }
    for (size_t done = 0; done < decimals; done += GROUP) {
        size_t count = MIN(decimals - done, GROUP);
        pg_append_int16(out, (int)read_digits(point + 1 + done, count) * padding[count]);
    }
    return true;
}

/* Takes the date that a cell starts with, and its BC, and leaves the time after the space. */
static int64_t take_days_since_2000(Cell *cell)
{
    const int64_t days_before_2000 = 10957;
    const size_t month_and_day = strlen("-12-31");
    bool is_bc = cell->data[cell->size - 1] == 'C';
    size_t digits = 4;
    int64_t days = 0;

    while (cell->data[digits] != '-')
        digits++;
    int year = (int)read_digits(cell->data, digits);
    Date date = { is_bc ? 1 - year : year, (int)read_digits(cell->data + digits + 1, 2),
                  (int)read_digits(cell->data + digits + 4, 2) };
    if (!date_to_days(date, &days))
        far_date_to_days(date, &days);

    size_t end = cell->size - (is_bc ? strlen(" BC") : 0);
    size_t time = MIN(digits + month_and_day + 1, end);
    *cell = (Cell){ cell->data + time, (uint32_t)(end - time), TYPE_TIME };
    return days - days_before_2000;
}

/* From 23:59:59.5 */
static int64_t microseconds_of_day(const char *time, size_t size)
{
    const size_t first_decimal = strlen("23:59:59.");
    uint64_t number =
        read_digits(time, 2) * 3600 + read_digits(time + 3, 2) * 60 + read_digits(time + 6, 2);

    for (size_t i = first_decimal; i < first_decimal + 6; i++)
        number = number * 10 + (i < size ? time[i] - '0' : 0);
    return (int64_t)number;
}

static bool encode_date(GString *out, Cell cell)
{
    pg_append_int32(out, cell.data[0] == 'i'   ? INT32_MAX
                         : cell.data[0] == '-' ? INT32_MIN
                                               : take_days_since_2000(&cell));
    return true;
}

static bool encode_time(GString *out, Cell cell)
{
    append_int64(out, microseconds_of_day(cell.data, cell.size));
    return true;
}

static bool encode_timestamp(GString *out, Cell cell)
{
    if (!g_ascii_isdigit(cell.data[0])) {
        append_int64(out, cell.data[0] == '-' ? INT64_MIN : INT64_MAX);
        return true;
    }
    int64_t days = take_days_since_2000(&cell);
    append_int64(out, days * G_TIME_SPAN_DAY + microseconds_of_day(cell.data, cell.size));
    return true;
}

static bool encode_uuid(GString *out, Cell cell)
{
    for (const char *hex = cell.data; hex < cell.data + cell.size; hex += 2) {
        hex += *hex == '-';
        *pg_extend(out, 1) =
            (char)(g_ascii_xdigit_value(hex[0]) << 4 | g_ascii_xdigit_value(hex[1]));
    }
    return true;
}

static bool encode_jsonb(GString *out, Cell cell)
{
    const char format_version = 1;

    *pg_extend(out, 1) = format_version;
    return encode_bytes(out, cell);
}

static const struct {
    Oid oid;
    BinaryEncoder *encode;
} encoders[] = {
    { OID_BOOL, encode_bool },
    { OID_INT2, encode_int2 },
    { OID_INT4, encode_int4 },
    { OID_INT8, encode_int8 },
    { OID_NUMERIC, encode_numeric },
    { OID_FLOAT4, encode_float4 },
    { OID_FLOAT8, encode_float8 },
    { OID_TEXT, encode_bytes },
    { OID_VARCHAR, encode_bytes },
    { OID_BPCHAR, encode_bytes },
    { OID_BYTEA, encode_bytes },
    { OID_DATE, encode_date },
    { OID_TIME, encode_time },
    { OID_TIMESTAMP, encode_timestamp },
    { OID_TIMESTAMPTZ, encode_timestamp },
    { OID_UUID, encode_uuid },
    { OID_JSON, encode_bytes },
    { OID_JSONB, encode_jsonb },
};

BinaryEncoder *pg_binary_encoder(const Type *type)
{
    for (size_t i = 0; i < G_N_ELEMENTS(encoders); i++) {
        if (encoders[i].oid == type->native)
            return encoders[i].encode;
    }
    return type->kind == TYPE_ENUM ? encode_bytes : NULL;
}

bool pg_append_field(GString *out, const Column *column, BinaryEncoder *encode, Cell cell,
                     Fault **fault)
{
    pg_append_int32(out, -1);
    if (!cell.data)
        return true;

    size_t start = out->len;
    if (!encode)
        postgres_append_cell(out, &column->type, cell);
    else if (!encode(out, cell))
        return fault_set(fault, FAULT_BAD_VALUE, "%s is out of range for %s",
                         excerpt(cell_span(cell)).text, column->type.name);

    uint32_t size = GUINT32_TO_BE((uint32_t)(out->len - start));
    memcpy(out->str + start - sizeof size, &size, sizeof size);
    return true;
}
