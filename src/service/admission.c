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
static bool assign_id(Ticket *ticket)
{
    const char *given = exchange_header(ticket->exchange, "X-Request-Id");
    if (given && is_fit_id(given)) {
        ticket->id = g_string_chunk_insert(ticket->text, given);
        return true;
    }
    char id[17] = { 0 };
    uint64_t number = ticket->service->next_id++;
    for (int i = 15; i >= 0; i--, number >>= 4)
        id[i] = "0123456789abcdef"[number & 15];
    ticket->id = g_string_chunk_insert(ticket->text, id);
    return false;
}

static bool check_room(const Ticket *ticket, Fault **fault)
{
    if (ticket->service->phase >= PHASE_STOPPING)
        return fault_pass(fault, service_stopping());
    if (!exchange_peer(ticket->exchange)->surplus)
        return true;
    fault_set(fault, FAULT_UNAVAILABLE, "there is no room for more than the %u clients connected",
              http_client_count(ticket->service->http));
    return fault_hint(fault, "try again later, or raise max_clients and the limit on open files");
}

static bool check_route(const Ticket *ticket, Fault **fault)
{
    const Route *route = ticket->route;
    const char *method = exchange_method(ticket->exchange);
    /* The message is logged, and this path may hold a transaction's id. */
    if (!route && g_str_has_prefix(exchange_path(ticket->exchange), "/v1/transactions/"))
        return fault_set(
            fault, FAULT_NOT_FOUND,
            "a transaction's only routes are /v1/transactions/ID/commit and /rollback");
    if (!route) {
        fault_set(fault, FAULT_NOT_FOUND, "there is no route %s",
                  excerpt(span_of(exchange_path(ticket->exchange))).text);
        return fault_hint(fault, "records go to POST /v1/records");
    }
    if (!route_takes_method(route, method))
        return fault_set(fault, FAULT_BAD_REQUEST, "%s takes %s, not %s", route->path,
                         route->method, excerpt(span_of(method)).text);
    if (ticket->subject && !g_utf8_validate(ticket->subject, -1, NULL))
        return fault_set(fault, FAULT_BAD_REQUEST, "the path is not UTF-8");
    return !route->needs || access_require(ticket, route->needs, route->path, fault);
}

static void adopt_tenant(Ticket *ticket, Tenant *taken)
{
    ticket->tenant = taken;
    ticket->pool = pool_config_ref(tenant_config(taken));
}

bool admit_to_database(Ticket *ticket, const char *name, Fault **fault)
{
    /* Access comes first, so that a stranger cannot learn which names exist. */
    DatabaseName resolved;
    if (!config_resolve(ticket->config, name, &resolved, fault) ||
        !access_require_database(ticket, resolved.text, fault))
        return false;
    Tenant *tenant = tenant_manager_get(ticket->service->tenant_manager, &resolved, fault);
    if (tenant)
        adopt_tenant(ticket, tenant);
    return tenant != NULL;
}

static bool admit_to_transaction(Ticket *ticket, Fault **fault)
{
    const Lease *lease = lease_find(ticket, fault);
    if (!lease)
        return false;
    const char *name = tenant_name(lease_tenant(lease));
    DatabaseName resolved;
    if (ticket->options.database) {
        if (!config_resolve(ticket->config, ticket->options.database, &resolved, fault))
            return false;
        if (strcmp(resolved.text, name) != 0)
            return fault_set(fault, FAULT_UNKNOWN_TRANSACTION,
                             "the transaction is not one of database \"%s\"", resolved.text);
    }
    if (!access_require_database(ticket, name, fault))
        return false;
    adopt_tenant(ticket, tenant_ref(lease_tenant(lease)));
    return true;
}

static bool find_database(Ticket *ticket, Fault **fault)
{
    if (ticket->route->traits & ROUTE_ENDS_TRANSACTION)
        ticket->options.transaction = ticket->subject;
    else if (!(ticket->route->traits & ROUTE_DATABASE))
        return true;

    if (ticket->service->phase == PHASE_DRAINING && !ticket->options.transaction)
        return fault_pass(fault, service_stopping());
    return ticket->options.transaction ? admit_to_transaction(ticket, fault)
                                       : admit_to_database(ticket, ticket->options.database, fault);
}

