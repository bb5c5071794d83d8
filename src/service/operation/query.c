#include "src/core/channel.h"
#include "src/http/reply.h"
#include "src/service/access.h"
#include "src/service/client_transaction.h"
#include "src/service/dispatch.h"
#include "src/service/operation/casts.h"
#include "src/service/operation/operations.h"
#include "src/service/operation/read.h"
#include "src/service/operation/row_printer.h"
#include "src/service/operation/table_json.h"
#include "src/write/sql/lexer.h"
#include "src/write/sql/statement_body.h"

enum {
    /* A result that is shorter goes in one piece, and if it fails, as an ordinary error. */
    BLOCK_SIZE = 64 * 1024
};

typedef struct {
    RowSink sink; /* first, so that each is the other */
    Request *request;
    Channel *channel;

    /* The worker's, until the request has finished. */
    const Dialect *dialect;
    RowPrinter *printer;
    Casts *casts; /* or NULL */
    GString *block;
    bool may_stream;
    bool described;
    bool streaming;
} Query;

static void query_free(void *data)
{
    Query *query = data;
    channel_free(query->channel);
    g_clear_pointer(&query->printer, row_printer_free);
    g_clear_pointer(&query->casts, casts_free);
    if (query->block)
        g_string_free(query->block, true);
    g_free(query);
}

bool prepare_query(Request *request, Fault **fault)
{
    const char *null = request->write.options.input.null;
    request->write.body_is_statement = true;
    if (source_size(request->write.source).is_compressed)
        return fault_set(fault, FAULT_BAD_REQUEST, "a statement cannot be compressed");
    if (null && strpbrk(null, ",\"\r\n"))
        return fault_set(fault, FAULT_BAD_REQUEST, "null cannot hold a comma, quote or line break");
    /* In a transaction that writes, a query can write too. */
    request->options.read_only =
        !request->options.transaction ||
        client_transaction_is_read_only(client_transaction_find(request, NULL));
    return request->options.read_only ||
           access_require(request, ALLOW_SQL, "queries in a transaction that writes", fault);
}

static const char *content_type(const Request *request)
{
    return request->options.format == ROWS_CSV ? "text/csv; charset=utf-8" : "application/x-ndjson";
}

static ssize_t read_rows(void *data, char *buffer, size_t size)
{
    Query *query = data;
    size_t count = channel_read(query->channel, buffer, size);
    if (count > 0 || !query->request->finished)
        return count > 0 ? (ssize_t)count : STREAM_PAUSE;
    if (query->request->write.result.fault)
        return STREAM_CUT;
    if (query->block->len == 0)
        return STREAM_END;
    /* The last block waits here, so that the connection need not wait for it to be read. */
    return channel_send(query->channel, &query->block) ? read_rows(data, buffer, size) : STREAM_CUT;
}

static void on_block(void *data)
{
    Query *query = data;
    Request *request = query->request;
    if (request->exchange && request->answered)
        exchange_wake(request->exchange);
    else if (request->exchange)
        answer_with_stream(request, content_type(request), read_rows, query);
}

static void answer_with_rows(Request *request)
{
    Query *query = request->state;
    if (request->answered)
        exchange_wake(request->exchange);
    else if (request->write.result.fault || request->options.describe)
        answer_with_report(request);
    else
        answer_with_text(request, content_type(request), g_steal_pointer(&query->block));
}

static bool take_columns(RowSink *sink, const Column *columns, guint count, Fault **fault)
{
    Query *query = (Query *)sink;
    Request *request = query->request;
    const WriteOptions *options = &request->write.options;

    if (query->printer)
        return fault_set(fault, FAULT_SQL_ERROR, "the statement gives more than one result");
    if (request->options.cast &&
        !(query->casts = casts_new(request->options.cast, columns, count, fault)))
        return false;
    query->printer = row_printer_new(columns, count, request->options.format == ROWS_CSV,
                                     options->input.null, options->values.binary_format);
    if (request->options.describe)
        table_json_add_result(g_string_truncate(request_members(request), 0), query->dialect,
                              columns, count);
    else
        row_printer_header(query->printer, query->block);
    return true;
}

