/*
 * How far a stream, such as a Kafka partition, has been written to this database, and who may
 * write more of it. It belongs to a tenant and not to a client, since a stream's readers take over
 * from one another.
 */
#pragma once

#include "src/write/ledger/ledger.h"
#include "src/write/result_builder.h"

/* With reject_source, the result also gets what watermark_save_result has kept. */
bool watermark_claim(Ledger *ledger, WriteRequest *request, Fault **fault);

/* In the records' transaction. FAULT_FENCED if it has another owner or position. */
bool watermark_advance(Ledger *ledger, const WriteRequest *request, Fault **fault);

/*
 * Before that transaction commits. With reject_source, keeps the counts and rejects until the
 * watermark next moves, so that they outlive a reply that is lost.
 */
bool watermark_save_result(Ledger *ledger, const WriteRequest *request,
                           const ResultBuilder *builder, Fault **fault);
