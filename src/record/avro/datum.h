/*
 * Turns Avro's binary encoding into plain JSON: a union is its branch's value, a logical type is
 * spelt out, and bytes are base64.
 */
#pragma once

#include "src/record/avro/schema.h"
#include "src/record/reader.h"

typedef struct {
    Span rest; /* what is still to be read */
    const InputLimits *limits;
    GString *json; /* empty at first */
    /* Unless NULL, gets a byte for each field of an outermost record: whether it is base64. */
    GByteArray *binary_fields;
    /* The first value that is well formed but invalid, such as a bad date. The caller frees it. */
    Fault *bad_value;
} AvroDatum;

/* Fails if the data does not fit the schema or a limit; the datum's end is then unknown. */
bool avro_datum_read(AvroDatum *datum, const AvroType *type, Fault **fault);

/* Each moves `rest` past what it reads, and fails with FAULT_BAD_INPUT. */
bool avro_read_long(Span *rest, int64_t *number, Fault **fault);
bool avro_read_fixed(Span *rest, size_t size, Span *bytes, Fault **fault);
bool avro_read_bytes(Span *rest, Span *bytes, Fault **fault);

/* How many items the next block of an array or map has; 0 ends them. */
bool avro_read_item_count(Span *rest, uint64_t *count, Fault **fault);
