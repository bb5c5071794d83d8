/* Runs a body that is SQL, as the one row of its job. */
#include "pool/driver/sql_lexer.h"
#include "src/write/exec/read_loop.h"
#include "src/write/exec/transaction.h"
#include "src/write/exec/writer.h"
#include "src/write/sql/savepoint_sql.h"
#include "src/write/sql/statement_body.h"

/* Whether it is one of `verbs`, with no options. */
static bool is_bare(const Statement *statement, Syntax syntax, const char *verbs)
{
    Token verb = token_first(syntax, statement->sql);
    Token noun = token_next(verb);
    bool is_start = token_is(verb, "start");

    if (token_is(noun, is_start ? "transaction" : "work transaction"))
        return token_is(verb, verbs) && token_next(noun).kind == TOKEN_END;
    return token_is(verb, verbs) && !is_start && noun.kind == TOKEN_END;
}

/* The job's transaction stands for the script's own, and so commits together with the ledger. */
static void drop_outer_transaction(Template *script, Syntax syntax, TransactionScope scope)
{
    GPtrArray *statements = script->statements;
    if (statements->len > 1 && is_bare(statements->pdata[0], syntax, "begin start"))
        g_ptr_array_remove_index(statements, 0);
    if (scope == SCOPE_OWN && statements->len > 1 &&
        is_bare(statements->pdata[statements->len - 1], syntax, "commit"))
        g_ptr_array_remove_index(statements, statements->len - 1);
}

static bool write_row(Job *job, Row *row, Fault **fault)
{
    g_autoptr(Writer) writer = writer_new(job);
    return writer_write(writer, row, 1, fault);
}

/* Savepoints are one stack, so the client's own can last only if ours give way to them. */
static bool write_in_client_scope(Job *job, Row *row, Fault **fault)
{
    const GPtrArray *statements = row->plan->template->statements;
    SavepointUse use;
    if (!savepoint_sql_survey(statements, job->connection->dialect->syntax, &use, fault))
        return false;
    if (use.first_to_reach_back == statements->len && !use.leaves_one_set)
        return write_row(job, row, fault);

    job->use_savepoints = false;
    bool written = write_row(job, row, fault);
    bool has_reached_back = row->statements_run > use.first_to_reach_back;
    job->attempt.request_savepoint =
        has_reached_back ? REQUEST_SAVEPOINT_GONE : REQUEST_SAVEPOINT_COVERED;
    if (!written || has_reached_back || statements->len > 1 || job->options->post_sql)
        return written;
    return transaction_keep_savepoint(job, statements->pdata[0], fault);
}

bool statement_request_run(Job *job, Fault **fault)
{
    Connection *connection = job->connection;
    g_autoptr(StatementBody) body = statement_body_read(job->request, fault);
    g_autoptr(Template) template =
        body ? statement_body_parse(body, connection->dialect, fault) : NULL;
    if (!template)
        return false;
    /* Not every driver would see such a transaction, and so none could say what became of it. */
    if (template->ends_transaction && job->options->autocommit)
        return fault_set(fault, FAULT_BAD_REQUEST,
                         "with autocommit, the SQL may not begin or end a transaction");
    if (template->ends_transaction)
        drop_outer_transaction(template, connection->dialect->syntax, job->scope);
    /* Only in a client's transaction can it run again before the session is reset. */
    bool once = template->argument_count == 0 || job->scope != SCOPE_CLIENT;
    for (guint i = 0; i < template->statements->len; i++)
        ((Statement *)template->statements->pdata[i])->once = once;
    g_autoptr(Plan) plan = plan_for_template(g_steal_pointer(&template), connection->dialect, NULL);
    plan->may_commit |= job->options->autocommit;

    /* A connection that died while idle would otherwise leave it unknown whether the SQL ran. */
    if (plan->may_commit && !connection->driver->ping(connection, fault))
        return false;

    Row row = { &(Record){ .shape = &(Shape){ 0 }, .number = 1 }, plan,
                statement_body_cells(body, job->cache, fault) };
    if (!row.cells)
        return false;
    return job->scope == SCOPE_CLIENT ? write_in_client_scope(job, &row, fault)
                                      : write_row(job, &row, fault);
}
