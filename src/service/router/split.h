/* Reads a body, on a worker that holds no connection, and sorts its records by their databases. */
#pragma once

#include "src/service/router/example_set.h"
#include "src/service/router/route_table.h"

typedef struct {
    bool only_lists;     /* each record's database goes among the returned rows, and no further */
    bool is_for_storing; /* the parts' bytes will be read after the body is gone */
} SplitSettings;

/* Set the first three, and zero the rest. */
typedef struct {
    const Admission *admission;
    WriteRequest *request;
    SplitSettings settings;

    RouteTable *table;
    Shaping *shaping;
    char *body_digest; /* NULL where no ledger will want one */

    /* From the latest pass. */
    RecordCursor *cursor; /* for its traits */
    ChainedSpool *spool;
    Fault *stop; /* why the pass ended before the body did, or NULL */
    ExampleSet *examples;
    const Spool *stored_examples; /* NULL unless is_for_storing */
} Split;

/*
 * Makes a pass. Records that reach no database are counted and rejected in the request's result.
 * A pass may be repeated, once more routes have been refused.
 */
void split_run(Split *split);

/* Here a name that is unknown or forbidden is also the fault of its record. */
bool split_is_bad_record(const Fault *fault);

/* Whether the records that the pass has sorted are to be written. */
bool split_may_be_written(const Split *split);

void split_clear(Split *split);
