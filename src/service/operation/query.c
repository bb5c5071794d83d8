/* Runs one statement that reads, and prints its rows or describes its columns. */
#include "pool/driver/sql_lexer.h"
#include "src/record/null_marks.h"
#include "src/service/dispatch.h"
#include "src/service/operation/casts.h"
#include "src/service/operation/handlers.h"
#include "src/service/operation/read.h"
#include "src/service/operation/row_printer.h"
#include "src/service/operation/strict_rows.h"
#include "src/service/operation/table_json.h"
#include "src/write/sql/statement_body.h"

enum {
    /* A result that is shorter goes in one piece, and if it fails, as an ordinary error. */
    BLOCK_SIZE = 64 * 1024
};

/* One attempt at a query. */
typedef struct {
    RowSink sink; /* first, so that each is the other */
    Request *request;
    const RequestOptions *options;
    const Dialect *dialect;
    RowPrinter *printer; /* once the columns are known */
    StrictRows *strict;  /* or NULL */
    Casts *casts;        /* or NULL */
    int64_t rows;
    bool was_stopped; /* at its first row, since only the columns were wanted */
    bool has_sent_rows;
} Query;

/* In a transaction that writes, a query can write too. */
static bool may_write(const Admission *admission)
{
    return admission->options.transaction && !admission->in_read_only_transaction;
}

/* It is printed without quotes. */
static bool check_null_mark(const char *marks, Fault **fault)
{
    if (!null_marks_check(marks, fault))
        return false;
    Span first = null_marks_first(marks);
    g_autofree char *mark = g_strndup(first.data, first.size);
    return !strpbrk(mark, ",\"\r\n") ||
           fault_set(fault, FAULT_BAD_REQUEST, "null cannot hold a comma, quote or line break");
}

static bool check_raw(const Admission *admission, const WriteRequest *write, Fault **fault)
{
    const RequestOptions *options = &admission->options;

    if (options->describe || options->strict || options->cast || write->argument_count > 0 ||
        write->statement_is_json)
        return fault_set(fault, FAULT_BAD_REQUEST,
                         "PostgreSQL's formats do not go with describe, strict, cast, sql.args or "
                         "a statement in JSON");
    return !may_write(admission) ||
           fault_set(fault, FAULT_BAD_REQUEST,
                     "PostgreSQL's formats cannot be read in a transaction that writes");
}

bool prepare_query(const Admission *admission, WriteRequest *write, Fault **fault)
{
    const char *null = write->options.input.null;
    write->body_is_statement = true;
    write->statement_is_json = admission->spec.statement_is_json;
    if (source_size(write->source).compression)
        return fault_set(fault, FAULT_BAD_REQUEST, "a statement cannot be compressed");
    if (null && !check_null_mark(null, fault))
        return false;
    if (row_format_is_raw(admission->options.format) && !check_raw(admission, write, fault))
        return false;
    if (!access_require_own_sql(admission->client, admission->pool, fault))
        return false;
    return !may_write(admission) || access_require(admission->client, ALLOW_SQL,
                                                   "queries in a transaction that writes", fault);
}

static bool take_columns(RowSink *sink, const Column *columns, guint count, Fault **fault)
{
    Query *query = (Query *)sink;
    const WriteOptions *write = &request_write(query->request)->options;

    if (query->printer)
        return fault_set(fault, FAULT_SQL_ERROR, "the statement gives more than one result");
    if (query->options->cast &&
        !(query->casts = casts_new(query->options->cast, columns, count, fault)))
        return false;
    if (query->options->strict)
        query->strict = strict_rows_new(columns, count);
    query->printer = row_printer_new(columns, count, query->options->format, write);
    if (!query->options->describe)
        return row_printer_start(query->printer, request_rows(query->request), fault);
    table_json_add_result(g_string_truncate(request_members(query->request), 0), query->dialect,
                          columns, count);
    return true;
}

static bool flush_if_full(Query *query, Fault **fault)
{
    if (request_rows(query->request)->len < BLOCK_SIZE)
        return true;
    query->has_sent_rows = true;
    return request_flush_rows(query->request, fault);
}