bool admit_size(const Ticket *ticket, uint64_t size, Fault **fault)
{
    enum {
        LARGEST_IGNORED = 64 * 1024
    };
    const InputLimits *limits = &ticket->limits;
    bool is_statement = ticket->write.body_is_statement &&
                        (uint64_t)limits->max_record < (uint64_t)limits->max_body;
    int64_t most = is_statement ? limits->max_record : limits->max_body;

    if (!ticket->body.spool)
        return size <= LARGEST_IGNORED ||
               fault_set(fault, FAULT_TOO_LARGE, "%s takes no body", ticket->route->path);
    if (most == NO_LIMIT || size <= (uint64_t)most)
        return spool_space_check_size(&ticket->spool_space, size, fault);
    fault_set(fault, FAULT_TOO_LARGE, "the body is larger than %s, %" PRId64 " bytes",
              is_statement ? "max_record" : "max_body", most);
    return fault_hint(fault, "send it in parts, or raise the limit");
}

static bool read_content_encoding(Ticket *ticket, Fault **fault)
{
    const char *coding = exchange_header(ticket->exchange, "Content-Encoding");
    if (!coding || !*coding || g_ascii_strcasecmp(coding, "identity") == 0)
        return true;
    ticket->write.gzip =
        g_ascii_strcasecmp(coding, "gzip") == 0 || g_ascii_strcasecmp(coding, "x-gzip") == 0;
    return ticket->write.gzip ||
           fault_set(fault, FAULT_BAD_REQUEST, "Content-Encoding must be gzip or identity, not %s",
                     excerpt(span_of(coding)).text);
}

static SpoolSpace *open_spool_space(Ticket *ticket)
{
    Service *service = ticket->service;
    SpoolSpace *share =
        service->embedded ? &service->unlimited_space : tenant_spool_space(ticket->tenant);

    ticket->spool_space = (SpoolSpace){
        .parent = share,
        .max_on_disk = share->max_on_disk,
        .max_in_memory = NO_LIMIT,
        .is_one_request = true,
    };
    return &ticket->spool_space;
}

static bool make_room_for_body(Ticket *ticket, Fault **fault)
{
    Service *service = ticket->service;
    WriteRequest *write = &ticket->write;

    ticket->limits = config_server(ticket->config)->limits;
    if (service->embedded)
        ticket->limits.max_body = NO_LIMIT;
    write->limits = &ticket->limits;
    write->client = ticket_client_name(ticket);
    write->spool_space = open_spool_space(ticket);
    ticket->body = (Intake){ spool_new(write->spool_space), &service->intake_blocks };
    write->body = ticket->body.spool;
    return read_content_encoding(ticket, fault);
}

bool admit(Ticket *ticket, Fault **fault)
{
    Span subject;
    bool has_own_id = assign_id(ticket);
    const Route *route = ticket->route = route_find(exchange_path(ticket->exchange), &subject);
    if (route && subject.data)
        ticket->subject =
            g_string_chunk_insert_len(ticket->text, subject.data, (gssize)subject.size);

    if (route && route->traits & ROUTE_OPEN)
        return check_route(ticket, fault);

    Parameters parameters;
    bool admitted = check_room(ticket, fault) && access_identify(ticket, fault) &&
                    check_route(ticket, fault) && parameters_read(&parameters, ticket, fault) &&
                    find_database(ticket, fault) &&
                    (!ticket->pool || parameters_apply(&parameters, ticket, fault)) &&
                    (!(route->traits & ROUTE_BODY) || make_room_for_body(ticket, fault)) &&
                    (!route->prepare || route->prepare(ticket, fault)) &&
                    admit_size(ticket, exchange_declared_size(ticket->exchange), fault);
    if (admitted && has_own_id && ticket->body.spool)
        tracker_add(ticket->service->tracker, ticket);
    return admitted;
}
