#include "pool/driver/postgres/reset.h"

#include "pool/driver/postgres/held.h"
#include "pool/driver/postgres/wire.h"
#include "pool/driver/sql_lexer.h"
#include "src/core/option.h"

/*
 * A rollback undoes all that a query can do to a session, except for advisory locks and PREPARE.
 * This frees the locks, and gives a row only if nothing but itself was made by PREPARE.
 */
#define SESSION_CHECK                                                                              \
    "SELECT pg_catalog.pg_advisory_unlock_all() FROM pg_catalog.pg_prepared_statements"            \
    " WHERE from_sql HAVING pg_catalog.count(*) OPERATOR(pg_catalog.=) 1"

/* The rest of DISCARD ALL, without DEALLOCATE ALL and DISCARD PLANS. */
#define DISCARD_STATE                                                                              \
    "CLOSE ALL;SET SESSION AUTHORIZATION DEFAULT;RESET ALL;UNLISTEN *;DISCARD TEMP;"               \
    "DISCARD SEQUENCES;"

void pg_prepare_session_check(Postgres *pg)
{
    if (!pg->statements || pg->session_check != SESSION_CHECK_ABSENT)
        return;
    /* It is tried at once, since the privileges that it needs are checked only as it runs. */
    g_autofree char *script =
        g_strdup_printf("PREPARE %s AS " SESSION_CHECK ";EXECUTE %s", pg->token, pg->token);
    pg->session_check =
        pg_script(pg, script, NULL, NULL) ? SESSION_CHECK_PREPARED : SESSION_CHECK_REFUSED;
}

void pg_note_init_sql(Postgres *pg, const char *sql)
{
    bool is_first = true;

    pg->init_sql = INIT_SQL_SETTINGS;
    for (Token token = token_first(SYNTAX_POSTGRES, sql); token.kind != TOKEN_END;
         token = token_next(token)) {
        if (is_first && !token_is(token, "set ;"))
            pg->init_sql = INIT_SQL_OTHER;
        is_first = token_is(token, ";");
    }
}

static bool is_for_one_request(const void *prepared)
{
    return ((const PgPrepared *)prepared)->for_one_request;
}

static bool reset_after(Postgres *pg, const char *first, Fault **fault)
{
    g_autoptr(GString) script = g_string_new(first);
    Call check = { 0 };

    g_string_append(script, DISCARD_STATE);
    for (guint i = 0; i < pg->settings->len; i++)
        g_string_append_c(g_string_append(script, pg->settings->pdata[i]), ';');
    g_string_append(g_string_append(script, "EXECUTE "), pg->token);
    if (!pg_send_script(pg, script->str, fault) || !pg_collect(pg, &check, fault))
        return false;

    pg->statement_timeout.sent = pg->lock_timeout.sent = NO_LIMIT;
    statement_cache_remove_if(pg->statements, is_for_one_request);
    pg_drop_notifications(pg);
    return check.count == 1;
}

bool pg_quick_reset(Postgres *pg)
{
    return pg->session_check == SESSION_CHECK_PREPARED && reset_after(pg, "", NULL);
}

static bool may_clean_now(const Postgres *pg)
{
    return pg->base.is_ending && pg->base.dirty && pg->session_check == SESSION_CHECK_PREPARED;
}

void pg_commit_and_reset(Postgres *pg, Fault **fault)
{
    /* After a failed statement, COMMIT would roll back, and the request may then try again. */
    if (!may_clean_now(pg) || pg->init_sql != INIT_SQL_NONE ||
        PQtransactionStatus(pg->conn) != PQTRANS_INTRANS)
        pg_script(pg, "COMMIT", NULL, fault);
    else if (reset_after(pg, "COMMIT;", fault))
        pg->base.dirty = false;
}

static bool send_command(Postgres *pg, const char *sql)
{
    return PQsendQueryParams(pg->conn, sql, 0, NULL, NULL, NULL, NULL, 0);
}

guint pg_send_snapshot_end(Postgres *pg)
{
    /* Other init_sql may have taken advisory locks, which the next borrower must find. */
    if (!pg->read_only || !may_clean_now(pg) || pg->init_sql == INIT_SQL_OTHER || pg->base.broken)
        return 0;

    /* Timeouts that the rollback undoes are set again, so that the next query finds them set. */
    pg_end_timeout_changes(pg, true);
    g_autoptr(GPtrArray) held = pg_take_held(pg);
    bool sent = send_command(pg, "ROLLBACK") &&
                PQsendQueryPrepared(pg->conn, pg->token, 0, NULL, NULL, NULL, 0);
    for (guint i = 0; sent && i < held->len; i++)
        sent = send_command(pg, held->pdata[i]);
    pg->base.broken = !sent;
    return 2 + held->len;
}

void pg_collect_snapshot_end(Postgres *pg, guint command_count)
{
    Call check = { 0 };

    if (command_count == 0)
        return;
    bool succeeded = true;
    for (guint i = 0; i < command_count; i++)
        succeeded &= pg_collect(pg, i == 1 ? &check : NULL, NULL);
    pg_end_timeout_changes(pg, !succeeded);
    pg->base.dirty = !succeeded || check.count != 1;
}
