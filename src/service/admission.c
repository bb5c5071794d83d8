#include "src/service/admission.h"

#include <inttypes.h>

#include "src/config/tenancy.h"
#include "src/service/client_transaction.h"
#include "src/service/router/route_options.h"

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

static const char *copy_text(const Admission *admission, const char *text)
{
    return text ? g_string_chunk_insert(admission->text, text) : NULL;
}

RequestId request_id_of(uint64_t number)
{
    RequestId id = { "" };
    for (int i = 15; i >= 0; i--, number >>= 4)
        id.text[i] = "0123456789abcdef"[number & 15];
    return id;
}

void admission_init(Admission *admission, Service *service, const RequestSpec *spec)
{
    enum {
        USUAL_TEXT_SIZE = 256
    };
    *admission = (Admission){
        .service = service,
        .config = config_ref(spec->parent ? spec->parent->config : service->config),
        .text = g_string_chunk_new(USUAL_TEXT_SIZE),
        .spec = *spec,
        /* A proxy's odd id is no reason to refuse a request. */
        .has_own_id = spec->id && is_fit_id(spec->id),
        .number = service->next_id++,
        .client_name = "",
    };
    admission->spec.id = copy_text(
        admission, admission->has_own_id ? spec->id : request_id_of(admission->number).text);
    admission->spec.label = spec->label ? spec->label : spec->operation->name;
    admission->spec.subject = copy_text(admission, spec->subject);
    admission->spec.idempotency_key = copy_text(admission, spec->idempotency_key);
}

void admission_clear(Admission *admission)
{
    request_options_clear(&admission->options);
    g_clear_pointer(&admission->pool, pool_config_unref);
    g_clear_pointer(&admission->tenant, tenant_unref);
    config_unref(admission->config);
    g_string_chunk_free(admission->text);
}

bool admission_check_room(const Service *service, const Peer *peer, Fault **fault)
{
    if (!peer->surplus)
        return true;
    fault_set(fault, FAULT_UNAVAILABLE, "there is no room for more than the %u clients connected",
              service->clients.connected);
    return fault_hint(fault, "try again later, or raise max_clients and the limit on open files");
}

bool admission_identify(Admission *admission, Fault **fault)
{
    const Caller *caller = &admission->spec.caller;

    if (admission_has_trait(admission, OPERATION_IS_PUBLIC))
        return true;
    if (admission->service->phase >= PHASE_STOPPING)
        return fault_pass(fault, service_stopping_fault());
    if (admission->spec.parent) {
        admission->client = admission->spec.parent->client;
        admission->client_name = admission->spec.parent->client_name;
        return true;
    }
    if (caller->trusted)
        return true;
    if (!admission_check_room(admission->service, caller->peer, fault))
        return false;
    if (!access_identify(admission->config, caller, &admission->client, fault))
        return false;
    if (admission->client)
        admission->client_name = admission->client->name;
    return true;
}

static TenantRelation relation_to(const void *context, const char *name)
{
    const Admission *admission = context;
    return tenancy_relation(admission->config, admission->pool, name);
}

static GStrv list_aliases(const void *context)
{
    const Admission *admission = context;
    return config_aliases(admission->config, admission->pool->name);
}

static void set_tenant(Admission *admission, Tenant *taken, const PoolConfig *pool)
{
    admission->tenant = taken;
    admission->pool = pool_config_ref(pool);
    admission->missing_database = pool->missing_database;
    admission->tenancy = (Tenancy){
        .name = admission->service->is_local ? "" : pool->name,
        .setup = pool->has_own_database ? NULL : pool->setup,
        .identity = pool->identity,
        .context = admission,
        .relation_to = relation_to,
        .list_aliases = list_aliases,
    };
}

static bool take_tenant(Admission *admission, const DatabaseName *name, Fault **fault)
{
    Tenant *tenant = tenant_manager_get(admission->service->tenant_manager, name, fault);
    if (tenant)
        set_tenant(admission, tenant, tenant_config(tenant));
    return tenant != NULL;
}

/* The name's row may be newer than the list. */
static bool put_off_for_directory(Admission *admission, const DatabaseName *name)
{
    const DirectorySource *source = config_directory_of(admission->config, name);

    if (!source || (!admission_has_trait(admission, OPERATION_NEEDS_NEW_LIST) &&
                    config_check_name(admission->config, name, NULL)))
        return false;
    admission->awaited_name = *name;
    admission->awaited_since = g_get_monotonic_time();
    admission->missing_database = directory_source_settings(source)->missing_database;
    return true;
}

