#include "pool/driver/hive/statement.h"

#include "pool/driver/connection.h"
#include "pool/driver/hive/page.h"

/* The numbers of fields and states are those of TCLIService.thrift. */
enum {
    STATUS_ERROR = 3,
    STATUS_INVALID_HANDLE,

    OPERATION_FINISHED = 2,
    OPERATION_CANCELED,
    OPERATION_CLOSED,
    OPERATION_ERROR,
    OPERATION_UNKNOWN,
    OPERATION_TIMED_OUT = 8,

    MAX_MESSAGE = 1000,
    FIRST_PAGE_ROWS = 16,
    MAX_PAGE_ROWS = 10000,
    PAGE_BYTES = 4 * 1024 * 1024,
    ROW_OVERHEAD = 128,
};

static const GTimeSpan POLL_PAUSE = 10 * G_TIME_SPAN_MILLISECOND;

/* A status and an operation's state both have SQLSTATE in field 3, and a message in field 5. */
static bool fail_as_told(const ThriftValue *report, Fault **fault)
{
    const char *text = thrift_text(thrift_field(report, 5)).data;
    /* Further lines are a stack trace, or the statement with all its values. */
    text += strspn(text, "\n");
    g_autofree char *line = g_utf8_make_valid(text, MIN(strcspn(text, "\n"), MAX_MESSAGE));

    fault_set(fault, FAULT_SQL_ERROR, "%s", *line ? line : "Hive gave no reason for its error");
    if (fault)
        g_strlcpy((*fault)->sqlstate, thrift_text(thrift_field(report, 3)).data,
                  sizeof(*fault)->sqlstate);
    return false;
}

const ThriftValue *hive_call(Hive *hive, const char *method, const GString *fields, Arena *arena,
                             Fault **fault)
{
    GTimeSpan timeout = hive->statement_timeout;

    hive->wire.deadline = timeout > 0 ? g_get_monotonic_time() + timeout + HIVE_GRACE : 0;
    const ThriftValue *reply = thrift_call(&hive->wire, method, fields, arena, fault);
    if (!reply)
        return NULL;

    const ThriftValue *status = thrift_field(reply, 1);
    int64_t code = thrift_field(status, 1)->number;
    if (code < STATUS_ERROR)
        return reply;
    if (code == STATUS_INVALID_HANDLE ||
        strstr(thrift_text(thrift_field(status, 5)).data, "Invalid SessionHandle"))
        hive_wire_break(&hive->wire, FAULT_UNAVAILABLE, "Hive has ended the session", fault);
    else
        fail_as_told(status, fault);
    return NULL;
}

typedef struct {
    Hive *hive;
    GString *handle; /* encoded as a call's first field */
    Arena *arena;    /* holds the last reply */
    gint64 deadline;
} HiveOperation;

static const ThriftValue *call(const HiveOperation *operation, const char *method, Fault **fault)
{
    arena_clear(operation->arena);
    return hive_call(operation->hive, method, operation->handle, operation->arena, fault);
}

static bool fail_timed_out(Fault **fault)
{
    return fault_set(fault, FAULT_TIMEOUT, "the statement ran past statement_timeout");
}

static bool check_may_go_on(const HiveOperation *operation, Fault **fault)
{
    if (operation->hive->base.interrupted)
        return fault_set(fault, FAULT_UNAVAILABLE, "the wait for Hive was interrupted");
    return !operation->deadline || g_get_monotonic_time() < operation->deadline ||
           fail_timed_out(fault);
}

static bool await_end(const HiveOperation *operation, int64_t *changed, Fault **fault)
{
    for (;; g_usleep(POLL_PAUSE)) {
        const ThriftValue *status = call(operation, "GetOperationStatus", fault);
        if (!status)
            return false;
        switch (thrift_field(status, 2)->number) {
        case OPERATION_FINISHED:
            *changed = MAX(thrift_field(status, 11)->number, 0);
            return true;
        case OPERATION_ERROR:
            return fail_as_told(status, fault);
        case OPERATION_TIMED_OUT:
            return fail_timed_out(fault);
        case OPERATION_CANCELED:
        case OPERATION_CLOSED:
        case OPERATION_UNKNOWN:
            return fault_set(fault, FAULT_UNAVAILABLE, "the statement was stopped on the server");
        default:
            break;
        }
        if (!check_may_go_on(operation, fault)) {
            call(operation, "CancelOperation", NULL);
            return false;
        }
    }
}

static const ThriftValue *fetch_page(const HiveOperation *operation, size_t rows, Fault **fault)
{
    g_autoptr(GString) fields = g_string_new_len(operation->handle->str, operation->handle->len);

    thrift_put_number(fields, 2, THRIFT_I32, 0); /* the next rows */
    thrift_put_number(fields, 3, THRIFT_I64, (int64_t)rows);
    arena_clear(operation->arena);
    return hive_call(operation->hive, "FetchResults", fields, operation->arena, fault);
}

