/* Turns the results of queued requests into what the store keeps of them. Blocks, on a worker. */
#pragma once

#include "src/queue/store/store.h"
#include "src/service/admission.h"

/* The run's first entries, and where the ledger stands after them. */
typedef struct {
    const QueueRun *run;
    size_t count;
    int64_t position;
    const Admission *admission; /* of the delivery */
} EndedEntries;

/* `writes` has one for each entry, which succeeded without rejects; NULL if they are not known. */
bool dequeue_as_done(const EndedEntries *ended, WriteRequest *const *writes, Fault **fault);

/* These are for one entry. The first keeps only its rejected records, as a body. */
bool dequeue_with_rejects(const EndedEntries *ended, const WriteRequest *write, Fault **fault);
bool dequeue_as_failed(const EndedEntries *ended, const WriteRequest *write, Fault **fault);
bool dequeue_as_unreadable(const EndedEntries *ended, const Fault *cause, Fault **fault);
