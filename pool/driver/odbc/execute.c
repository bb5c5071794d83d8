#include "pool/driver/odbc/execute.h"

#include "pool/driver/odbc/errors.h"
#include "pool/driver/odbc/parameters.h"
#include "pool/driver/odbc/verb.h"

enum {
    MAX_ARRAY_ROWS = 256,
    MAX_ARRAY_CELL = 1024, /* every row takes the room of the longest */
    KEPT_BYTES = 256 * 1024,
};

typedef struct {
    SQLHSTMT handle;
    OdbcParameters *parameters;
    Table *table;    /* as it was when the server chose the parameters' types; or NULL */
    SQLULEN timeout; /* seconds */
    SQLULEN array_size;
    SQLULEN processed;
    SQLUSMALLINT statuses[MAX_ARRAY_ROWS];
} OdbcPrepared;

static void prepared_free(OdbcPrepared *prepared)
{
    SQLFreeHandle(SQL_HANDLE_STMT, prepared->handle);
    parameters_free(prepared->parameters);
    g_clear_pointer(&prepared->table, table_unref);
    g_free(prepared);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(OdbcPrepared, prepared_free)

/* Freeing a statement waits for the server, so it is watched. */
void odbc_release_prepared(void *data, void *odbc)
{
    odbc_watch_call(odbc);
    prepared_free(data);
    odbc_stop_watch(odbc);
}

static OdbcPrepared *prepared_new(Odbc *odbc, const Statement *statement, Fault **fault)
{
    SQLHSTMT handle;

    if (!SQL_SUCCEEDED(SQLAllocHandle(SQL_HANDLE_STMT, odbc->handle, &handle))) {
        odbc->base.broken = true;
        odbc_fail(odbc, SQL_HANDLE_DBC, odbc->handle, false, fault);
        return NULL;
    }

    OdbcPrepared *prepared = g_new(OdbcPrepared, 1);
    *prepared = (OdbcPrepared){ handle, parameters_new(statement->parameter_count),
                                statement->table ? table_ref((Table *)statement->table) : NULL,
                                .array_size = 1 };
    return prepared;
}

static bool start_watch(Odbc *odbc, OdbcPrepared *prepared, Fault **fault)
{
    gint64 now = g_get_monotonic_time();
    gint64 deadline = odbc->base.deadline;
    GTimeSpan limit = odbc->timeouts.statement_timeout;

    if (odbc->base.interrupted || (deadline && now >= deadline))
        return odbc_fail_stopped(odbc, fault);
    if (limit > 0 && (!deadline || now + limit < deadline))
        deadline = now + limit;

    /* The driver's own timeout comes later, and is for a server that ignores the cancellation. */
    SQLULEN timeout = deadline ? (deadline - now) / G_TIME_SPAN_SECOND + 2 : 0;
    if (timeout != prepared->timeout)
        SQLSetStmtAttr(prepared->handle, SQL_ATTR_QUERY_TIMEOUT, api_integer(timeout), 0);
    prepared->timeout = timeout;
    watchdog_arm(odbc->watchdog, odbc->decoy ? odbc->decoy : prepared->handle, deadline);
    return true;
}

static bool end_watch(Odbc *odbc, OdbcPrepared *prepared, bool ran)
{
    odbc->last_watch = odbc_stop_watch(odbc);
    if (!ran && !odbc->base.broken) {
        odbc_watch_call(odbc);
        SQLFreeStmt(prepared->handle, SQL_CLOSE);
        odbc_stop_watch(odbc);
    }
    if (!ran && odbc->state == STATE_OPEN)
        odbc->state = STATE_FAILED;
    return ran;
}

static bool prepare(Odbc *odbc, OdbcPrepared *prepared, const char *sql, Fault **fault)
{
    if (!start_watch(odbc, prepared, fault))
        return false;
    bool ran = SQL_SUCCEEDED(api_prepare(odbc->wide, prepared->handle, sql)) ||
               odbc_fail(odbc, SQL_HANDLE_STMT, prepared->handle, false, fault);
    return end_watch(odbc, prepared, ran);
}

static OdbcPrepared *find_prepared(Odbc *odbc, const Statement *statement, Fault **fault)
{
    OdbcPrepared *cached = statement_cache_find(odbc->statements, statement->sql);

    if (cached && cached->table == statement->table)
        return cached;

    g_autoptr(OdbcPrepared) prepared = prepared_new(odbc, statement, fault);
    if (!prepared || !prepare(odbc, prepared, verb_start(statement->sql), fault))
        return NULL;
    statement_cache_add(odbc->statements, statement->sql, prepared);
    return g_steal_pointer(&prepared);
}

/* False if the driver does not take the size. */
static bool set_array_size(OdbcPrepared *prepared, SQLULEN size)
{
    if (size == prepared->array_size)
        return true;
    prepared->array_size = size;
    return SQLSetStmtAttr(prepared->handle, SQL_ATTR_PARAMSET_SIZE, api_integer(size), 0) ==
               SQL_SUCCESS &&
           SQLSetStmtAttr(prepared->handle, SQL_ATTR_PARAMS_PROCESSED_PTR, &prepared->processed,
                          0) == SQL_SUCCESS &&
           SQLSetStmtAttr(prepared->handle, SQL_ATTR_PARAM_STATUS_PTR, prepared->statuses, 0) ==
               SQL_SUCCESS;
}

/* For a row whose diagnostic was lost, or came after more than are read. */
static bool check_statuses(const OdbcPrepared *prepared, size_t count, Fault **fault)
{
    for (size_t i = 0; count > 1 && i < count; i++) {
        if (prepared->statuses[i] == SQL_PARAM_ERROR)
            return fault_set(fault, FAULT_BAD_VALUE, "row %zu of an array was refused", i + 1);
    }
    return true;
}

static bool bind_and_run(Odbc *odbc, OdbcPrepared *prepared, Call *calls, size_t count,
                         Fault **fault)
{
    SQLHSTMT handle = prepared->handle;

    if (!parameters_bind(prepared->parameters, odbc, handle, calls, count, fault))
        return false;
    memset(prepared->statuses, 0, count * sizeof *prepared->statuses);

    SQLRETURN executed = SQLExecute(handle);
    return odbc_read_results(odbc, handle, executed, calls, count > 1, fault) &&
           check_statuses(prepared, count, fault);
}

/* The count of an array goes to its first call. */
static bool execute(Odbc *odbc, OdbcPrepared *prepared, Call *calls, size_t count, Fault **fault)
{
    g_autoptr(Fault) failure = NULL;
    bool ran = start_watch(odbc, prepared, &failure) &&
               end_watch(odbc, prepared, bind_and_run(odbc, prepared, calls, count, &failure));

    if (ran ? calls->statement->once || parameters_bytes(prepared->parameters) > KEPT_BYTES
            : fault_blame(failure) != BLAME_DATA)
        statement_cache_remove(odbc->statements, calls->statement->sql);
    return ran || fault_pass(fault, g_steal_pointer(&failure));
}

bool odbc_execute(Odbc *odbc, Call *call, Fault **fault)
{
    const Statement *statement = call->statement;

    if (statement->parameter_count > 0) {
        OdbcPrepared *prepared = find_prepared(odbc, statement, fault);
        if (prepared)
            set_array_size(prepared, 1);
        return prepared && execute(odbc, prepared, call, 1, fault);
    }

    g_autoptr(OdbcPrepared) direct = prepared_new(odbc, statement, fault);
    if (!direct || !start_watch(odbc, direct, fault))
        return false;
    SQLRETURN executed = api_execute_direct(odbc->wide, direct->handle, verb_start(statement->sql));
    return end_watch(odbc, direct,
                     odbc_read_results(odbc, direct->handle, executed, call, false, fault));
}

bool odbc_describe_query(Odbc *odbc, const Statement *statement, RowSink *sink, Fault **fault)
{
    g_autoptr(OdbcPrepared) prepared = prepared_new(odbc, statement, fault);

    if (!prepared || !prepare(odbc, prepared, verb_start(statement->sql), fault))
        return false;
    if (!start_watch(odbc, prepared, fault))
        return false;
    bool is_described = odbc_read_columns(odbc, prepared->handle, sink, fault);
    /* psqlODBC leaks the description of a statement that is freed without being closed. */
    if (is_described)
        SQLFreeStmt(prepared->handle, SQL_CLOSE);
    return end_watch(odbc, prepared, is_described);
}

static bool suits_array(const Call *call)
{
    const Statement *statement = call->statement;

    for (guint i = 0; i < statement->parameter_count; i++) {
        const Type *type = &statement->columns[i]->type;
        /* One precision and scale must serve all rows. */
        if (statement_cell(statement, call->cells, i).size > MAX_ARRAY_CELL ||
            type->kind == TYPE_ANY || (type->kind == TYPE_DECIMAL && type->precision == 0))
            return false;
    }
    return true;
}

/* Only inserts qualify: drivers give one count for an array, and each row's must follow from it. */
size_t odbc_array_length(const Odbc *odbc, const Call *calls, size_t count)
{
    const Statement *statement = calls->statement;
    size_t length = 0;

    if (!odbc->takes_arrays || odbc->arrays_paused || odbc->state != STATE_OPEN || calls->sink ||
        !statement->table || statement->table->is_view || !statement->parameter_count ||
        !g_str_has_prefix(statement->sql, "INSERT ") || strstr(statement->sql, " ON CONFLICT "))
        return 1;
    while (length < MIN(count, MAX_ARRAY_ROWS) && calls[length].statement == statement &&
           suits_array(&calls[length]))
        length++;
    return MAX(length, 1);
}

/* The caller undoes a failure, so an array that proves unsound need only fail. */
static bool run_array(Odbc *odbc, Call *calls, size_t count, Fault **fault)
{
    OdbcPrepared *prepared = find_prepared(odbc, calls->statement, fault);
    g_autoptr(Fault) failure = NULL;

    if (!prepared)
        return false;
    if (set_array_size(prepared, count) && execute(odbc, prepared, calls, count, &failure) &&
        calls->count == (int64_t)count) {
        for (size_t i = 0; i < count; i++)
            calls[i].count = 1;
        return true;
    }

    odbc->state = STATE_FAILED;
    odbc->arrays_paused = true;
    if (failure && fault_blame(failure) == BLAME_CIRCUMSTANCE)
        return fault_pass(fault, g_steal_pointer(&failure));
    odbc->takes_arrays = failure && fault_blame(failure) == BLAME_DATA;
    return fault_set(fault, FAULT_BAD_VALUE, "an array of rows was refused");
}

bool odbc_execute_array(Odbc *odbc, Call *calls, size_t count, Fault **fault)
{
    const Statement *plain = calls->statement;
    const char *guard = odbc->profile.array_guard;
    g_autofree char *sql = g_strconcat(guard ? guard : "", plain->sql, NULL);
    Statement guarded = *plain;

    guarded.sql = sql;
    calls->statement = &guarded; /* the first call's stands for all */
    bool ran = run_array(odbc, calls, count, fault);
    calls->statement = plain;
    return ran;
}

bool odbc_run_own(Odbc *odbc, SqlScript script, Fault **fault)
{
    g_auto(GStrv) statements = g_strsplit(script ? script : "", ";", -1);

    for (char **sql = statements; *sql; sql++) {
        if (!odbc_execute(odbc, &(Call){ .statement = &(Statement){ .sql = *sql } }, fault))
            return false;
    }
    return true;
}

Rows *odbc_query(Odbc *odbc, const char *sql, const Cell *cells, guint count, Fault **fault)
{
    g_autoptr(Rows) rows = rows_new();
    RowCollector collector = rows_collector(rows);
    Call call = { &(Statement){ .sql = sql, .parameter_count = count }, cells, &collector.sink };

    return odbc_execute(odbc, &call, fault) ? g_steal_pointer(&rows) : NULL;
}

Rows *odbc_list(Odbc *odbc, CatalogFunction listing, const TableName *name, Fault **fault)
{
    g_autoptr(Rows) rows = rows_new();
    RowCollector collector = rows_collector(rows);
    Call call = { &(Statement){ 0 }, .sink = &collector.sink };
    g_autoptr(OdbcPrepared) direct = prepared_new(odbc, call.statement, fault);

    if (!direct || !start_watch(odbc, direct, fault))
        return NULL;
    SQLRETURN executed =
        api_list(odbc->wide, direct->handle, listing, name->catalog, name->schema, name->name);
    bool ran = odbc_read_results(odbc, direct->handle, executed, &call, false, fault);
    return end_watch(odbc, direct, ran) ? g_steal_pointer(&rows) : NULL;
}
