/*
 * A column has one order of day and month, one decimal mark and one currency. Any of its values may
 * show them, and so settle the values that do not. A value that contradicts the first is refused.
 */
#pragma once

#include "src/record/record.h"
#include "src/value/amount.h"

/* A value that shows how its column is spelt. */
typedef struct {
    char spelling[MAX_CURRENCY_SIZE + 1]; /* dmy, mdy, the mark, or the currency; "" for none */
    int64_t line;
    int64_t record;
} Example;

typedef struct {
    Example first;
    Example contrary; /* the first that disagrees */
} Evidence;

/* Reads the input a second time, from its start, and has each field's convention observe it. */
typedef struct LookAhead LookAhead;
struct LookAhead {
    bool (*advance)(LookAhead *look_ahead); /* by some records; false once there are no more */
    bool has_skipped;           /* the first records are not converted, so only it can see them */
    bool saw_decimal_commas;    /* in some column of numbers; known once `advance` is false */
    bool read_points_as_groups; /* set for it: a 1.234 was read as 1234 for another row's sake */
};

/* Starts zeroed. */
typedef struct {
    Evidence day_order;
    Evidence decimal_mark;
    Evidence currency;
    bool groups_by_space; /* or by apostrophes, so that a lone point or comma marks decimals */
    bool has_open_comma;  /* some value is like 1,234 */
    bool has_text;        /* some value is no number */
    bool takes_points;    /* no value such as 1.234 or 12.5 needs another look */
    LookAhead *look_ahead;
} Convention;

/* Notes what a value of `record` shows, whatever its column's type. */
void convention_observe(Convention *convention, Value value, const Record *record, Arena *scratch);

/* Whether its values are numbers with decimal commas. */
bool convention_has_decimal_commas(const Convention *convention);
