/* An Avro schema, with the logical types that Avro's own C library drops. Immutable once parsed. */
#pragma once

#include "src/record/logical.h"

typedef enum {
    AVRO_NULL,
    AVRO_BOOLEAN,
    AVRO_INT,
    AVRO_LONG,
    AVRO_FLOAT,
    AVRO_DOUBLE,
    AVRO_BYTES,
    AVRO_STRING,
    AVRO_RECORD,
    AVRO_ENUM,
    AVRO_ARRAY,
    AVRO_MAP,
    AVRO_FIXED,
    AVRO_UNION,
} AvroKind;

typedef struct AvroType {
    AvroKind kind;
    const LogicalType *logical; /* or NULL */
    int64_t parameter;          /* the logical type's */
    size_t count;               /* of fields, symbols, branches or fixed bytes */
    Span *names;                /* of fields or symbols, each as a JSON string */
    /* The types of its fields or branches; an array or map has one. They may form a cycle. */
    const struct AvroType **parts;
} AvroType;

typedef struct AvroSchema AvroSchema;

/* Fails with FAULT_BAD_INPUT. */
AvroSchema *avro_schema_parse(Span json, Fault **fault);
void avro_schema_free(AvroSchema *schema);

const AvroType *avro_schema_root(const AvroSchema *schema);
