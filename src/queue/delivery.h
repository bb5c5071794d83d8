/* Writes a tenant's pending entries to its database, a transaction at a time. */
#pragma once

#include "src/queue/store/store.h"
#include "src/service/admission.h"

/* What it has learnt of the tenant's ledger and entries. One thread at a time. */
typedef struct Delivery Delivery;

Delivery *delivery_new(Store *store, const char *tenant);
void delivery_free(Delivery *delivery);

typedef enum {
    DELIVERY_GOES_ON,
    DELIVERY_WAITS, /* for the database, or for room */
    DELIVERY_HELD,  /* by a refusal under rollback_on_failure, or for another tenant */
} DeliveryVerdict;

typedef struct {
    DeliveryVerdict verdict;
    Fault *fault; /* the caller's to free; NULL exactly if it goes on */
    Counts records;
    int64_t delivered;
    int64_t failed;
    int64_t data_losses; /* the ledger was found behind where it had been */
} DeliveryReport;

/* Blocks, on a worker. `base` has what the tenant's writes have in common. */
DeliveryReport delivery_step(Delivery *delivery, Connection *connection, SchemaCache *cache,
                             const Admission *admission, const WriteRequest *base);