/* `name` is NULL for the default database. */
static bool find_tenant(Admission *admission, const char *name, Fault **fault)
{
    /* Access comes first, so that a stranger cannot learn which names exist. */
    DatabaseName resolved;
    if (!config_resolve(admission->config, name, &resolved, fault) ||
        !access_require_database(admission->client, resolved.text, fault))
        return false;
    return put_off_for_directory(admission, &resolved) || take_tenant(admission, &resolved, fault);
}

static bool find_transaction(Admission *admission, Fault **fault)
{
    const ClientTransaction *transaction = client_transaction_find(admission, fault);
    if (!transaction)
        return false;
    Tenant *tenant = client_transaction_tenant(transaction);
    if (admission->options.database) {
        DatabaseName resolved;
        if (!config_resolve(admission->config, admission->options.database, &resolved, fault))
            return false;
        if (strcmp(resolved.text, tenant_name(tenant)) != 0)
            return fault_set(fault, FAULT_UNKNOWN_TRANSACTION,
                             "the transaction is not one of database \"%s\"", resolved.text);
    }
    if (!access_require_database(admission->client, tenant_name(tenant), fault))
        return false;
    set_tenant(admission, tenant_ref(tenant), client_transaction_config(transaction));
    admission->in_read_only_transaction = client_transaction_is_read_only(transaction);
    return true;
}

static bool find_database(Admission *admission, Fault **fault)
{
    if (admission_has_trait(admission, OPERATION_ENDS_TRANSACTION))
        admission->options.transaction = admission->spec.subject;
    admission->is_routed = request_options_are_routed(&admission->options);
    if (admission->options.route == ROUTE_LIST && !admission->is_routed)
        return fault_set(fault, FAULT_BAD_REQUEST, "route=list needs database_field");
    if (admission->options.transaction && !admission->is_routed)
        return find_transaction(admission, fault);
    if (admission->service->phase == PHASE_DRAINING && !admission->spec.parent)
        return fault_pass(fault, service_stopping_fault());
    if (admission->is_routed)
        return route_options_admit(admission, fault);
    return find_tenant(admission, admission->options.database, fault);
}

/* SQL among a pool's defaults is the operator's, and needs no permission. SQL in records does. */
static bool check_sql_permission(const Admission *admission, const WriteOptions *options,
                                 Fault **fault)
{
    const ClientConfig *client = admission->client;
    if (access_allows(client, ALLOW_SQL) || !admission_has_trait(admission, OPERATION_WRITES))
        return true;
    /* A template may be all that the operator lets this client run. */
    if (admission->pool->write.sql && !options->sql)
        return access_require(client, ALLOW_SQL, "writes without the pool's template", fault);
    WriteOptions asked = { .sql_field = options->sql_field };
    request_options_apply(&admission->options, &asked, &(OptionSet){ 0 }, NULL);
    return !write_options_run_sql(&asked) ||
           access_require(client, ALLOW_SQL, "options that run SQL", fault);
}

static bool set_write_options(Admission *admission, WriteRequest *write, Fault **fault)
{
    RequestOptions *options = &admission->options;

    write->options = request_options_defaults(options, &admission->pool->write);
    if (options->max_wait == WAIT_NOT_GIVEN)
        options->max_wait = admission->pool->pool.max_wait;
    if (admission->spec.default_format && admission_has_trait(admission, OPERATION_WRITES)) {
        write->options.input.format = admission->spec.default_format;
        write_option_set_add(&write->given, "format");
    }
    if (!request_options_apply(options, &write->options, &write->given, fault))
        return false;
    return check_sql_permission(admission, &write->options, fault);
}

/* A request may choose among the operator's scripts, and never names a file of the daemon's. */
static bool find_operator_files(const Admission *admission, WriteRequest *write, Fault **fault)
{
    const char *script = write->options.script;
    const char *patterns = write->options.input.patterns;

    if (patterns && patterns != admission->pool->write.input.patterns &&
        !admission->service->is_local) {
        fault_set(fault, FAULT_BAD_REQUEST, "a request cannot name a file of patterns");
        return fault_hint(fault, "set it for the pool in the configuration, or give a URL for DB");
    }
    if (!script || !*script) {
        write->options.script = NULL;
        return true;
    }
    write->script = config_script(admission->config, script, fault);
    return write->script != NULL;
}

static void open_spool_space(Admission *admission)
{
    Service *service = admission->service;
    SpoolSpace *share = service->is_local   ? &service->unlimited_space
                        : admission->tenant ? tenant_spool_space(admission->tenant)
                                            : tenant_manager_spool_space(service->tenant_manager);

    admission->spool_space = (SpoolSpace){
        .parent = share,
        .max_on_disk = share->max_on_disk,
        .max_in_memory = NO_LIMIT,
        .is_one_request = true,
    };
}

