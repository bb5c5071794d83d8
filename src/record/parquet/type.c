#include "src/record/parquet/type.h"

/* The format's numbers for logical types. An interval has only a converted type. */
enum {
    ANNOTATION_STRING = 1,
    ANNOTATION_MAP = 2,
    ANNOTATION_LIST = 3,
    ANNOTATION_ENUM = 4,
    ANNOTATION_DECIMAL = 5,
    ANNOTATION_DATE = 6,
    ANNOTATION_TIME = 7,
    ANNOTATION_TIMESTAMP = 8,
    ANNOTATION_INTERVAL = 9,
    ANNOTATION_INTEGER = 10,
    ANNOTATION_UNKNOWN = 11,
    ANNOTATION_JSON = 12,
    ANNOTATION_UUID = 14,
    ANNOTATION_FLOAT16 = 15,
    ANNOTATION_VARIANT = 16,
};

enum {
    UNIT_MILLIS = 1,
    UNIT_MICROS,
    UNIT_NANOS,
};

enum {
    ABSENT = -1,
    MAX_DECIMAL_DIGITS = 1000,
};

#define AT(member) offsetof(SchemaElement, member)

static const ThriftField decimal_fields[] = {
    { 1, THRIFT_NUMBER, AT(scale) },
    { 2, THRIFT_NUMBER, AT(precision) },
    { 0 },
};

static const ThriftField time_fields[] = {
    { 1, THRIFT_NUMBER, AT(is_utc) },
    { 2, THRIFT_UNION, AT(time_unit) },
    { 0 },
};

static const ThriftField integer_fields[] = {
    { 1, THRIFT_NUMBER, AT(bit_width) },
    { 2, THRIFT_NUMBER, AT(is_signed) },
    { 0 },
};

static const ThriftField logical_fields[] = {
    { ANNOTATION_DECIMAL, THRIFT_STRUCT, .members = decimal_fields },
    { ANNOTATION_TIME, THRIFT_STRUCT, .members = time_fields },
    { ANNOTATION_TIMESTAMP, THRIFT_STRUCT, .members = time_fields },
    { ANNOTATION_INTEGER, THRIFT_STRUCT, .members = integer_fields },
    { 0 },
};

static const ThriftField element_fields[] = {
    { 1, THRIFT_NUMBER, AT(physical) },
    { 2, THRIFT_NUMBER, AT(width) },
    { 3, THRIFT_NUMBER, AT(repetition) },
    { 4, THRIFT_TEXT, AT(name) },
    { 5, THRIFT_NUMBER, AT(child_count) },
    { 6, THRIFT_NUMBER, AT(converted_type) },
    { 7, THRIFT_NUMBER, AT(scale) },
    { 8, THRIFT_NUMBER, AT(precision) },
    { 10, THRIFT_UNION, AT(logical_type), logical_fields },
    { 0 },
};

/* By the converted type's number. Those left out add nothing to the physical type. */
static const struct {
    int annotation;
    int time_unit;
    int bit_width;
    bool is_signed;
} converted_types[] = {
    [0] = { ANNOTATION_STRING },
    [1] = { ANNOTATION_MAP },
    [2] = { ANNOTATION_MAP },
    [3] = { ANNOTATION_LIST },
    [4] = { ANNOTATION_ENUM },
    [5] = { ANNOTATION_DECIMAL },
    [6] = { ANNOTATION_DATE },
    [7] = { ANNOTATION_TIME, UNIT_MILLIS },
    [8] = { ANNOTATION_TIME, UNIT_MICROS },
    [9] = { ANNOTATION_TIMESTAMP, UNIT_MILLIS },
    [10] = { ANNOTATION_TIMESTAMP, UNIT_MICROS },
    [11] = { ANNOTATION_INTEGER, .bit_width = 8 },
    [12] = { ANNOTATION_INTEGER, .bit_width = 16 },
    [13] = { ANNOTATION_INTEGER, .bit_width = 32 },
    [14] = { ANNOTATION_INTEGER, .bit_width = 64 },
    [15] = { ANNOTATION_INTEGER, .bit_width = 8, .is_signed = true },
    [16] = { ANNOTATION_INTEGER, .bit_width = 16, .is_signed = true },
    [17] = { ANNOTATION_INTEGER, .bit_width = 32, .is_signed = true },
    [18] = { ANNOTATION_INTEGER, .bit_width = 64, .is_signed = true },
    [19] = { ANNOTATION_JSON },
    [21] = { ANNOTATION_INTERVAL },
};

static const ParquetType physical_types[] = {
    { PHYSICAL_BOOLEAN, 1, MEANING_BOOLEAN }, { PHYSICAL_INT32, 4, MEANING_SIGNED },
    { PHYSICAL_INT64, 8, MEANING_SIGNED },    { PHYSICAL_INT96, 12, MEANING_TIMESTAMP, .scale = 9 },
    { PHYSICAL_FLOAT, 4, MEANING_REAL },      { PHYSICAL_DOUBLE, 8, MEANING_REAL },
    { PHYSICAL_BYTES, 0, MEANING_BYTES },     { PHYSICAL_FIXED_BYTES, 0, MEANING_BYTES },
};

