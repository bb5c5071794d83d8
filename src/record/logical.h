/* Dates, times and decimals, as Avro and Kafka Connect pack them into integers and bytes. */
#pragma once

#include "src/core/json_scan.h"

typedef enum {
    LOGICAL_DATE,
    LOGICAL_TIME, /* or a duration: it may be negative, or over a day */
    LOGICAL_INSTANT,
    LOGICAL_LOCAL_TIMESTAMP,
    LOGICAL_DECIMAL,
    LOGICAL_VARIABLE_DECIMAL, /* a structure of scale and value */
    LOGICAL_BITS,
    LOGICAL_UUID,
    LOGICAL_DURATION,  /* Avro's months, days and milliseconds */
    LOGICAL_ISO_LOCAL, /* a string that ends in Z, although its date or time has no zone */
} LogicalKind;

typedef struct {
    const char *name;
    LogicalKind kind;
    int digits;             /* the unit of a time: 3 is milliseconds, 6 microseconds */
    bool ends_are_infinite; /* the least and the greatest count of 64 bits are infinities */
} LogicalType;

/* By Avro's logicalType or Kafka Connect's schema name. NULL if it needs no decoding. */
const LogicalType *logical_find(Span name);

/* A decimal's scale or a bit string's length, from a Kafka Connect schema's parameters; else 0. */
int64_t logical_parameter(JsonToken parameters);

static inline bool logical_is_temporal(const LogicalType *logical)
{
    return logical->kind <= LOGICAL_LOCAL_TIMESTAMP;
}

/*
 * Debezium sends PostgreSQL's infinities as times that no real one is near. These give "infinity"
 * or "-infinity" for such a count or such a string, and NULL for any other.
 */
const char *logical_count_infinity(const LogicalType *logical, int64_t count);
const char *logical_text_infinity(Span text);

/* Appends a LOGICAL_ISO_LOCAL as a JSON string. */
void logical_append_iso_local(GString *json, Span text);

/* Each appends JSON: a number for a decimal, else a string. They fail with FAULT_BAD_INPUT. */
bool logical_append_temporal(GString *json, const LogicalType *logical, int64_t count,
                             Fault **fault);

/* `parameter` is a decimal's scale, or the number of bits. */
bool logical_append_bytes(GString *json, LogicalKind kind, Span bytes, int64_t parameter,
                          Fault **fault);
