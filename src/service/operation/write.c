#include "src/service/access.h"
#include "src/service/client_transaction.h"
#include "src/service/dispatch.h"
#include "src/service/group_commit.h"
#include "src/service/operation/operations.h"

bool prepare_records(Ticket *ticket, Fault **fault)
{
    if (ticket->options.transaction && lease_is_read_only(lease_find(ticket, NULL)))
        return fault_set(fault, FAULT_BAD_REQUEST, "the transaction is read-only");

    const char *key = exchange_header(ticket->exchange, "Idempotency-Key");
    ticket->write.idempotency_key = key ? g_string_chunk_insert(ticket->text, key) : NULL;
    ticket->write.tenancy = ticket_tenancy(ticket);
    ticket->write.may_run_ddl = access_allows(ticket, ALLOW_DDL);
    return write_request_check(&ticket->write, fault);
}

bool prepare_sql(Ticket *ticket, Fault **fault)
{
    ticket->write.body_is_statement = !ticket->write.options.sql;
    return prepare_records(ticket, fault);
}

static CheckoutNext work_alone(Connection *connection, SchemaCache *cache, Ticket *ticket)
{
    write_in_own_transactions(connection, cache, &ticket->write);
    return ticket->write.may_rerun && !ticket->write.cancelled ? CHECKOUT_RETRY : CHECKOUT_RELEASE;
}

static CheckoutNext work_within(Connection *connection, SchemaCache *cache, Ticket *ticket)
{
    write_in_client_transaction(connection, cache, &ticket->write);
    return ticket->write.result.transaction_ended || connection->broken ? CHECKOUT_RELEASE
                                                                        : CHECKOUT_KEEP;
}

void run_write(Ticket *ticket)
{
    if (ticket->options.transaction) {
        borrow_and_run(ticket, work_within);
    } else if (ticket->pool->merge_commits && write_may_merge(&ticket->write)) {
        merger_run(ticket->service->merger, ticket, work_alone);
    } else {
        borrow_and_run(ticket, work_alone);
    }
}