/* With any other, such as BSON or a geometry, a column is read as its physical type. */
static const struct {
    int annotation;
    ColumnMeaning meaning;
    guint physicals; /* those that it may annotate */
    size_t width;    /* that they must have, or 0 */
} annotations[] = {
    { ANNOTATION_STRING, MEANING_TEXT, STORED_AS(BYTES) | STORED_AS(FIXED_BYTES) },
    { ANNOTATION_ENUM, MEANING_TEXT, STORED_AS(BYTES) },
    { ANNOTATION_JSON, MEANING_JSON, STORED_AS(BYTES) },
    { ANNOTATION_INTEGER, MEANING_UNSIGNED, STORED_AS(INT32) | STORED_AS(INT64) },
    { ANNOTATION_DECIMAL, MEANING_DECIMAL,
      STORED_AS(INT32) | STORED_AS(INT64) | STORED_AS(BYTES) | STORED_AS(FIXED_BYTES) },
    { ANNOTATION_DATE, MEANING_DATE, STORED_AS(INT32) },
    { ANNOTATION_TIME, MEANING_TIME, STORED_AS(INT32) | STORED_AS(INT64) },
    { ANNOTATION_TIMESTAMP, MEANING_TIMESTAMP, STORED_AS(INT64) },
    { ANNOTATION_INTERVAL, MEANING_INTERVAL, STORED_AS(FIXED_BYTES), 12 },
    { ANNOTATION_UUID, MEANING_UUID, STORED_AS(FIXED_BYTES), 16 },
    { ANNOTATION_UNKNOWN, MEANING_UNKNOWN, ~0U },
    { ANNOTATION_FLOAT16, MEANING_REAL, STORED_AS(FIXED_BYTES), 2 },
};

bool schema_element_read(RangeReader *range, SchemaElement *element, Fault **fault)
{
    *element = (SchemaElement){ .physical = ABSENT, .converted_type = ABSENT };
    if (!thrift_read_struct(range, element_fields, element, fault))
        return false;
    uint64_t converted = (uint64_t)element->converted_type;
    if (!element->logical_type && converted < G_N_ELEMENTS(converted_types)) {
        element->logical_type = converted_types[converted].annotation;
        element->time_unit = converted_types[converted].time_unit;
        element->bit_width = converted_types[converted].bit_width;
        element->is_signed = converted_types[converted].is_signed;
        element->is_utc = element->logical_type == ANNOTATION_TIMESTAMP;
    }
    return true;
}

GroupAnnotation schema_element_group(const SchemaElement *element)
{
    switch (element->logical_type) {
    case ANNOTATION_LIST:
        return GROUP_LIST;
    case ANNOTATION_MAP:
        return GROUP_MAP;
    case ANNOTATION_VARIANT:
        return GROUP_VARIANT;
    default:
        return GROUP_PLAIN;
    }
}

static bool find_physical_type(const SchemaElement *element, ParquetType *type)
{
    if ((uint64_t)element->physical >= G_N_ELEMENTS(physical_types))
        return false;
    *type = physical_types[element->physical];
    if (type->physical != PHYSICAL_FIXED_BYTES)
        return true;
    type->width = (size_t)element->width;
    return element->width > 0 && element->width <= INT32_MAX;
}

static bool apply_annotation(const SchemaElement *element, ParquetType *type)
{
    if (element->logical_type == ANNOTATION_INTEGER && element->is_signed)
        return true;
    for (size_t i = 0; i < G_N_ELEMENTS(annotations); i++) {
        if (annotations[i].annotation != element->logical_type)
            continue;
        type->meaning = annotations[i].meaning;
        return (annotations[i].physicals & 1U << type->physical) &&
               (!annotations[i].width || annotations[i].width == type->width);
    }
    return true;
}

static int count_bits(const SchemaElement *element, const ParquetType *type)
{
    int64_t stated = element->bit_width;
    return stated == 8 || stated == 16 ? (int)stated : (int)type->width * CHAR_BIT;
}

static bool apply_decimal(const SchemaElement *element, ParquetType *type)
{
    type->precision = (int)CLAMP(element->precision, 0, MAX_DECIMAL_DIGITS);
    type->scale = (int)element->scale;
    return element->scale >= -MAX_DECIMAL_DIGITS && element->scale <= MAX_DECIMAL_DIGITS;
}

static bool apply_time_unit(const SchemaElement *element, ParquetProducer producer,
                            ParquetType *type)
{
    if (type->physical == PHYSICAL_INT96) {
        type->is_utc = producer == PRODUCER_JAVA;
        return true;
    }
    if (element->time_unit < UNIT_MILLIS || element->time_unit > UNIT_NANOS)
        return false;
    type->scale = 3 * (int)element->time_unit;
    /* Most writers say of every time of day that it is in UTC, though it has no zone. */
    type->is_utc =
        element->is_utc && (type->meaning == MEANING_TIMESTAMP || producer == PRODUCER_DUCKDB);
    return true;
}

static bool find_type(const SchemaElement *element, ParquetProducer producer, ParquetType *type)
{
    if (!find_physical_type(element, type) || !apply_annotation(element, type))
        return false;
    type->has_infinities = producer == PRODUCER_DUCKDB &&
                           (type->meaning == MEANING_DATE || type->meaning == MEANING_TIMESTAMP);
    if (type->meaning == MEANING_SIGNED || type->meaning == MEANING_UNSIGNED ||
        type->meaning == MEANING_REAL)
        type->precision = count_bits(element, type);
    if (type->meaning == MEANING_DECIMAL)
        return apply_decimal(element, type);
    if (type->meaning == MEANING_TIME || type->meaning == MEANING_TIMESTAMP)
        return apply_time_unit(element, producer, type);
    return true;
}

bool schema_element_type(const SchemaElement *element, ParquetProducer producer, ParquetType *type,
                         Fault **fault)
{
    return find_type(element, producer, type) ||
           parquet_fail_damaged("a column has a type that the format does not allow", fault);
}
