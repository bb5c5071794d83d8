#include "src/queue/operations.h"

#include "src/core/form.h"
#include "src/core/json.h"
#include "src/core/json_scan.h"
#include "src/queue/backlog.h"
#include "src/queue/envelope.h"
#include "src/record/json_records.h"
#include "src/record/part/part.h"

enum {
    LONGEST_LIST = 200,
    CHUNK_BYTES = 64 * 1024,
};

/* It belongs to a worker, with the request's members and result, until it is done. */
typedef struct QueueOperation QueueOperation;
struct QueueOperation {
    Queue *queue;
    Request *request;
    bool (*perform)(QueueOperation *operation, Fault **fault);
    Arena *arena;
    DatabaseName tenant; /* empty until it is known */
    const char *place;   /* for only=held: the tenant's now, or NULL if it has been removed */
    Fault *fault;
};

static const Admission *admission_of(const QueueOperation *operation)
{
    return request_admission(operation->request);
}

static void add_age(GString *json, const char *key, int64_t since)
{
    if (since)
        json_add_integer(json, key, MAX(g_get_real_time() - since, 0) / G_TIME_SPAN_MILLISECOND);
}

static int compare_tenants(const void *a, const void *b)
{
    return strcmp((*(const BacklogStatus *const *)a)->tenant,
                  (*(const BacklogStatus *const *)b)->tenant);
}

static void add_backlog(GString *json, const BacklogStatus *status)
{
    const QueueFigures *figures = &status->figures;

    json_open(json, NULL, '{');
    json_add_text(json, "name", status->tenant);
    json_add_integer(json, "pending", figures->pending);
    json_add_integer(json, "failed", figures->failed);
    json_add_integer(json, "with_rejects", figures->with_rejects);
    json_add_integer(json, "bytes", figures->bytes);
    add_age(json, "oldest_age_ms", figures->oldest);
    json_add_boolean(json, "held", figures->pending > 0 && status->is_held);
    json_add_fault(json, "waits_for", figures->pending > 0 ? status->fault : NULL);
    g_string_append_c(json, '}');
}

static void run_status(const Queue *queue, Request *request)
{
    const Admission *admission = request_admission(request);
    g_autoptr(GPtrArray) shown = g_ptr_array_new();
    GString *json = request_members(request);
    GHashTableIter each;

    g_hash_table_iter_init(&each, queue->backlogs);
    for (void *backlog; g_hash_table_iter_next(&each, NULL, &backlog);) {
        const BacklogStatus *status = backlog_status(backlog);
        const QueueFigures *figures = &status->figures;
        if (figures->pending + figures->failed + figures->with_rejects > 0 &&
            access_allows_database(admission->client, status->tenant))
            g_ptr_array_add(shown, (void *)status);
    }
    g_ptr_array_sort(shown, compare_tenants);
    json_add_integer(json, "max_queue", config_server(admission->config)->max_queue);
    json_open(json, "databases", '[');
    for (guint i = 0; i < shown->len; i++)
        add_backlog(json, shown->pdata[i]);
    g_string_append_c(json, ']');
    request_finish(request, NULL);
}

static char *client_of(const EntryReport *report)
{
    return report->client ? g_strdup(report->client) : form_get(report->envelope, ENVELOPE_CLIENT);
}

static void add_entry_members(GString *json, const EntryReport *report)
{
    static const char *const states[] = {
        [QUEUED_PENDING] = "pending", [QUEUED_FAILED] = "failed",   [QUEUED_WITH_REJECTS] = "done",
        [QUEUED_DONE] = "done",       [QUEUED_DROPPED] = "dropped", [QUEUED_RETRIED] = "retried",
    };
    g_autofree char *client = client_of(report);
    g_autofree char *table = form_get(report->envelope, "table");

    json_add_text(json, "id", report->id.text);
    json_add_text(json, "state", states[report->state]);
    json_add_text(json, "database", report->tenant);
    json_add_text(json, "client", client && *client ? client : NULL);
    json_add_text(json, "table", table);
    json_add_text(json, "retried_as", report->retried_as);
    if (report->envelope) {
        json_add_integer(json, "bytes", report->entry.body.size);
        add_age(json, "age_ms", report->entry.accepted_at);
    }
    if (report->reply && json_is_valid(span_of(report->reply))) {
        json_add_key(json, "reply");
        g_string_append(json, report->reply);
    }
}

/* A client that is no admin sees only its own, and cannot tell another's from none. */
static bool find_entry(QueueOperation *operation, EntryReport *report, Fault **fault)
{
    const Admission *admission = admission_of(operation);
    const char *id = admission->spec.subject;

    if (!store_find(operation->queue->store, id, operation->arena, report, fault))
        return false;
    g_autofree char *client = client_of(report);
    bool is_own = !client || g_str_equal(client, admission->client_name);
    if (!access_allows_database(admission->client, report->tenant) ||
        !(is_own || access_allows(admission->client, ALLOW_ADMIN)))
        return store_fail_as_unknown(id, fault);
    operation->tenant = database_name_of(report->tenant);
    return true;
}

