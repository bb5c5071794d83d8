#include "src/write/exec/attempt.h"

#include "src/write/exec/read_loop.h"
#include "src/write/exec/transaction.h"
#include "src/write/sql/session_sql.h"

void attempt_init(Job *job)
{
    SchemaCheck *check = schema_check_new(job->connection, job->cache);
    TargetSet *targets = target_set_new(job->connection, job->cache, job->options, job->freshness,
                                        job->options->dry_run ? NULL : check,
                                        schema_change_dry_run_tables(job->schema_change));
    job->attempt = (WriteAttempt){ check, targets };
}

void attempt_clear(Job *job)
{
    g_clear_pointer(&job->attempt.reject_table, reject_table_free);
    g_clear_pointer(&job->attempt.targets, target_set_free);
    g_clear_pointer(&job->attempt.schema_check, schema_check_free);
}

/* A request may resume in another session, which needs pre_sql's settings, such as search_path. */
static bool repeat_settings(Job *job, const char *pre_sql, Fault **fault)
{
    const Dialect *dialect = job->connection->dialect;
    g_autoptr(Template) template =
        template_parse_for_write(dialect, "pre_sql", span_of(pre_sql), TEMPLATE_PLAIN, fault);

    for (guint i = 0; template && i < template->statements->len; i++) {
        const Statement *statement = template->statements->pdata[i];
        if (session_sql_is_setting(dialect, statement->sql) &&
            !transaction_run_sql(job, "pre_sql", statement->sql, fault))
            return false;
    }
    return template != NULL;
}

static bool run_pre_sql(Job *job, Fault **fault)
{
    const char *sql = job->options->pre_sql;
    WriteResult *result = &job->request->result;
    if (!sql)
        return true;
    if (write_result_has_kept_any(result) || job->request->has_run_pre_sql)
        return repeat_settings(job, sql, fault);
    if (job->options->skip == 0)
        return transaction_run_sql(job, "pre_sql", sql, fault);
    write_result_warn(result,
                      "pre_sql was not run, but for any settings, since skip resumes a request "
                      "that has run it");
    return repeat_settings(job, sql, fault);
}

/* Before the transaction, which the DDL that creates it could end. */
static bool open_reject_table(Job *job, Fault **fault)
{
    if (!job->options->reject_table || job->scope == SCOPE_NONE)
        return true;
    bool may_create = job->scope == SCOPE_OWN && job->request->may_run_ddl;
    job->attempt.reject_table = reject_table_open(job->connection, job->cache, job->options,
                                                  may_create, job->attempt.schema_check, fault);
    return job->attempt.reject_table != NULL;
}

bool attempt_run(Job *job, Fault **fault)
{
    if (!schema_change_prepare(job->schema_change, fault) || !open_reject_table(job, fault))
        return false;
    if (!transaction_open(job, fault) || !schema_change_apply(job->schema_change, fault))
        return false;
    if (!run_pre_sql(job, fault))
        return false;
    bool written = job->request->body_is_statement ? statement_request_run(job, fault)
                                                   : read_loop_run(job, fault);
    if (!written)
        return false;
    const char *post_sql = job->options->post_sql;
    if (post_sql && !transaction_run_sql(job, "post_sql", post_sql, fault))
        return false;
    return transaction_commit(job, true, fault);
}
