/* Runs a body that is SQL, as the one row of its job. */
#include "src/write/exec/pipeline.h"
#include "src/write/exec/writer.h"
#include "src/write/sql/statement_body.h"

static bool statement_is(const Template *script, guint position, const char *pattern)
{
    const Statement *statement = script->statements->pdata[position];
    return g_regex_match_simple(pattern, statement->sql, G_REGEX_CASELESS, 0);
}

/* The job's transaction stands for the script's own, and so commits together with the ledger. */
static void drop_outer_transaction(Template *script, TransactionScope scope)
{
    GPtrArray *statements = script->statements;
    if (statements->len > 1 &&
        statement_is(script, 0, "^(begin(\\s+(work|transaction))?|start\\s+transaction)$"))
        g_ptr_array_remove_index(statements, 0);
    if (scope == SCOPE_OWN && statements->len > 1 &&
        statement_is(script, statements->len - 1, "^commit(\\s+(work|transaction))?$"))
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
        drop_outer_transaction(template, job->scope);
    for (guint i = 0; i < template->statements->len; i++)
        ((Statement *)template->statements->pdata[i])->once = template->argument_count == 0;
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