/* The server's hasMoreRows is always false, so only an empty page marks the end. */
static bool read_rows(const HiveOperation *operation, RowSink *sink, int64_t *count, Fault **fault)
{
    const ThriftValue *reply = call(operation, "GetResultSetMetadata", fault);
    if (!reply)
        return false;
    g_autoptr(Table) result = hive_result_new(operation->hive, thrift_field(reply, 2));
    if (sink && sink->columns &&
        !sink->columns(sink, (Column *)result->columns->data, result->columns->len, fault))
        return false;

    *count = 0;
    for (size_t wanted = FIRST_PAGE_ROWS, rows;;) {
        reply = fetch_page(operation, wanted, fault);
        if (!reply ||
            !hive_page_deliver(operation->hive, result, thrift_field(reply, 3), sink, &rows, fault))
            return false;
        if (rows == 0)
            return true;
        if (!check_may_go_on(operation, fault))
            return false;
        *count += (int64_t)rows;
        size_t fitting = rows * PAGE_BYTES / (arena_used(operation->arena) + 1);
        wanted = CLAMP(fitting, 1, MIN(wanted * 8, MAX_PAGE_ROWS));
    }
}

Connection *hive_open_replacement(const Hive *hive)
{
    if (!hive->base.login || hive->is_replacement)
        return NULL;

    Login login = *hive->base.login;
    login.connect_timeout = HIVE_GRACE;
    Connection *replacement = connection_open(&login, NULL);
    if (replacement) {
        replacement->deadline = g_get_monotonic_time() + HIVE_GRACE;
        hive_of(replacement)->is_replacement = true;
    }
    return replacement;
}

/*
 * This also stops its job. The server does not notice a lost connection while it computes a page,
 * but takes the handle from any session.
 */
static void close_operation(HiveOperation operation)
{
    if (call(&operation, "CloseOperation", NULL) || !operation.hive->base.broken)
        return;

    g_autoptr(Connection) replacement = hive_open_replacement(operation.hive);
    operation.hive = hive_of(replacement);
    if (replacement)
        call(&operation, "CloseOperation", NULL);
}

bool hive_execute(Hive *hive, const char *sql, RowSink *sink, int64_t *count, Fault **fault)
{
    g_autoptr(GString) fields = g_string_new_len(hive->session->str, hive->session->len);
    g_autoptr(Arena) arena = arena_new();
    GTimeSpan timeout = MAX(hive->statement_timeout, 0);
    HiveOperation operation = { hive, fields, arena,
                                timeout ? g_get_monotonic_time() + timeout : 0 };
    int64_t rows = 0;

    thrift_put_text(fields, 2, span_of(sql));
    thrift_put_number(fields, 4, THRIFT_BOOL, true); /* in the background */
    thrift_put_number(fields, 5, THRIFT_I64,
                      (timeout + G_TIME_SPAN_SECOND - 1) / G_TIME_SPAN_SECOND);
    const ThriftValue *reply = hive_call(hive, "ExecuteStatement", fields, arena, fault);
    if (!reply)
        return false;
    const ThriftValue *handle = thrift_field(reply, 2);
    bool has_rows = thrift_field(handle, 3)->number && count;
    thrift_put_struct(g_string_truncate(fields, 0), 1, handle);

    bool done = await_end(&operation, &rows, fault) &&
                (!has_rows || read_rows(&operation, sink, &rows, fault));
    close_operation(operation);
    if (count)
        *count = rows;
    return done;
}

typedef struct {
    RowSink sink;
    Rows *rows;
    size_t bytes;
} BoundedCollector;

static bool collect_row(RowSink *sink, const Cell *cells, guint count, Fault **fault)
{
    BoundedCollector *collector = (BoundedCollector *)sink;

    for (guint i = 0; i < count; i++)
        collector->bytes += sizeof *cells + cells[i].size;
    collector->bytes += ROW_OVERHEAD;
    if (collector->bytes > (size_t)HIVE_MAX_REPLY_MEBIBYTES << 20)
        return fault_set(fault, FAULT_TOO_LARGE, "a list from Hive's catalog is larger than %d MiB",
                         HIVE_MAX_REPLY_MEBIBYTES);
    rows_add(collector->rows, cells, count);
    return true;
}

Rows *hive_query(Hive *hive, const char *sql, Fault **fault)
{
    g_autoptr(Rows) rows = rows_new();
    BoundedCollector collector = { { .row = collect_row }, rows };
    int64_t count;

    return hive_execute(hive, sql, &collector.sink, &count, fault) ? g_steal_pointer(&rows) : NULL;
}
