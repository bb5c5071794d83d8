/* The operations that write: records, SQL, and a table made from a list of columns. */
#include "src/write/exec/write.h"
#include "src/service/dispatch.h"
#include "src/service/group_commit.h"
#include "src/service/operation/handlers.h"
#include "src/service/router/route_options.h"
#include "src/service/router/router.h"
#include "src/write/plan/option_check.h"
#include "src/write/plan/request_records.h"

/* The pool's own pre_sql and post_sql are the operator's, and write no record. */
static bool runs_own_sql(const WriteRequest *write)
{
    WriteOptions own = write->options;
    if (!write_option_set_has(&write->given, "pre_sql"))
        own.pre_sql = NULL;
    if (!write_option_set_has(&write->given, "post_sql"))
        own.post_sql = NULL;
    return write->body_is_statement || write_options_run_sql(&own);
}

bool prepare_records(const Admission *admission, WriteRequest *write, Fault **fault)
{
    if (admission->in_read_only_transaction)
        return fault_set(fault, FAULT_BAD_REQUEST, "the transaction is read-only");
    if (admission->spec.statement_is_json && !write->body_is_statement)
        return fault_set(fault, FAULT_BAD_REQUEST,
                         "a statement in JSON is for /v1/query, or /v1/sql without a template");
    if (admission->pool->database.tenant_column && runs_own_sql(write) &&
        !access_require_own_sql(admission->client, admission->pool, fault))
        return false;
    write->idempotency_key = admission->spec.idempotency_key;
    write->may_run_ddl = access_allows(admission->client, ALLOW_DDL);
    if (!prepare_delivery(admission, write, fault))
        return false;
    return admission->is_routed ? route_options_check(admission, write, fault)
                                : option_check_request(write, fault);
}

bool prepare_sql(const Admission *admission, WriteRequest *write, Fault **fault)
{
    write->statement_is_json = admission->spec.statement_is_json;
    /* The pool's template is for records. */
    if (write->statement_is_json && !write_option_set_has(&write->given, "sql"))
        write->options.sql = NULL;
    write->body_is_statement = !write->options.sql;
    return prepare_records(admission, write, fault);
}

void run_write(Request *request)
{
    const Admission *admission = request_admission(request);

    if (!admission->is_routed && queue_takes_write(request))
        return;
    if (admission->is_routed)
        router_run(request);
    else if (!admission->options.transaction && admission->pool->merge_commits &&
             group_write_accepts(request_write(request)))
        group_commit_run(request);
    else
        dispatch_request(request);
}

CheckoutNext work_write(Connection *connection, SchemaCache *cache, Request *request,
                        Fault **fault G_GNUC_UNUSED)
{
    WriteRequest *write = request_write(request);

    request_take_format_from_zip(write);
    if (request_admission(request)->options.transaction) {
        write_in_client_transaction(connection, cache, write);
        return write->result.transaction_ended || connection->broken ? CHECKOUT_RELEASE
                                                                     : CHECKOUT_KEEP;
    }
    write_in_own_transactions(connection, cache, write);
    return write->may_rerun && !write->cancelled ? CHECKOUT_RETRY : CHECKOUT_RELEASE;
}

bool prepare_create_table(const Admission *admission, WriteRequest *write, Fault **fault)
{
    write->options.create_table = true;
    if (admission->is_routed)
        return fault_set(fault, FAULT_BAD_REQUEST, "a list of columns has no database_field");
    if (source_size(write->source).compression)
        return fault_set(fault, FAULT_BAD_REQUEST, "a list of columns cannot be compressed");
    return prepare_records(admission, write, fault);
}

/* The body is column_types, which for a wide table no URL would hold. That leaves no records. */
static bool take_column_types(Request *request, Fault **fault)
{
    enum {
        LONGEST_LIST = 1024 * 1024
    };
    WriteRequest *write = request_write(request);
    size_t size = (size_t)source_size(write->source).bytes;

    if (size > LONGEST_LIST)
        return fault_set(fault, FAULT_TOO_LARGE, "the list of columns is longer than %d bytes",
                         LONGEST_LIST);
    g_autofree char *list = g_malloc0(size + 1);
    if (source_read_bytes(write->source, 0, list, size, fault) < 0)
        return false;
    if (!g_utf8_validate_len(list, size, NULL))
        return fault_set(fault, FAULT_BAD_REQUEST, "the list of columns is not UTF-8 text");

    write->options.column_types = g_string_chunk_insert(request_admission(request)->text, list);
    write->options.input.format = NULL;
    request_reset_body(request);
    return true;
}

void run_create_table(Request *request)
{
    Fault *fault = NULL;

    if (take_column_types(request, &fault))
        run_write(request);
    else
        request_finish(request, fault);
}
