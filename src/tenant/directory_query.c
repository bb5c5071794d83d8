#include "src/tenant/directory_query.h"

/* Without a limit, one query that hangs would end all refreshing. */
static const GTimeSpan USUAL_TIMEOUT = 30 * G_TIME_SPAN_SECOND;

typedef struct {
    RowSink sink; /* first, so that each is the other */
    Directory *list;
    Span *values; /* NULL until the columns are known */
} DirectorySink;

static bool take_columns(RowSink *sink, const Column *columns, guint count, Fault **fault)
{
    DirectorySink *into = (DirectorySink *)sink;
    if (into->values)
        return fault_set(fault, FAULT_BAD_CONFIG, "directory_query gives more than one result");

    g_autofree const char **names = g_new0(const char *, count + 1);
    for (guint i = 0; i < count; i++)
        names[i] = columns[i].name;
    into->values = g_new(Span, count);
    return directory_set_header(into->list, names, fault);
}

static bool take_row(RowSink *sink, const Cell *cells, guint count, Fault **fault)
{
    DirectorySink *into = (DirectorySink *)sink;

    for (guint i = 0; i < count; i++)
        into->values[i] = cell_span(cells[i]);
    return directory_add_row(into->list, into->values, fault);
}

static bool begin_reading(Connection *connection, const WriteOptions *defaults, Fault **fault)
{
    Timeouts timeouts = { defaults->statement_timeout, defaults->lock_timeout };

    if (timeouts.statement_timeout <= 0)
        timeouts.statement_timeout = USUAL_TIMEOUT;
    return connection->driver->set_timeouts(connection, &timeouts, fault) &&
           connection->driver->begin(connection, TRANSACTION_SNAPSHOT, fault);
}

Directory *directory_query_run(const DirectorySettings *settings, const PoolConfig *control,
                               Connection *connection, Fault **fault)
{
    g_autoptr(Directory) list =
        directory_new(settings->pattern, (const char *const *)settings->columns);
    DirectorySink sink = { { take_columns, take_row }, list };
    Call call = { &(Statement){ .sql = settings->query, .once = true }, .sink = &sink.sink };

    bool is_read = begin_reading(connection, &control->write, fault) &&
                   connection->driver->run(connection, &call, fault);
    if (is_read && !sink.values)
        is_read = fault_set(fault, FAULT_BAD_CONFIG, "directory_query is not a query");
    g_free(sink.values);
    return is_read ? g_steal_pointer(&list) : NULL;
}