static bool read_content(const QueueOperation *operation, const Content *content,
                         BlockReceiver *receive, void *context, Fault **fault)
{
    g_auto(ContentSource) bytes = { 0 };

    return content_open(&bytes, content, store_content_directory(operation->queue->store), fault) &&
           source_for_each_block(&bytes.source, receive, context, fault);
}

static bool show_entry(QueueOperation *operation, Fault **fault)
{
    WriteResult *result = &request_write(operation->request)->result;
    EntryReport report;

    if (!find_entry(operation, &report, fault))
        return false;
    add_entry_members(request_members(operation->request), &report);
    if (report.rejects.size == 0)
        return true;
    result->rejects =
        spool_new(tenant_manager_spool_space(operation->queue->service->tenant_manager));
    if (read_content(operation, &report.rejects, append_to_spool, result->rejects, fault))
        return true;
    g_clear_pointer(&result->rejects, spool_free);
    return false;
}

/* Holds the last block back, so that a small body is sent whole. */
static bool send_block(void *request, Span block, Fault **fault)
{
    if (request_rows(request)->len > 0 && !request_flush_rows(request, fault))
        return false;
    g_string_append_len(request_rows(request), block.data, (gssize)block.size);
    return true;
}

static bool send_records(RecordCursor *cursor, Request *request, Fault **fault)
{
    g_autoptr(Chunk) chunk = chunk_new();
    g_autoptr(GString) text = g_string_new(cursor->traits->prologue);

    for (; !cursor->at_end; chunk_clear(chunk), g_string_truncate(text, 0)) {
        if (!record_cursor_read(cursor, chunk, CHUNK_BYTES, fault))
            return false;
        size_t count;
        const Record *records = chunk_records(chunk, &count);
        for (size_t i = 0; i < count; i++) {
            if (!records[i].has_next_sibling)
                record_cursor_append_resendable(cursor, &records[i], text);
        }
        if (cursor->at_end && cursor->traits->epilogue)
            g_string_append(text, cursor->traits->epilogue);
        if (!send_block(request, (Span){ text->str, text->len }, fault))
            return false;
    }
    return true;
}

/* A part's bytes are of no use to a person, but it holds each record's text. */
static bool send_part(const QueueOperation *operation, const Content *content, Fault **fault)
{
    g_auto(ContentSource) bytes = { 0 };
    if (!content_open(&bytes, content, store_content_directory(operation->queue->store), fault))
        return false;
    g_autoptr(StoredPart) part = stored_part_open(&bytes.source, fault);
    if (!part)
        return false;

    Input input = { stored_part_source(part), &(InputOptions){ 0 }, &no_input_limits };
    g_autoptr(RecordCursor) cursor = source_open(&input, fault);
    return cursor && send_records(cursor, operation->request, fault);
}

static bool show_body(QueueOperation *operation, Fault **fault)
{
    EntryReport report;

    if (!find_entry(operation, &report, fault))
        return false;
    if (!report.envelope)
        return fault_set(fault, FAULT_NOT_FOUND, "the queue no longer has the body of request %s",
                         report.id.text);
    g_autofree char *is_part = form_get(report.envelope, ENVELOPE_IS_PART);
    if (is_part)
        return send_part(operation, &report.entry.body, fault);
    return read_content(operation, &report.entry.body, send_block, operation->request, fault);
}

static bool retry_entry(QueueOperation *operation, Fault **fault)
{
    EntryReport report;

    if (!find_entry(operation, &report, fault))
        return false;
    QueueId id = report.id;
    /* One that is pending only has its wait ended. */
    if (report.state != QUEUED_PENDING &&
        !store_retry(operation->queue->store, report.id.text, &id, fault))
        return false;
    json_add_text(request_members(operation->request), "id", id.text);
    return true;
}

static bool drop_entry(QueueOperation *operation, Fault **fault)
{
    EntryReport report;
    return find_entry(operation, &report, fault) &&
           store_drop(operation->queue->store, report.id.text, fault);
}

static EntryFilter filter_of(const QueueOperation *operation)
{
    static const QueuedState states[] = {
        [ONLY_FAILED] = QUEUED_FAILED,
        [ONLY_REJECTS] = QUEUED_WITH_REJECTS,
        [ONLY_PENDING] = QUEUED_PENDING,
        [ONLY_HELD] = QUEUED_PENDING,
    };
    const RequestOptions *options = &admission_of(operation)->options;
    return (EntryFilter){ operation->tenant.text, states[options->only], options->after,
                          operation->place };
}

