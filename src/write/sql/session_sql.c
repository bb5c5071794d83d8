#include "src/write/sql/session_sql.h"

#include "src/write/sql/lasting_sql.h"

/* Whether the two words come together before the statement ends. */
static bool has_phrase(Token token, const char *first, const char *second)
{
    for (; token.kind != TOKEN_END && !token_is(token, ";"); token = token_next(token)) {
        if (token_is(token, first) && token_is(token_next(token), second))
            return true;
    }
    return false;
}

/* These return what to write instead, or NULL if there is nothing wrong. */

static const char *remedy_for_command(Token first, Token second)
{
    if (token_is(first, "set") && lasting_is_session_set(first))
        return "use SET LOCAL";
    if (token_is(first, "reset"))
        return "use SET LOCAL ... TO DEFAULT";
    if (token_is(first, "discard deallocate listen unlisten load") ||
        (token_is(first, "prepare") && !token_is(second, "transaction")))
        return "leave it out";
    return NULL;
}

static const char *remedy_for_state(LastingState state, bool drops_on_commit)
{
    switch (state) {
    case LASTING_SETTING:
        return "give set_config true as its last argument";
    case LASTING_LOCK:
        return "use pg_advisory_xact_lock or its like";
    case LASTING_TEMPORARY:
        return drops_on_commit ? NULL : "use CREATE TEMP TABLE ... ON COMMIT DROP";
    case LASTING_CURSOR:
        return "leave out WITH HOLD";
    default:
        return NULL;
    }
}

/* `sql` is one statement, or the body of a DO block. */
static const char *remedy_for_code(Syntax syntax, const char *sql, bool is_block)
{
    Token previous = { TOKEN_END, syntax, sql, sql };
    Token token = token_next(previous);
    bool drops_on_commit = false;
    const char *remedy = NULL;

    while (!remedy && token.kind != TOKEN_END) {
        Token next = token_next(token);
        bool is_first = previous.kind == TOKEN_END || token_is(previous, ";");

        if (is_first)
            drops_on_commit = has_phrase(token, "commit", "drop");
        if (is_first || (is_block && token_is(previous, "begin then else loop")))
            remedy = remedy_for_command(token, next);
        if (!remedy)
            remedy = remedy_for_state(lasting_state_at(previous, token, next), drops_on_commit);
        previous = token;
        token = next;
    }
    return remedy;
}

static const char *remedy_for_do_block(Token token)
{
    while (token.kind != TOKEN_END && token.kind != TOKEN_QUOTED)
        token = token_next(token);
    if (token.kind == TOKEN_END)
        return NULL;

    g_autofree char *body = token_string_text(token);
    return remedy_for_code(token.syntax, body, true);
}

static const char *remedy_for_statement(Syntax syntax, const char *sql)
{
    Token first = token_first(syntax, sql);

    if (token_is(first, "do"))
        return remedy_for_do_block(first);
    /* The chained transaction would lack the settings that go with each BEGIN. */
    if (token_is(first, "commit end rollback abort") && has_phrase(first, "and", "chain"))
        return "follow it with BEGIN, in place of AND CHAIN";
    return remedy_for_code(syntax, sql, false);
}

bool session_sql_check(const Dialect *dialect, const char *statement, Fault **fault)
{
    const char *remedy =
        dialect->shares_session ? remedy_for_statement(dialect->syntax, statement) : NULL;

    if (!remedy)
        return true;
    fault_set(fault, FAULT_BAD_REQUEST,
              "%s reaches beyond its transaction, and a pooler shares the session with others",
              QUOTED(statement));
    return fault_hint(fault, "%s", remedy);
}

bool session_sql_is_setting(const Dialect *dialect, const char *statement)
{
    Token first = token_first(dialect->syntax, statement);
    Token second = token_next(first);
    bool sets = (token_is(first, "set use") &&
                 !token_is(second, "transaction statement global persist password default")) ||
                (token_is(first, "select") && token_is(second, "set_config")) ||
                (token_is(first, "alter") && token_is(second, "session"));

    /* SQL Server needs no semicolon before another statement. */
    for (Token token = second; sets && token.kind != TOKEN_END; token = token_next(token))
        sets = !token_is(token, "select insert update delete merge truncate create alter drop exec "
                                "execute");
    return sets;
}