static bool refuse_stream(Fault **fault)
{
    fault_set(fault, FAULT_TOO_LARGE,
              "the result is too long for HTTP/1.0, where rows that break off would look complete");
    return fault_hint(fault, "use HTTP/1.1, in any proxy too");
}

static bool take_row(RowSink *sink, const Cell *cells, guint count G_GNUC_UNUSED, Fault **fault)
{
    Query *query = (Query *)sink;
    query->described = query->request->options.describe;
    if (query->described)
        return fault_set(fault, FAULT_SQL_ERROR, "no rows are wanted");

    if (query->request->options.strict && !row_printer_check(query->printer, cells, fault))
        return false;
    if (query->casts && !(cells = casts_apply(query->casts, cells, fault)))
        return false;

    row_printer_row(query->printer, cells, query->block);
    if (query->block->len < BLOCK_SIZE)
        return true;
    if (!query->may_stream)
        return refuse_stream(fault);
    if (!channel_send(query->channel, &query->block))
        return fault_set(fault, FAULT_UNAVAILABLE, "the query was cancelled");
    query->streaming = true;
    completion_queue_post(query->request->service->completions, on_block, query);
    return true;
}

/*
 * The engine refuses writes. This refuses what would talk it out of that, such as SET, PRAGMA,
 * COMMIT, or a block that holds one.
 */
static bool check_is_query(const Template *template, Syntax syntax, Fault **fault)
{
    const Statement *statement = template->statements->pdata[0];
    Token first = token_after_blanks(syntax, statement->sql);

    if (template->statements->len > 1)
        return fault_set(fault, FAULT_BAD_REQUEST, "a query is one statement, not %u",
                         template->statements->len);
    if (*first.start == '(' ||
        token_is(first, "select with values table show explain describe desc"))
        return true;
    fault_set(fault, FAULT_SQL_ERROR, "a query is read-only, so it cannot start with %s",
              excerpt(token_span(first)).text);
    return fault_hint(fault, "other statements go to /v1/sql, or the sql command");
}

static bool run_statement(Connection *connection, SchemaCache *cache, Request *request,
                          Fault **fault)
{
    Query *query = request->state;
    g_autoptr(Template) template =
        statement_body_parse(&request->write, connection->dialect, fault);
    if (!template || !check_is_query(template, connection->dialect->syntax, fault))
        return false;

    g_autoptr(Arena) arena = arena_new();
    Statement *statement = template->statements->pdata[0];
    statement->once = true;
    Call call = { statement, statement_body_arguments(&request->write, cache, arena, fault),
                  &query->sink };
    if (!call.cells)
        return false;
    connection->dirty = true;
    bool ran = connection->driver->run(connection, &call, fault);
    if (query->described)
        fault_clear(fault);
    return ran || query->described;
}

static CheckoutNext work(Connection *connection, SchemaCache *cache, Request *request)
{
    Query *query = request->state;
    g_clear_pointer(&query->printer, row_printer_free);
    g_clear_pointer(&query->casts, casts_free);
    g_string_truncate(query->block, 0);
    query->dialect = connection->dialect;

    bool only_looks = request->options.read_only || request->options.describe;
    CheckoutNext next = read_in_transaction(connection, cache, request, run_statement,
                                            only_looks ? EFFECTS_UNDONE : EFFECTS_KEPT);
    return next == CHECKOUT_RETRY && query->streaming ? CHECKOUT_RELEASE : next;
}

static void stop_streaming(Request *request)
{
    Query *query = request->state;
    channel_close(query->channel);
}

static const Answerer answerer = { answer_with_rows, stop_streaming, query_free };

void run_query(Request *request)
{
    Query *query = g_new(Query, 1);
    *query =
        (Query){ { take_columns, take_row }, request, channel_new(), .block = g_string_new(NULL) };
    query->may_stream = exchange_takes_chunks(request->exchange);
    request->state = query;
    request->answerer = &answerer;
    borrow_and_run(request, work);
}
