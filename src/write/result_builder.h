/* Keeps a request's score. Only what has been kept shows in the report's counts. */
#pragma once

#include "src/write/write.h"

typedef struct {
    Report *report;
    SpoolSpace *space;
    Counts counts; /* these two include what has not been kept yet */
    int64_t rows;

    /* How long each of the report's lists was when it was last kept. */
    int64_t kept_rejects;
    int64_t kept_returned;
    guint kept_ignored_fields;
    guint kept_warnings;
} Tally;

/* Goes on from whatever the request's report holds. */
Tally tally_start(WriteRequest *request);

void tally_keep(Tally *tally);

/* Forgets the counts, rejects and returned rows that were not kept. */
void tally_discard(Tally *tally);

/* Forgets the remarks too, which another attempt will make again if they still hold. */
void tally_discard_remarks(Tally *tally);

/* With a reader, the reject also has its text in the input's format. */
bool tally_reject(Tally *tally, const Record *record, const Fault *cause, const Reader *reader,
                  Fault **fault);

bool tally_return(Tally *tally, Span json_object, Fault **fault);
int64_t tally_returned_size(const Tally *tally);
void tally_take_back_returned(Tally *tally, int64_t size);