static bool take_row(RowSink *sink, const Cell *cells, guint count G_GNUC_UNUSED, Fault **fault)
{
    Query *query = (Query *)sink;
    query->was_stopped = query->options->describe;
    if (query->was_stopped)
        return fault_set(fault, FAULT_SQL_ERROR, "no rows are wanted");

    query->rows++;
    if (query->strict)
        cells = strict_rows_apply(query->strict, cells, fault);
    if (cells && query->casts)
        cells = casts_apply(query->casts, cells, fault);
    if (!cells) {
        (*fault)->record = query->rows;
        return false;
    }

    return row_printer_add_row(query->printer, cells, request_rows(query->request), fault) &&
           flush_if_full(query, fault);
}

static bool take_raw_row(void *context, Span row, Fault **fault)
{
    Query *query = context;

    g_string_append_len(request_rows(query->request), row.data, (gssize)row.size);
    return flush_if_full(query, fault);
}

static bool export_rows(Connection *connection, Query *query, const char *sql, Fault **fault)
{
    const TransferSupport *transfer = connection->driver->transfer;
    RawExport rows = { sql, row_format_raw(query->options->format), take_raw_row, query };

    if (!transfer)
        return fault_set(fault, FAULT_BAD_REQUEST, "the %s driver cannot give PostgreSQL's formats",
                         connection->driver->name);
    return transfer->export_rows(connection, &rows, fault);
}

/*
 * The engine refuses writes. This refuses what would talk it out of that, such as SET, PRAGMA,
 * COMMIT, or a block that holds one.
 */
static bool check_is_query(const Template *template, Syntax syntax, Fault **fault)
{
    const Statement *statement = template->statements->pdata[0];
    Token first = token_first(syntax, statement->sql);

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

static bool run_statement(Connection *connection, SchemaCache *cache, void *data, Fault **fault)
{
    Query *query = data;
    const WriteRequest *write = request_write(query->request);
    g_autoptr(StatementBody) body = statement_body_read(write, fault);
    g_autoptr(Template) template =
        body ? statement_body_parse(body, connection->dialect, fault) : NULL;
    if (!template || !check_is_query(template, connection->dialect->syntax, fault))
        return false;

    Statement *statement = template->statements->pdata[0];
    statement->once = true;
    Call call = { statement, statement_body_cells(body, cache, fault), &query->sink };
    if (!call.cells)
        return false;
    connection->dirty = true;
    if (row_format_is_raw(query->options->format))
        return export_rows(connection, query, statement->sql, fault);
    connection->is_ending = !query->options->transaction;
    if (connection->driver->run(connection, &call, fault))
        return !query->printer ||
               row_printer_finish(query->printer, request_rows(query->request), fault);
    if (query->was_stopped)
        fault_clear(fault);
    return query->was_stopped;
}

CheckoutNext work_query(Connection *connection, SchemaCache *cache, Request *request, Fault **fault)
{
    const Admission *admission = request_admission(request);
    Query query = { { take_columns, take_row }, request, &admission->options, connection->dialect };
    ReadTask task = { run_statement, &query, may_write(admission) && !query.options->describe };

    if (request_rows(request))
        g_string_truncate(request_rows(request), 0);
    CheckoutNext next = read_in_transaction(connection, cache, request, task, fault);
    g_clear_pointer(&query.printer, row_printer_free);
    g_clear_pointer(&query.strict, strict_rows_free);
    g_clear_pointer(&query.casts, casts_free);
    return next == CHECKOUT_RETRY && query.has_sent_rows ? CHECKOUT_RELEASE : next;
}

void run_query(Request *request)
{
    static const ReplyFormat reply_formats[] = {
        [ROWS_JSON] = REPLY_NDJSON_ROWS,    [ROWS_NDJSON] = REPLY_NDJSON_ROWS,
        [ROWS_CSV] = REPLY_CSV_ROWS,        [ROWS_XLSX] = REPLY_XLSX_ROWS,
        [ROWS_POSTGRES_TEXT] = REPLY_BYTES, [ROWS_POSTGRES_BINARY] = REPLY_BYTES,
    };
    const RequestOptions *options = &request_admission(request)->options;

    if (!options->describe)
        request_expect_rows(request, reply_formats[options->format]);
    dispatch_request(request);
}
