/*
 * How far a stream, such as a Kafka partition, has been written to this database, and who may
 * write more of it. It belongs to a tenant and not to a client, since a stream's readers take over
 * from one another.
 */
#pragma once

#include "src/write/ledger/ledger.h"
#include "src/write/write_request.h"

bool watermark_claim(Ledger *ledger, WriteRequest *request, Fault **fault);

/* In the records' transaction. FAULT_FENCED if it has another owner or position. */
bool watermark_advance(Ledger *ledger, const WriteRequest *request, Fault **fault);
