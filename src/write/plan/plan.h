/* How records that have the same fields, table and statement type are written. */
#pragma once

#include "src/write/plan/target.h"
#include "src/write/result.h"
#include "src/write/sql/template.h"

/* How a field is treated, whichever column its name leads to. */
typedef enum {
    FIELD_DATA,     /* it needs a column */
    FIELD_OPTIONAL, /* the format's own, such as syslog's priority: needs no column */
    FIELD_CONTROL,  /* type_field and the like, or a copy: stored only if it has a column */
    FIELD_DROPPED,  /* left out on purpose */
} FieldRole;

enum {
    NO_FIELD = -1,
    REST_FIELD = INT_MAX,       /* stands in Plan.fields for all of Plan.rest, as one JSON object */
    TENANT_FIELD = INT_MAX - 1, /* and for tenant_column's value, where no field gives it */
};

/* Facts about a record's values that call for a plan of their own. Zeroed for most records. */
typedef struct {
    const Column *unavailable; /* the change event omits its value, so it cannot insert */
    bool doubts_version;       /* a delete's version may be a placeholder: never skip it as old */
    bool lacks_identity;       /* `identity_field` is null, so the database numbers the row */
    guint identity_field;
} PlanVariant;

typedef struct {
    GArray *fields;     /* of guint: the field that fills each cell */
    GPtrArray *names;   /* and its name */
    Fault *fault;       /* why every such record is bad, or NULL */
    GPtrArray *ignored; /* names of the fields that go nowhere */
    GArray *unmatched;  /* of guint: those of them in which a value makes a bad record */
    /* The first nested field of JSON whose text a binary column takes as it is. */
    struct {
        const Column *column; /* or NULL */
        guint field;
    } nested_binary;
    GArray *rest;       /* of guint: the fields that go to rest_column */
    GArray *homeless;   /* of guint: fields with no column, which a newer description might have */
    bool is_superseded; /* one of those has needed flattening, so all such records are shaped */
    bool may_commit;    /* it may commit by itself, so that a rollback cannot undo it */
    bool must_find_row; /* if a row of a group matches nothing, it is sent again alone */
    bool statements_vary; /* the SQL is the record's own, and so are its errors */

    /* For users' SQL, else NULL. */
    Template *template;

    /* For a table. */
    Target *target;
    PlanVariant variant;
    int identity_field; /* the one for a column that is GENERATED ALWAYS AS IDENTITY, or NO_FIELD */
    GPtrArray *columns;
    Convention **conventions; /* for each cell, borrowed; it or any of them may be NULL */
    Change change;
    Change grouped;  /* used in place of `change` by multi_row.c */
    guint key_count; /* as change.key_count, but also for an insert that gives its key */
    const Column *missing_column; /* a column that a new row needs and the records lack, or NULL */
    Fault *insert_fault;          /* why such a record cannot become a new row, or NULL */
    bool commutes; /* such rows have the same effect in any order, if their keys differ */
    /* Failing that: they can affect one another only by being refused. See regroup.h. */
    bool lets_deletes_wait;

    /* Made when first needed, by the thread that sends. */
    Statement *steps[STEP_PROBE + 1];
    Statement *read_back; /* of a new row's `returning` columns, where an insert gives none */
    Statement *pipelined;
    bool has_looked_for_pipelined;
    bool is_in_result; /* its remarks have been added to the WriteResult */
} Plan;

/* A record on its way to the database. */
typedef struct {
    const Record *record;
    Plan *plan; /* NULL if there is nothing to send */
    const Cell *cells;
    const Fault *fault; /* found before sending, or NULL */
    guint wave;         /* see regroup.h */

    /* Its result. */
    bool written;
    bool ended_transaction;
    guint statements_run; /* of users' SQL on the plain path, before any that failed */
    int64_t matched;      /* rows that users' SQL matched or returned */
} Row;

static inline bool row_needs_sending(const Row *row)
{
    return row->plan && !row->fault;
}

static inline void row_clear_result(Row *row)
{
    row->written = row->ended_transaction = false;
    row->matched = row->statements_run = 0;
}

/* Notes the count of a statement that was run for the row. */
void row_add_matches(Row *row, int64_t count);

/* `roles` has an entry for each field. Fails only where the request is at fault. */
Plan *plan_for_table(Target *target, Action action, const Shape *shape, const FieldRole *roles,
                     PlanVariant variant, Fault **fault);

/* Sets `commutes` and `lets_deletes_wait` in such a plan. Until then, none of its rows moves. */
void plan_allow_regrouping(Plan *plan, const Dialect *dialect);

/* Takes the template. `shape` may be NULL if it names no field. */
Plan *plan_for_template(Template *template, const Dialect *dialect, const Shape *shape);

Plan *plan_new(void);
void plan_free(Plan *plan);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Plan, plan_free)

/* Gives the plan this fault unless it has one. `column` may be NULL. */
void plan_set_fault(Plan *plan, const char *column, Fault *fault);

Fault *plan_nested_bytes_fault(const char *field);
Fault *plan_shared_column_fault(const Column *column, const char *first, const char *second);

/* The cells of a record, in `arena`; NULL for a bad one. */
Cell *plan_convert(const Plan *plan, const Record *record, Converter *converter, Arena *arena,
                   Fault **fault);

/* Rewrites the key cells as the database would store them, so that a lookup finds the row. */
bool plan_normalize_keys(const Plan *plan, const Dialect *dialect, Cell *cells, Arena *arena,
                         Fault **fault);

const Statement *plan_step(Plan *plan, const Dialect *dialect, SqlStep step);

/* Whether the step's own statement sends back all that `returning` asks for. */
bool plan_step_returns(const Plan *plan, const Dialect *dialect, SqlStep step);

static inline bool plan_inserts(const Plan *plan)
{
    return !plan->template && plan->change.action == ACTION_INSERT;
}

static inline bool plan_deletes(const Plan *plan)
{
    return !plan->template && plan->change.action == ACTION_DELETE;
}

/* Adds the ignored fields, and a warning of the missing column. */
void plan_add_remarks(const Plan *plan, WriteResult *result);

/* Appends a JSON object with the mapping and the SQL. */
void plan_describe(Plan *plan, const Dialect *dialect, GString *json);
