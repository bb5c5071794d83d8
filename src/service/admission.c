#include "src/service/admission.h"

#include <inttypes.h>

#include "src/http/parameters.h"
#include "src/service/access.h"
#include "src/service/client_transaction.h"
#include "src/service/request_index.h"

static bool is_fit_id(const char *id)
{
    enum {
        LONGEST_ID = 128
    };
    size_t size = 0;
    while (g_ascii_isgraph(id[size]))
        size++;
    return size > 0 && size <= LONGEST_ID && !id[size];
}

/* Returns whether the client chose it. A proxy's odd id is no reason to refuse a request. */
static bool assign_id(Request *request)
{
    const char *given = exchange_header(request->exchange, "X-Request-Id");
    if (given && is_fit_id(given)) {
        request->id = g_string_chunk_insert(request->text, given);
        return true;
    }
    char id[17] = { 0 };
    uint64_t number = request->service->next_id++;
    for (int i = 15; i >= 0; i--, number >>= 4)
        id[i] = "0123456789abcdef"[number & 15];
    request->id = g_string_chunk_insert(request->text, id);
    return false;
}

static bool check_room(const Request *request, Fault **fault)
{
    if (request->service->phase >= PHASE_STOPPING)
        return fault_pass(fault, service_stopping_fault());
    if (!exchange_peer(request->exchange)->surplus)
        return true;
    fault_set(fault, FAULT_UNAVAILABLE, "there is no room for more than the %u clients connected",
              http_server_client_count(request->service->http));
    return fault_hint(fault, "try again later, or raise max_clients and the limit on open files");
}

static bool check_route(const Request *request, Fault **fault)
{
    const Route *route = request->route;
    const char *method = exchange_method(request->exchange);
    /* The message is logged, and this path may hold a transaction's id. */
    if (!route && g_str_has_prefix(exchange_path(request->exchange), "/v1/transactions/"))
        return fault_set(
            fault, FAULT_NOT_FOUND,
            "a transaction's only routes are /v1/transactions/ID/commit and /rollback");
    if (!route) {
        fault_set(fault, FAULT_NOT_FOUND, "there is no route %s",
                  excerpt(span_of(exchange_path(request->exchange))).text);
        return fault_hint(fault, "records go to POST /v1/records");
    }
    if (!route_takes_method(route, method))
        return fault_set(fault, FAULT_BAD_REQUEST, "%s takes %s, not %s", route->path,
                         route->method, excerpt(span_of(method)).text);
    if (request->subject && !g_utf8_validate(request->subject, -1, NULL))
        return fault_set(fault, FAULT_BAD_REQUEST, "the path is not UTF-8");
    return !route->needs || access_require(request, route->needs, route->path, fault);
}

static void adopt_tenant(Request *request, Tenant *taken)
{
    request->tenant = taken;
    request->pool = pool_config_ref(tenant_config(taken));
}

bool admit_to_database(Request *request, const char *name, Fault **fault)
{
    /* Access comes first, so that a stranger cannot learn which names exist. */
    DatabaseName resolved;
    if (!config_resolve(request->config, name, &resolved, fault) ||
        !access_require_database(request, resolved.text, fault))
        return false;
    Tenant *tenant = tenant_manager_get(request->service->tenant_manager, &resolved, fault);
    if (tenant)
        adopt_tenant(request, tenant);
    return tenant != NULL;
}

static bool admit_to_transaction(Request *request, Fault **fault)
{
    const ClientTransaction *transaction = client_transaction_find(request, fault);
    if (!transaction)
        return false;
    const char *name = tenant_name(client_transaction_tenant(transaction));
    DatabaseName resolved;
    if (request->options.database) {
        if (!config_resolve(request->config, request->options.database, &resolved, fault))
            return false;
        if (strcmp(resolved.text, name) != 0)
            return fault_set(fault, FAULT_UNKNOWN_TRANSACTION,
                             "the transaction is not one of database \"%s\"", resolved.text);
    }
    if (!access_require_database(request, name, fault))
        return false;
    adopt_tenant(request, tenant_ref(client_transaction_tenant(transaction)));
    return true;
}

