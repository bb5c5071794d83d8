/*
 * Thrift's compact protocol, in which Parquet describes itself. A table says which fields to store
 * where. Texts and lists are only located, so that no size in the file decides what is allocated.
 */
#pragma once

#include "src/record/parquet/range.h"

/* Where a text's bytes or a list's structures start, and how many they are. Zeroed if absent. */
typedef struct {
    int64_t offset;
    int64_t count;
} ThriftExtent;

typedef enum {
    THRIFT_NUMBER, /* an integer or boolean, stored as an int64_t */
    THRIFT_TEXT,   /* stored as a ThriftExtent */
    THRIFT_LIST,   /* of structures; likewise */
    THRIFT_STRUCT, /* its members go to the same target */
    THRIFT_UNION,  /* likewise, and the id of the one that is set is stored as an int64_t */
} ThriftUse;

/* A table ends in a zeroed row. Fields that it does not list are passed over. */
typedef struct ThriftField {
    int id;
    ThriftUse use;
    size_t offset;
    const struct ThriftField *members; /* or NULL */
} ThriftField;

/* Leaves the target's other members as they are. */
bool thrift_read_struct(RangeReader *range, const ThriftField *fields, void *target, Fault **fault);

/* Replaces the content of `text` with at most `max_size` bytes. The range keeps its position. */
bool thrift_read_text(RangeReader *range, ThriftExtent extent, size_t max_size, GString *text,
                      Fault **fault);
