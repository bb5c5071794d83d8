/* Reads a request's whole body to learn which tables and columns are missing, and their types. */
#pragma once

#include "src/value/infer.h"
#include "src/write/plan/field_map.h"
#include "src/write/write_request.h"

/* The request that tables and columns are made for. */
typedef struct {
    Connection *connection;
    SchemaCache *cache;
    WriteRequest *request;
    const WriteOptions *options;

    /* From the options. */
    FieldMap map;
    Table *stated; /* the columns of column_types */
} DdlContext;

typedef struct {
    char *name;           /* its field's, which the engine may not take */
    const Column *stated; /* by column_types; else NULL, and `guess` has its type */
    TypeGuess guess;
} NewColumn;

/* What one table lacks. */
typedef struct {
    char *name;
    Table *existing;    /* NULL if it is missing */
    GPtrArray *columns; /* of NewColumn */
    NameIndex *names;   /* of the existing columns, and then of the new ones */
} InferredTable;

/*
 * An array of InferredTable, in the order in which the records name their tables. If anything is
 * missing, fails on input that the write could not get past, with the reader's fault.
 */
GPtrArray *schema_inference_run(const DdlContext *ddl, Fault **fault);