static bool find_database(Request *request, Fault **fault)
{
    if (request->route->traits & ROUTE_ENDS_TRANSACTION)
        request->options.transaction = request->subject;
    else if (!(request->route->traits & ROUTE_DATABASE))
        return true;

    if (request->service->phase == PHASE_DRAINING && !request->options.transaction)
        return fault_pass(fault, service_stopping_fault());
    return request->options.transaction
               ? admit_to_transaction(request, fault)
               : admit_to_database(request, request->options.database, fault);
}

bool admit_size(const Request *request, uint64_t size, Fault **fault)
{
    enum {
        LARGEST_IGNORED = 64 * 1024
    };
    const InputLimits *limits = &request->limits;
    bool is_statement = request->write.body_is_statement &&
                        (uint64_t)limits->max_record < (uint64_t)limits->max_body;
    int64_t most = is_statement ? limits->max_record : limits->max_body;

    if (!request->body.spool)
        return size <= LARGEST_IGNORED ||
               fault_set(fault, FAULT_TOO_LARGE, "%s takes no body", request->route->path);
    if (most == NO_LIMIT || size <= (uint64_t)most)
        return spool_space_check_size(&request->spool_space, size, fault);
    fault_set(fault, FAULT_TOO_LARGE, "the body is larger than %s, %" PRId64 " bytes",
              is_statement ? "max_record" : "max_body", most);
    return fault_hint(fault, "send it in parts, or raise the limit");
}

static bool read_content_encoding(Request *request, Fault **fault)
{
    const char *coding = exchange_header(request->exchange, "Content-Encoding");
    if (!coding || !*coding || g_ascii_strcasecmp(coding, "identity") == 0)
        return true;
    request->body_source.input.gzip =
        g_ascii_strcasecmp(coding, "gzip") == 0 || g_ascii_strcasecmp(coding, "x-gzip") == 0;
    return request->body_source.input.gzip ||
           fault_set(fault, FAULT_BAD_REQUEST, "Content-Encoding must be gzip or identity, not %s",
                     excerpt(span_of(coding)).text);
}

static SpoolSpace *open_spool_space(Request *request)
{
    Service *service = request->service;
    SpoolSpace *share =
        service->embedded ? &service->unlimited_space : tenant_spool_space(request->tenant);

    request->spool_space = (SpoolSpace){
        .parent = share,
        .max_on_disk = share->max_on_disk,
        .max_in_memory = NO_LIMIT,
        .is_one_request = true,
    };
    return &request->spool_space;
}

static bool make_room_for_body(Request *request, Fault **fault)
{
    Service *service = request->service;
    WriteRequest *write = &request->write;

    request->limits = config_server(request->config)->limits;
    if (service->embedded)
        request->limits.max_body = NO_LIMIT;
    write->limits = &request->limits;
    write->client = request_client_name(request);
    write->spool_space = open_spool_space(request);
    request->body = (BodyBuffer){ spool_new(write->spool_space), &service->body_blocks_in_use };
    request->body_source =
        body_source_of((Input){ request->body.spool, false, &write->options.input, write->limits });
    write->source = &request->body_source.source;
    return read_content_encoding(request, fault);
}

bool admit(Request *request, Fault **fault)
{
    Span subject;
    bool has_own_id = assign_id(request);
    const Route *route = request->route = route_find(exchange_path(request->exchange), &subject);
    if (route && subject.data)
        request->subject =
            g_string_chunk_insert_len(request->text, subject.data, (gssize)subject.size);

    if (route && route->traits & ROUTE_OPEN)
        return check_route(request, fault);

    GivenOptions parameters;
    bool admitted = check_room(request, fault) && access_identify(request, fault) &&
                    check_route(request, fault) && parameters_read(&parameters, request, fault) &&
                    find_database(request, fault) &&
                    (!request->pool || parameters_apply(&parameters, request, fault)) &&
                    (!(route->traits & ROUTE_BODY) || make_room_for_body(request, fault)) &&
                    (!route->prepare || route->prepare(request, fault)) &&
                    admit_size(request, exchange_declared_size(request->exchange), fault);
    if (admitted && has_own_id && request->body.spool)
        request_index_add(request->service->index, request);
    return admitted;
}