static bool list_entries(QueueOperation *operation, Fault **fault)
{
    EntryFilter filter = filter_of(operation);
    g_autoptr(GArray) reports =
        store_list(operation->queue->store, &filter, LONGEST_LIST, operation->arena, fault);
    GString *json = request_members(operation->request);

    if (!reports)
        return false;
    json_open(json, "requests", '[');
    for (guint i = 0; i < reports->len; i++) {
        json_open(json, NULL, '{');
        add_entry_members(json, &g_array_index(reports, EntryReport, i));
        g_string_append_c(json, '}');
    }
    g_string_append_c(json, ']');
    json_add_boolean(json, "more", reports->len == LONGEST_LIST);
    return true;
}

static bool retry_entries(QueueOperation *operation, Fault **fault)
{
    EntryFilter filter = filter_of(operation);
    int64_t count = 0;
    bool retried = true;

    if (filter.not_at)
        retried = store_release(operation->queue->store, &filter, &count, fault);
    else if (filter.state != QUEUED_PENDING)
        retried = store_retry_all(operation->queue->store, &filter, &count, fault);
    json_add_integer(request_members(operation->request), "retried", count);
    return retried;
}

static bool drop_entries(QueueOperation *operation, Fault **fault)
{
    EntryFilter filter = filter_of(operation);
    int64_t count = 0;
    bool dropped = store_drop_all(operation->queue->store, &filter, &count, fault);

    json_add_integer(request_members(operation->request), "dropped", count);
    return dropped;
}

static void perform(void *data)
{
    QueueOperation *operation = data;
    operation->perform(operation, &operation->fault);
}

static void on_performed(void *data)
{
    g_autofree QueueOperation *operation = data;
    Queue *queue = operation->queue;

    if (admission_of(operation)->spec.operation->permissions == ALLOW_ADMIN) {
        backlogs_update(queue);
        backlog_hurry(queue, operation->tenant.text);
        queue_tidy_later(queue);
    }
    arena_free(operation->arena);
    request_finish(operation->request, operation->fault);
}

/* The name need not be a pool's any more, and may since have become an alias. */
static bool find_tenant(QueueOperation *operation, Fault **fault)
{
    const Admission *admission = admission_of(operation);
    const char *name = admission->options.database;
    DatabaseName *tenant = &operation->tenant;
    bool has_entries = name && database_name_parse(name, tenant, NULL) &&
                       g_hash_table_contains(operation->queue->backlogs, tenant->text);

    return (has_entries || config_resolve(admission->config, name, tenant, fault)) &&
           access_require_database(admission->client, tenant->text, fault);
}

/* All the entries of a name that leads nowhere are held, and cannot be released. */
static bool find_place(QueueOperation *operation, Fault **fault)
{
    if (admission_of(operation)->options.only != ONLY_HELD)
        return true;
    g_autoptr(Fault) failure = NULL;
    g_autoptr(Tenant) tenant =
        queue_find_tenant(operation->queue, operation->tenant.text, &failure);

    if (tenant)
        operation->place = arena_copy(operation->arena, span_of(tenant_config(tenant)->place)).data;
    else if (failure->code != FAULT_UNKNOWN_DATABASE || operation->perform == retry_entries)
        return fault_pass(fault, g_steal_pointer(&failure));
    return true;
}

void queue_operate(Queue *queue, Request *request)
{
    static bool (*const performers[])(QueueOperation *, Fault **) = {
        [OPERATION_QUEUE_LIST] = list_entries,     [OPERATION_QUEUE_SHOW] = show_entry,
        [OPERATION_QUEUE_BODY] = show_body,        [OPERATION_QUEUE_RETRY] = retry_entry,
        [OPERATION_QUEUE_DROP] = drop_entry,       [OPERATION_QUEUE_RETRY_ALL] = retry_entries,
        [OPERATION_QUEUE_DROP_ALL] = drop_entries,
    };
    const Operation *asked = request_admission(request)->spec.operation;
    OperationId id = (OperationId)(asked - operations);

    if (id == OPERATION_QUEUE) {
        run_status(queue, request);
        return;
    }
    QueueOperation *operation = g_new(QueueOperation, 1);
    *operation = (QueueOperation){ queue, request, performers[id], arena_new() };
    if (request_options_include(asked, "database.name") &&
        (!find_tenant(operation, &operation->fault) || !find_place(operation, &operation->fault))) {
        on_performed(operation);
        return;
    }
    if (id == OPERATION_QUEUE_BODY)
        request_expect_rows(request, REPLY_BYTES);
    request_wait(request, stay_with_worker, NULL);
    limiter_run(&queue->operations, perform, on_performed, operation);
}
