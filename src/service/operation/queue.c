/* Which writes may be queued, and the way to the operations on the queue. */
#include "src/service/operation/handlers.h"
#include "src/service/queue_hooks.h"

static bool require_queue(const Service *service, Fault **fault)
{
    if (service->queue)
        return true;
    if (service->is_local) {
        fault_set(fault, FAULT_BAD_REQUEST, "only a daemon has a queue");
        return fault_hint(fault, "give the name of one of its pools for DB, and not a URL");
    }
    fault_set(fault, FAULT_BAD_REQUEST, "the daemon has no queue");
    return fault_hint(fault, "set queue_dir in [server], and restart it");
}

/* Each of these needs the database's answer, or cannot be made to take effect once. */
static const char *obstacle_to_queueing(const Admission *admission, const WriteOptions *options)
{
    if (admission->spec.operation == &operations[OPERATION_CREATE_TABLE])
        return "a list of columns";
    return admission->options.transaction ? "a transaction"
           : options->returning           ? "returning"
           : options->watermark           ? "a watermark"
           : options->once                ? "once"
           : options->autocommit          ? "autocommit"
                                          : NULL;
}

bool prepare_delivery(const Admission *admission, WriteRequest *write, Fault **fault)
{
    WriteOptions *options = &write->options;
    if (options->delivery == DELIVERY_DIRECT)
        return true;

    const char *obstacle = obstacle_to_queueing(admission, options);
    if (obstacle && write_option_set_has(&write->given, "delivery"))
        return fault_set(fault, FAULT_BAD_REQUEST, "a request with %s cannot be queued", obstacle);
    bool lacks_ledger = admission->pool->lacks_transactions;
    if (lacks_ledger && write_option_set_has(&write->given, "delivery")) {
        fault_set(fault, FAULT_NONTRANSACTIONAL,
                  "database %s has no transactions, so it cannot take queued requests",
                  QUOTED(admission->pool->name));
        return fault_hint(fault, "set delivery=direct");
    }
    if (obstacle || lacks_ledger || options->dry_run)
        options->delivery = DELIVERY_DIRECT;
    return options->delivery == DELIVERY_DIRECT || require_queue(admission->service, fault);
}

bool queue_takes_write(Request *request)
{
    const Service *service = request_admission(request)->service;
    return service->queue && service->queue_hooks->take_write(service->queue, request);
}

void run_on_queue(Request *request)
{
    const Service *service = request_admission(request)->service;
    Fault *fault = NULL;

    if (require_queue(service, &fault))
        service->queue_hooks->operate(service->queue, request);
    else
        request_finish(request, fault);
}
