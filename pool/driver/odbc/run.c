#include "pool/driver/odbc/run.h"

#include "pool/driver/odbc/exact_query.h"
#include "pool/driver/odbc/execute.h"
#include "pool/driver/odbc/transaction.h"
#include "pool/driver/odbc/verb.h"

static bool read_change_total(Odbc *odbc, uint64_t *total, Fault **fault)
{
    g_autoptr(Rows) rows = odbc_query(odbc, odbc->profile.change_total, NULL, 0, fault);

    *total = rows ? rows_digest(rows) : 0;
    return rows != NULL;
}

static bool write_to_view(Odbc *odbc, Call *call, Fault **fault)
{
    uint64_t before, after;

    if (!read_change_total(odbc, &before, fault) || !odbc_execute(odbc, call, fault) ||
        !read_change_total(odbc, &after, fault))
        return false;
    call->count = MAX(call->count, after != before);
    return true;
}

static bool run_in_snapshot(Odbc *odbc, Call *call, Fault **fault)
{
    const char *sql = call->statement->sql;

    odbc->session_changed |= odbc->base.dirty && verb_may_change_session(sql);
    if (odbc->profile.enforces_read_only || verb_only_reads(sql))
        return odbc_execute_exactly(odbc, call, fault);
    fault_set(fault, FAULT_SQL_ERROR, "a query must only read, and this one may write");
    return fault_hint(fault,
                      "%s cannot enforce that, so words such as UPDATE are refused even in "
                      "strings: pass those as arguments",
                      odbc->profile.dialect.name);
}

static bool run_users_sql(Odbc *odbc, Call *call, Fault **fault)
{
    const char *sql = call->statement->sql;

    if (!verb_may_change_session(sql))
        return odbc_execute_exactly(odbc, call, fault);

    Ending ending = verb_ending(sql);
    if (ending == ENDING_ROLLBACK)
        odbc_rollback(&odbc->base);
    if (ending != ENDING_NONE)
        return odbc_commit(&odbc->base, fault);

    odbc->session_changed |= odbc->base.dirty;
    odbc->knows_own_schema = false;
    /* Committing first makes it certain what is left if the DDL fails. */
    bool commits = odbc->profile.dialect.ddl_commits && verb_is_ddl(sql);
    return (!commits || odbc_commit(&odbc->base, fault)) && odbc_execute(odbc, call, fault);
}

/* SQLite runs in this process, with its rights, and ODBC gives no way to restrain it. */
static bool check_reach(const Odbc *odbc, const char *sql, Fault **fault)
{
    if (!odbc->profile.has_declared_types || !odbc->base.dirty || !verb_may_leave_sqlite_file(sql))
        return true;
    fault_set(fault, FAULT_SQL_ERROR, "SQL cannot reach other files or load code, and this may");
    return fault_hint(fault, "through ODBC, words such as ATTACH are refused even in strings: pass "
                             "those as arguments, or use a sqlite: URL");
}

bool odbc_run(Connection *connection, Call *call, Fault **fault)
{
    Odbc *odbc = odbc_of(connection);
    const Statement *statement = call->statement;

    call->count = 0;
    if (odbc->state == STATE_FAILED)
        return odbc_refuse_after_failure(fault);
    if (statement->table && statement->table->is_view && odbc->profile.change_total)
        return write_to_view(odbc, call, fault);
    if (statement->table)
        return odbc_execute(odbc, call, fault);
    if (!check_reach(odbc, statement->sql, fault))
        return false;
    return odbc->in_snapshot ? run_in_snapshot(odbc, call, fault)
                             : run_users_sql(odbc, call, fault);
}

bool odbc_pipeline(Connection *connection, Call *calls, size_t count, size_t *done, Fault **fault)
{
    Odbc *odbc = odbc_of(connection);

    for (*done = 0; *done < count;) {
        Call *next = &calls[*done];
        size_t length = odbc_array_length(odbc, next, count - *done);

        if (length > 1 ? !odbc_execute_array(odbc, next, length, fault)
                       : !odbc_run(connection, next, fault))
            return false;
        *done += length;
    }
    return true;
}
