/*
 * A file's schema, as a tree of lists, maps and structs over its columns.
 *
 * Each entry of a column has two levels. Its definition level counts the optional and repeated
 * fields above the value that are present. Its repetition level is 0 at the start of a record, and
 * otherwise the depth of the list in which it starts a new item.
 */
#pragma once

#include "src/record/parquet/type.h"

typedef enum {
    NODE_COLUMN,
    NODE_STRUCT,
    NODE_LIST, /* its child is the item */
    NODE_MAP,  /* its children are the key and the value */
} SchemaNodeKind;

typedef struct SchemaNode {
    SchemaNodeKind kind;
    Span name;
    bool is_optional;
    int definition; /* the level at which it is present; a list then may still be empty */
    int repetition; /* how many lists it is in */
    ParquetType type;
    size_t first_column;
    size_t column_count;
    size_t child_count;
    struct SchemaNode *children;
} SchemaNode;

typedef struct {
    SchemaNode root;    /* a struct, whose children are a record's fields */
    GPtrArray *columns; /* of SchemaNode, in the file's order */
    Arena *arena;
} ParquetSchema;

/* `elements` is the footer's list. NULL on failure. */
ParquetSchema *parquet_schema_read(RangeReader *range, ThriftExtent elements,
                                   ParquetProducer producer, const InputLimits *limits,
                                   Fault **fault);
void parquet_schema_free(ParquetSchema *schema);

/* Says in the fault's message which field it is about. Returns false. */
bool schema_node_blame(const SchemaNode *field, Fault **fault);
