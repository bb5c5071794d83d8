/* What the server says of another connection's session, where the profile knows how to ask. */
#include "pool/driver/odbc/execute.h"
#include "pool/driver/odbc/login/login.h"

bool odbc_identify_session(Odbc *odbc, Fault **fault)
{
    if (!odbc->profile.session_id)
        return true;

    g_autoptr(Rows) rows = odbc_query(odbc, odbc->profile.session_id, NULL, 0, fault);
    char **row = rows && rows->len == 1 ? rows->pdata[0] : NULL;
    if (row && row[0] && row[1]) {
        odbc->server = g_string_chunk_insert(odbc->strings, row[0]);
        odbc->session_id = g_ascii_strtoull(row[1], NULL, 10);
    }
    return rows != NULL;
}

static Rows *ask_about(Odbc *observer, const Odbc *subject, const char *question)
{
    /* A balancer may have led to another server, where the number is someone else's. */
    if (!question || !subject->server || g_strcmp0(observer->server, subject->server) != 0)
        return rows_new();

    g_autofree char *sql = profile_fill(question, "%" G_GUINT64_FORMAT, subject->session_id);
    Rows *rows = odbc_query(observer, sql, NULL, 0, NULL);
    return rows ? rows : rows_new();
}

BackendState odbc_inspect(Connection *observer, const Connection *subject)
{
    Odbc *odbc = odbc_of(observer);
    g_autoptr(Rows) rows = ask_about(odbc, (const Odbc *)subject, odbc->profile.session_at_work);
    const char *count = rows->len == 1 ? rows_at(rows, 0)[0] : NULL;

    if (!count)
        return BACKEND_UNKNOWN;
    return g_str_equal(count, "0") ? BACKEND_IDLE : BACKEND_WORKING;
}

void odbc_terminate(Connection *observer, const Connection *subject)
{
    Odbc *odbc = odbc_of(observer);

    g_ptr_array_unref(ask_about(odbc, (const Odbc *)subject, odbc->profile.end_session));
}