/* Again when a pending admission resumes, by which time the space holds a part of the body. */
static void prepare_for_body(Admission *admission, WriteRequest *write)
{
    const Service *service = admission->service;
    const GArray *arguments = admission->options.arguments;

    if (!admission->spool_space.parent)
        open_spool_space(admission);
    admission->limits = config_server(admission->config)->limits;
    admission->limits.spool_space = &admission->spool_space;
    if (service->is_local)
        admission->limits.max_body = NO_LIMIT;
    /* As unsigned numbers, so that NO_LIMIT is the larger. */
    if (admission->tenant &&
        (uint64_t)admission->pool->max_body < (uint64_t)admission->limits.max_body)
        admission->limits.max_body = admission->pool->max_body;

    write->spool_space = &admission->spool_space;
    write->limits = &admission->limits;
    write->client = admission->client_name;
    write->tenancy = &admission->tenancy;
    write->admitted_at = g_get_real_time();
    write->arguments = arguments ? (const SqlArgument *)arguments->data : NULL;
    write->argument_count = arguments ? arguments->len : 0;
}

static bool apply_pool(Admission *admission, WriteRequest *write, Fault **fault)
{
    if (!set_write_options(admission, write, fault))
        return false;
    return !admission_has_trait(admission, OPERATION_WRITES) ||
           find_operator_files(admission, write, fault);
}

static bool prepare_write(Admission *admission, WriteRequest *write, Fault **fault)
{
    if (!admission_is_pending(admission) && !apply_pool(admission, write, fault))
        return false;
    if (admission_has_trait(admission, OPERATION_HAS_BODY))
        prepare_for_body(admission, write);
    return true;
}

bool admission_decide(Admission *admission, WriteRequest *write, Fault **fault)
{
    const RequestSpec *spec = &admission->spec;
    unsigned permissions = spec->operation->permissions;

    if (!admission_identify(admission, fault))
        return false;
    if (spec->subject && !g_utf8_validate(spec->subject, -1, NULL))
        return fault_set(fault, FAULT_BAD_REQUEST, "the path is not UTF-8");
    if (permissions && !access_require(admission->client, permissions, spec->label, fault))
        return false;
    if (!request_options_parse(&admission->options, spec->operation, spec->label, fault))
        return false;
    if (admission_has_trait(admission, OPERATION_NAMES_POOL))
        return find_tenant(admission, spec->subject, fault);
    if (!admission_has_trait(admission, OPERATION_USES_DATABASE))
        return true;
    return find_database(admission, fault) && prepare_write(admission, write, fault);
}

NameWait *admission_await_name(const Admission *admission, Callback *done, void *data)
{
    DirectoryWatcher *watcher = tenant_manager_watcher(admission->service->tenant_manager);
    const DatabaseName *name = &admission->awaited_name;

    if (admission_has_trait(admission, OPERATION_NEEDS_NEW_LIST))
        return directory_watcher_refresh(watcher, name, admission->options.timeout, done, data);
    return directory_watcher_await(watcher, (const char *[]){ name->text, NULL }, done, data);
}

bool admission_resume(Admission *admission, WriteRequest *write, Fault **fault)
{
    const DirectoryWatcher *watcher = tenant_manager_watcher(admission->service->tenant_manager);
    const DatabaseName *name = &admission->awaited_name;

    if (admission->service->phase >= PHASE_STOPPING)
        return fault_pass(fault, service_stopping_fault());
    if (admission_has_trait(admission, OPERATION_NEEDS_NEW_LIST) &&
        !directory_watcher_check_fresh(watcher, name, admission->awaited_since, fault))
        return false;
    if (!take_tenant(admission, name, fault))
        return false;
    return admission_has_trait(admission, OPERATION_NAMES_POOL) ||
           prepare_write(admission, write, fault);
}

bool admission_check_size(const Admission *admission, const WriteRequest *write, uint64_t size,
                          Fault **fault)
{
    enum {
        LARGEST_IGNORED = 64 * 1024
    };
    const InputLimits *limits = &admission->limits;
    bool is_statement =
        write->body_is_statement && (uint64_t)limits->max_record < (uint64_t)limits->max_body;
    int64_t limit = is_statement ? limits->max_record : limits->max_body;

    if (!admission_has_trait(admission, OPERATION_HAS_BODY))
        return size <= LARGEST_IGNORED ||
               fault_set(fault, FAULT_TOO_LARGE, "%s takes no body", admission->spec.label);
    if (limit == NO_LIMIT || size <= (uint64_t)limit)
        return spool_space_check_size(&admission->spool_space, size, fault);
    fault_set(fault, FAULT_TOO_LARGE, "the body is larger than %s, %" PRId64 " bytes",
              is_statement ? "max_record" : "max_body", limit);
    return fault_hint(fault, "send it in parts, or raise the limit");
}
