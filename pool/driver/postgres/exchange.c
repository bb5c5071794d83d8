#include "pool/driver/postgres/exchange.h"

#include "pool/driver/dialect_postgres.h"
#include "pool/driver/postgres/errors.h"
#include "pool/driver/postgres/held.h"
#include "pool/driver/postgres/reset.h"
#include "pool/driver/postgres/scope.h"
#include "pool/driver/postgres/wire.h"

/* What one exchange sends before it reads, which bounds libpq's buffers in both directions. */
enum {
    MAX_CALLS = 512,
    MAX_BYTES = 512 * 1024,
    OPEN_CALLS = 4, /* a deferred insert, and those of append_guard */
};

/* Load is steady after a streak of this many transactions. */
static const guint STEADY_STREAK = 8;

enum {
    FORMAT_TEXT,
    FORMAT_BINARY
};

/* One call's parameters as libpq takes them. */
typedef struct {
    guint capacity;
    const char **values;
    int *sizes;
    int *formats;
    size_t bytes_bound; /* over all calls so far */
} PgParameters;

static void parameters_clear(PgParameters *parameters)
{
    g_free(parameters->values);
    g_free(parameters->sizes);
    g_free(parameters->formats);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(PgParameters, parameters_clear)

static void parameters_reserve(PgParameters *parameters, guint count)
{
    if (count <= parameters->capacity)
        return;
    parameters->capacity = count;
    parameters->values = g_renew(const char *, parameters->values, count);
    parameters->sizes = g_renew(int, parameters->sizes, count);
    parameters->formats = g_renew(int, parameters->formats, count);
}

/* libpq would cut the text short at the NUL. */
static bool refuse_nul(const Column *column, Fault **fault)
{
    fault_set(fault, FAULT_BAD_VALUE, "PostgreSQL cannot store text that holds a NUL character");
    if (fault && column && !(*fault)->column)
        (*fault)->column = g_strdup(column->name);
    return false;
}

static bool bind_cells(PgParameters *parameters, GString *texts, const Call *call, Fault **fault)
{
    const Statement *statement = call->statement;

    parameters_reserve(parameters, statement->parameter_count);
    g_string_truncate(texts, 0);
    for (guint i = 0; i < statement->parameter_count; i++) {
        const Column *column = statement->columns ? statement->columns[i] : NULL;
        Cell cell = statement_cell(statement, call->cells, i);
        size_t start = texts->len;

        /* In users' SQL the server may have inferred a type that would misread raw bytes. */
        bool raw = !cell.data || (cell.kind == TYPE_BINARY && statement->table);
        if (!raw && cell.kind != TYPE_BINARY && memchr(cell.data, '\0', cell.size))
            return refuse_nul(column, fault);
        if (!raw) {
            postgres_append_cell(texts, column ? &column->type : NULL, cell);
            g_string_append_c(texts, '\0');
        }
        parameters->values[i] = cell.data;
        parameters->sizes[i] = (int)(raw ? cell.size : texts->len - start);
        parameters->formats[i] = raw && cell.data ? FORMAT_BINARY : FORMAT_TEXT;
        parameters->bytes_bound += parameters->sizes[i];
    }

    const char *text = texts->str;
    for (guint i = 0; i < statement->parameter_count; i++) {
        if (parameters->values[i] && parameters->formats[i] == FORMAT_TEXT) {
            parameters->values[i] = text;
            text += parameters->sizes[i];
        }
    }
    return true;
}

/*
 * Sets `*added` if the server is yet to be sent it. Gives NULL the first time that it sees a
 * tenant's statement: among many tenants, most would be evicted before they ran again.
 */
static PgPrepared *find_prepared(Postgres *pg, const Statement *statement, PgPrepared **added)
{
    uint64_t stamp = statement->table ? statement->table->stamp : 0;
    const TenantScope *scope = statement->reads_catalog ? NULL : pg->base.scope;

    statement_cache_set_scope(pg->statements, scope);
    PgPrepared *prepared = statement_cache_find(pg->statements, statement->sql);

    if (prepared && prepared->stamp == stamp &&
        (prepared->exists || prepared->exchange == pg->exchanges))
        return prepared;

    bool only_notes_it = scope && !prepared;
    prepared = g_new(PgPrepared, 1);
    *prepared = (PgPrepared){ .stamp = stamp,
                              .exchange = pg->exchanges - only_notes_it,
                              .for_one_request = pg->base.dirty };
    /* Should a pooler go unnoticed, a name can be missing, but never means another's statement. */
    g_snprintf(prepared->name, sizeof prepared->name, "%s_%u", pg->token, ++pg->statements_named);
    statement_cache_add(pg->statements, statement->sql, prepared);
    return *added = only_notes_it ? NULL : prepared;
}

static bool send_unnamed(Postgres *pg, const char *sql, int count, const PgParameters *parameters)
{
    g_autofree char *labelled = pg_label(pg, sql);

    return PQsendQueryParams(pg->conn, labelled ? labelled : sql, count, NULL, parameters->values,
                             parameters->sizes, parameters->formats, FORMAT_TEXT);
}

static bool send_statement(Postgres *pg, const Statement *statement, const PgParameters *parameters,
                           PgPrepared **added)
{
    int count = (int)statement->parameter_count;
    const PgPrepared *prepared =
        statement->once || !pg->statements ? NULL : find_prepared(pg, statement, added);

    if (!prepared)
        return send_unnamed(pg, statement->sql, count, parameters);
    return (!*added || PQsendPrepare(pg->conn, prepared->name, statement->sql, count, NULL)) &&
           PQsendQueryPrepared(pg->conn, prepared->name, count, parameters->values,
                               parameters->sizes, parameters->formats, FORMAT_TEXT);
}

/* What has gone out, and so which results are due. */
struct PgExchange {
    guint held_count;
    size_t call_count;
    bool has_last;       /* a statement without parameters follows the calls */
    guint end_count;     /* commands that follow the calls, to end a snapshot */
    Fault *refusal;      /* of the call after the last, which was not sent */
    PgPrepared *added[]; /* by call: the statement that was prepared just before it */
};

static PgExchange *exchange_new(size_t call_count)
{
    return g_malloc0(sizeof(PgExchange) +
                     CLAMP(call_count, OPEN_CALLS, MAX_CALLS) * sizeof(PgPrepared *));
}

static bool send_bare(Postgres *pg, const char *sql)
{
    return send_unnamed(pg, sql, 0, &(PgParameters){ 0 });
}

/* A failure leaves the connection broken. */
static void send_exchange(Postgres *pg, PgExchange *exchange, const Call *calls, size_t count)
{
    g_autoptr(GPtrArray) held = pg_take_held(pg);
    g_auto(PgParameters) parameters = { 0 };
    bool sent = !pg->base.broken && PQenterPipelineMode(pg->conn);

    pg->exchanges++;
    exchange->held_count = held->len;
    for (guint i = 0; sent && i < held->len; i++)
        sent = send_bare(pg, held->pdata[i]);

    for (size_t i = 0; sent && i < MIN(count, MAX_CALLS) && parameters.bytes_bound < MAX_BYTES;
         i++) {
        if (!bind_cells(&parameters, pg->scratch, &calls[i], &exchange->refusal))
            break;
        /* The server keeps its answers to itself until asked, which would look like a hang. */
        if (i > 0 && pg->statement_timeout.wanted > 0)
            sent = PQsendFlushRequest(pg->conn);

        sent = sent && send_statement(pg, calls[i].statement, &parameters, &exchange->added[i]);
        exchange->call_count++;
    }
    pg->base.broken |= !sent;
    if (pg->scratch->allocated_len > MAX_BYTES) {
        g_string_free(pg->scratch, true);
        pg->scratch = g_string_new(NULL);
    }
}

/* Outside a transaction the commit happens here, and can fail. */
static bool collect_sync(Postgres *pg, Fault **fault)
{
    bool succeeded = true;

    while (PQstatus(pg->conn) == CONNECTION_OK) {
        g_autoptr(PGresult) result = NULL;
        if (!pg_next_result(pg, &result, fault))
            return false;
        if (result && PQresultStatus(result) == PGRES_PIPELINE_SYNC)
            return (PQexitPipelineMode(pg->conn) || pg_fail_connection(pg, fault)) && succeeded;
        if (result)
            succeeded = pg_fail(pg, result, NULL, fault);
    }
    return pg_fail_connection(pg, fault);
}

static bool collect_exchange(Postgres *pg, const PgExchange *exchange, Call *calls, size_t *done,
                             Fault **fault)
{
    bool succeeded = true;

    if (pg->base.broken || !PQpipelineSync(pg->conn))
        return pg_fail_connection(pg, fault);
    for (guint i = 0; i < exchange->held_count; i++)
        succeeded &= pg_collect(pg, NULL, fault);
    for (size_t i = 0; i < exchange->call_count && !pg->base.broken; i++) {
        if (exchange->added[i])
            succeeded &= exchange->added[i]->exists = pg_collect(pg, NULL, fault);
        succeeded &= pg_collect(pg, succeeded ? &calls[i] : NULL, fault);
        *done += succeeded;
    }
    if (exchange->has_last)
        succeeded &= pg_collect(pg, NULL, fault);
    pg_collect_snapshot_end(pg, exchange->end_count);
    return collect_sync(pg, fault) && succeeded;
}

/*
 * Sending an insert with its COMMIT saves a round trip, but if the connection then fails, nobody
 * knows whether it took effect. So it is done only under steady load, when the saving counts and
 * the connection has just worked.
 */
static bool should_defer_insert(const Postgres *pg)
{
    return pg->streak >= STEADY_STREAK && pg->statement_timeout.wanted <= 0 && !pg->base.broken;
}

static bool run_exchange(Postgres *pg, Call *calls, size_t count, size_t *done, Fault **fault)
{
    g_autofree PgExchange *exchange = exchange_new(count);

    send_exchange(pg, exchange, calls, count);
    if (exchange->call_count == 1 && calls->may_defer && should_defer_insert(pg)) {
        pg->open_exchange = g_steal_pointer(&exchange);
        calls->count = 1;
        ++*done;
        return true;
    }
    exchange->end_count = pg_send_snapshot_end(pg);
    bool succeeded = collect_exchange(pg, exchange, calls, done, fault);
    return exchange->refusal ? fault_pass(fault, exchange->refusal) : succeeded;
}

bool pg_exchange_calls(Postgres *pg, Call *calls, size_t count, size_t *done, Fault **fault)
{
    for (*done = 0; *done < count;) {
        if (!run_exchange(pg, calls + *done, count - *done, done, fault))
            return false;
    }
    return true;
}

static void append_call(Postgres *pg, PgExchange *exchange, const Call *call)
{
    g_auto(PgParameters) parameters = { 0 };
    PgPrepared **added = &exchange->added[exchange->call_count++];

    if (pg->base.broken || !bind_cells(&parameters, pg->scratch, call, NULL) ||
        !send_statement(pg, call->statement, &parameters, added))
        pg->base.broken = true;
}

/*
 * Under each tenant's search path the server would plan the guard again, which costs several times
 * the whole write. Deferred triggers need that path back for the commit.
 */
static void append_guard(Postgres *pg, PgExchange *exchange, const Call *guard)
{
    static const Statement clear = { "SET LOCAL search_path = ''", .reads_catalog = true };

    if (!pg->statements || !pg_scope_schema(pg)) {
        append_call(pg, exchange, guard);
        return;
    }
    g_autofree char *restore = pg_scope_set_path(pg);
    append_call(pg, exchange, &(Call){ &clear });
    append_call(pg, exchange, guard);
    append_call(pg, exchange, &(Call){ &(Statement){ restore, .once = true } });
}

bool pg_end_exchange(Postgres *pg, const Call *guard, const char *last, Fault **fault)
{
    g_autofree PgExchange *exchange = g_steal_pointer(&pg->open_exchange);
    Call results[OPEN_CALLS] = { 0 };
    size_t done = 0;

    if (!exchange) {
        exchange = exchange_new(1);
        send_exchange(pg, exchange, NULL, 0);
    }
    if (guard)
        append_guard(pg, exchange, guard);
    exchange->has_last = last != NULL;
    if (last && !pg->base.broken)
        pg->base.broken = !send_bare(pg, last);
    collect_exchange(pg, exchange, results, &done, fault);
    return done == exchange->call_count;
}
