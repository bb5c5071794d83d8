/* Reads a request's whole body to learn which tables and columns it needs that are not there. */
#pragma once

#include "src/value/infer.h"
#include "src/write/job.h"

typedef struct {
    char *name;
    const Column *stated; /* by column_types; else NULL, and `guess` has its type */
    Guess guess;
} NewColumn;

/* What one table lacks. */
typedef struct {
    char *name;
    Table *existing;    /* NULL if it is missing */
    GPtrArray *columns; /* of NewColumn */
    NameIndex *names;   /* of the existing columns, and then of the new ones */
} Need;

typedef struct Survey Survey;

/* Borrows the job. */
Survey *survey_take(const Job *job, Fault **fault);
void survey_free(Survey *survey);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Survey, survey_free)

/* Of Need, in the order in which the records name their tables. */
const GPtrArray *survey_needs(const Survey *survey);

/* The name of the column that `map` gives a field, else the field's own. */
const char *survey_column_name(const Survey *survey, const char *field);
