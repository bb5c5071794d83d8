#include "src/service/access.h"
#include "src/service/client_transaction.h"
#include "src/service/dispatch.h"
#include "src/service/group_commit.h"
#include "src/service/operation/operations.h"

bool prepare_records(Request *request, Fault **fault)
{
    if (request->options.transaction &&
        client_transaction_is_read_only(client_transaction_find(request, NULL)))
        return fault_set(fault, FAULT_BAD_REQUEST, "the transaction is read-only");

    const char *key = exchange_header(request->exchange, "Idempotency-Key");
    request->write.idempotency_key = key ? g_string_chunk_insert(request->text, key) : NULL;
    request->write.tenancy = request_tenancy(request);
    request->write.may_run_ddl = access_allows(request, ALLOW_DDL);
    return write_request_check(&request->write, fault);
}

bool prepare_sql(Request *request, Fault **fault)
{
    request->write.body_is_statement = !request->write.options.sql;
    return prepare_records(request, fault);
}

static CheckoutNext work_alone(Connection *connection, SchemaCache *cache, Request *request)
{
    write_in_own_transactions(connection, cache, &request->write);
    return request->write.may_rerun && !request->write.cancelled ? CHECKOUT_RETRY
                                                                 : CHECKOUT_RELEASE;
}

static CheckoutNext work_within(Connection *connection, SchemaCache *cache, Request *request)
{
    write_in_client_transaction(connection, cache, &request->write);
    return request->write.result.transaction_ended || connection->broken ? CHECKOUT_RELEASE
                                                                         : CHECKOUT_KEEP;
}

void run_write(Request *request)
{
    if (request->options.transaction) {
        borrow_and_run(request, work_within);
    } else if (request->pool->merge_commits && write_may_merge(&request->write)) {
        group_commit_run(request->service->group_commit, request, work_alone);
    } else {
        borrow_and_run(request, work_alone);
    }
}
