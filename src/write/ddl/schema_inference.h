/* Reads a request's whole body to learn which tables and columns it needs that are not there. */
#pragma once

#include "src/value/infer.h"
#include "src/write/plan/name_index.h"
#include "src/write/write.h"

/* The request that tables and columns are made for. */
typedef struct {
    Connection *connection;
    SchemaCache *cache;
    WriteRequest *request;
    const WriteOptions *options;
    bool in_client_transaction;
    GPtrArray **dry_run_tables; /* out, of Table: those that a dry run would have made or altered */
} DdlContext;

typedef struct {
    char *name;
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

typedef struct SchemaInference SchemaInference;

/* Borrows the context. */
SchemaInference *schema_inference_run(const DdlContext *ddl, Fault **fault);
void schema_inference_free(SchemaInference *inference);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SchemaInference, schema_inference_free)

/* Of InferredTable, in the order in which the records name their tables. */
const GPtrArray *schema_inference_tables(const SchemaInference *inference);

/* The name of the column that `map` gives a field, else the field's own. */
const char *schema_inference_column_name(const SchemaInference *inference, const char *field);
