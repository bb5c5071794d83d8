/* Runs a body that is SQL, as the one row of its job. */
#include "pool/driver/sql_lexer.h"
#include "src/write/exec/read_loop.h"
#include "src/write/exec/writer.h"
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

bool statement_request_run(Job *job, Fault **fault)
{
    Connection *connection = job->connection;
    g_autoptr(Template) template = statement_body_parse(job->request, connection->dialect, fault);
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

    g_autoptr(Arena) arena = arena_new();
    Row row = { &(Record){ .shape = &(Shape){ 0 }, .number = 1 }, plan,
                statement_body_arguments(job->request, job->cache, arena, fault) };
    g_autoptr(Writer) writer = writer_new(job);
    return row.cells && writer_write(writer, &row, 1, fault);
}
