#include "src/write/write_request.h"

void write_request_clear(WriteRequest *request)
{
    write_result_clear(&request->result);
}

void write_request_fail(WriteRequest *request, const Connection *connection, Fault *fault)
{
    WriteResult *result = &request->result;
    bool has_entry = request->idempotency_key || request->options.once;
    bool ledger_knows = has_entry && !result->has_uncounted_writes;
    request->may_rerun =
        connection->broken && !request->cancelled &&
        (fault->code == FAULT_UNAVAILABLE || (fault->code == FAULT_COMMIT_UNKNOWN && ledger_knows));
    request->has_lost_commit |= fault->code == FAULT_COMMIT_UNKNOWN;
    write_result_fail(result, fault);

    if (fault_blame(fault) == BLAME_DATA && request->options.rollback_on_failure &&
        !result->has_uncounted_writes)
        result->outcome = write_result_has_kept_any(result) ? OUTCOME_PARTIAL : OUTCOME_RETRY;
    if (ledger_knows && result->outcome != OUTCOME_FAILURE)
        result->outcome = OUTCOME_RETRY;
}

bool write_request_check_not_cancelled(const WriteRequest *request, Fault **fault)
{
    return !request->cancelled || fault_set(fault, FAULT_UNAVAILABLE, "the request was cancelled");
}

bool write_options_set_timeouts(const WriteOptions *options, Connection *connection, Fault **fault)
{
    Timeouts timeouts = { options->statement_timeout, options->lock_timeout };
    return connection->driver->set_timeouts(connection, &timeouts, fault);
}
