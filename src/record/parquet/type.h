/* The type of a column: how its values are stored, and what they stand for. */
#pragma once

#include "src/record/parquet/thrift.h"

/* By the format's numbers. */
typedef enum {
    PHYSICAL_BOOLEAN,
    PHYSICAL_INT32,
    PHYSICAL_INT64,
    PHYSICAL_INT96,
    PHYSICAL_FLOAT,
    PHYSICAL_DOUBLE,
    PHYSICAL_BYTES,
    PHYSICAL_FIXED_BYTES,
} PhysicalType;

/* For sets of those. */
#define STORED_AS(physical) (1U << PHYSICAL_##physical)

typedef enum {
    MEANING_BYTES,
    MEANING_BOOLEAN,
    MEANING_SIGNED,
    MEANING_UNSIGNED,
    MEANING_DECIMAL,
    MEANING_REAL,
    MEANING_TEXT,
    MEANING_JSON,
    MEANING_UUID,
    MEANING_DATE,
    MEANING_TIME,
    MEANING_TIMESTAMP,
    MEANING_INTERVAL,
    MEANING_UNKNOWN, /* all its values are null */
} ColumnMeaning;

/* The programs whose files say more than the format does. */
typedef enum {
    PRODUCER_OTHER,
    PRODUCER_JAVA,   /* Spark, Hive and the like: an INT96 is in UTC */
    PRODUCER_DUCKDB, /* the largest times are infinite, and only a TIMETZ claims to be in UTC */
} ParquetProducer;

typedef struct {
    PhysicalType physical;
    size_t width; /* of a value, in bytes; 0 if it varies */
    ColumnMeaning meaning;
    int precision; /* the digits of a decimal, or the bits of another number */
    int scale;     /* of a decimal, or the decimals of a second in a time's unit */
    int max_depth; /* of JSON, after the levels that the column itself is in */
    bool is_utc;
    bool has_infinities;
} ParquetType;

typedef enum {
    REPETITION_REQUIRED,
    REPETITION_OPTIONAL,
    REPETITION_REPEATED,
} FieldRepetition;

/* A group or column as the footer lists it. */
typedef struct {
    ThriftExtent name;
    int64_t physical;
    int64_t width;
    int64_t repetition;
    int64_t child_count;
    int64_t converted_type;
    int64_t logical_type;
    int64_t scale;
    int64_t precision;
    int64_t time_unit;
    int64_t is_utc;
    int64_t is_signed;
    int64_t bit_width;
} SchemaElement;

typedef enum {
    GROUP_PLAIN,
    GROUP_LIST,
    GROUP_MAP,
    GROUP_VARIANT,
} GroupAnnotation;

/* An older converted type is translated to the logical type that replaced it. */
bool schema_element_read(RangeReader *range, SchemaElement *element, Fault **fault);

GroupAnnotation schema_element_group(const SchemaElement *element);
bool schema_element_type(const SchemaElement *element, ParquetProducer producer, ParquetType *type,
                         Fault **fault);
