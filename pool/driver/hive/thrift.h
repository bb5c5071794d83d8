/* Thrift's binary protocol: a call is written field by field, and its reply is read as a tree. */
#pragma once

#include "pool/driver/hive/wire.h"

typedef enum {
    THRIFT_STOP,
    THRIFT_BOOL = 2,
    THRIFT_BYTE,
    THRIFT_DOUBLE,
    THRIFT_I16 = 6,
    THRIFT_I32 = 8,
    THRIFT_I64 = 10,
    THRIFT_STRING,
    THRIFT_STRUCT,
    THRIFT_MAP, /* its items are keys and values in turn */
    THRIFT_SET,
    THRIFT_LIST,
} ThriftType;

/* What a value's type does not have is zero, so a reply of the wrong shape is safe to walk. */
typedef struct ThriftValue {
    uint8_t type;
    int16_t id; /* of a struct's field */
    uint32_t count;
    struct ThriftValue *items;
    int64_t number; /* or a double's bits, or a string's size */
    const char *text;
} ThriftValue;

/* Never NULL: a field that is absent has the type THRIFT_STOP. */
const ThriftValue *thrift_field(const ThriftValue *value, int id);
const ThriftValue *thrift_item(const ThriftValue *value, size_t position);

/* It ends in NUL, and is empty for what is no string. */
static inline Span thrift_text(const ThriftValue *value)
{
    return value->text ? (Span){ value->text, (size_t)value->number } : span_of("");
}

void thrift_put_number(GString *fields, int id, ThriftType type, int64_t number);
void thrift_put_text(GString *fields, int id, Span text);
void thrift_put_texts(GString *fields, int id, GHashTable *map);
/* Sends back a struct that was received, such as a handle. */
void thrift_put_struct(GString *fields, int id, const ThriftValue *value);

/* Calls a method whose one argument is a struct of these fields. The result is in `arena`. */
const ThriftValue *thrift_call(HiveWire *wire, const char *method, const GString *fields,
                               Arena *arena, Fault **fault);
