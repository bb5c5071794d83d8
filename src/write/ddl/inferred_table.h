/* The columns that one table lacks, and which of them each field of a record needs. */
#pragma once

#include "src/value/infer.h"
#include "src/value/infer_declared.h"
#include "src/write/ddl/object_census.h"
#include "src/write/plan/plan.h"
#include "src/write/plan/table_guide.h"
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
    const Column *stated; /* by column_types; else NULL, and the guesses have its type */
    DeclaredGuess declared;
    TypeGuess guess;
    ObjectCensus census;
} NewColumn;

/* What one table lacks. */
typedef struct {
    char *name;
    Table *existing;         /* NULL if it is missing */
    GPtrArray *columns;      /* of NewColumn */
    NameIndex *names;        /* of the existing columns, and then of the new ones */
    TableGuide *guide;       /* to the existing columns, or NULL */
    char *likely_data_path;  /* if its one record may be a wrapper around others; else NULL */
    const NewColumn *tenant; /* the one of `columns` that is tenant_column, or NULL */
} InferredTable;

/* Takes `existing`. It starts with the columns that the options state. */
InferredTable *inferred_table_new(const DdlContext *ddl, Converter *converter, const char *name,
                                  Table *existing);
void inferred_table_free(InferredTable *inferred);

bool inferred_table_may_grow(const InferredTable *inferred, const WriteOptions *options);

/* Whether it lacks any column but one that only the pool asks for. */
static inline bool inferred_table_lacks_columns(const InferredTable *inferred)
{
    bool is_implied = inferred->tenant && inferred->tenant->stated == &tenant_column_definition;
    return inferred->columns->len > (is_implied ? 1 : 0);
}

/* Fills `columns`, by field: NULL where it needs none. Adds those that the table lacks. */
void inferred_table_assign(InferredTable *inferred, const DdlContext *ddl, const Shape *shape,
                           const FieldRole *roles, NewColumn **columns);

/* These two are for a table that has seen all the records, with their objects whole. */
bool inferred_table_flattens_any(const InferredTable *inferred);
FieldUse inferred_table_find_use(const InferredTable *inferred, const DdlContext *ddl,
                                 const FieldNode *field);
