#include "src/write/sql/session_sql.h"

#include "pool/driver/sql_lexer.h"

/* Whether the two words come together before the statement ends. */
static bool has_phrase(Token token, const char *first, const char *second)
{
    for (; token.kind != TOKEN_END && !token_is(token, ";"); token = token_next(token)) {
        if (token_is(token, first) && token_is(token_next(token), second))
            return true;
    }
    return false;
}

/* Whether set_config's last argument is true. One with another inside it counts as false, which
 * keeps the time linear. */
static bool sets_locally(Token opening)
{
    Token before_last = opening, last = opening;
    guint depth = 0;

    for (Token token = opening; token.kind != TOKEN_END; token = token_next(token)) {
        depth += token_is(token, "(");
        depth -= token_is(token, ")");
        if (depth == 0 || token_is(token, "set_config"))
            break;
        before_last = last;
        last = token;
    }
    return depth == 0 && token_is(before_last, ",") && token_is(last, "true 'true' 't' 'on'");
}

static bool makes_temporary(Token previous, Token word, Token next)
{
    if (token_is(word, "pg_temp"))
        return token_is(previous, "table view sequence function exists");
    if (!token_is(word, "temp temporary"))
        return false;
    if (token_is(previous, "create replace local global"))
        return token_is(next, "table view recursive sequence");
    /* SELECT INTO TEMP has a name next, unlike an INSERT INTO a table that is called temp. */
    return token_is(previous, "into") && (next.kind == TOKEN_WORD || next.kind == TOKEN_QUOTED) &&
           !token_is(next, "values select default as overriding with using from");
}

/* These return what to write instead, or NULL if there is nothing wrong. */

static const char *remedy_for_command(Token first, Token second)
{
    if (token_is(first, "set") && !token_is(second, "local transaction constraints"))
        return "use SET LOCAL";
    if (token_is(first, "reset"))
        return "use SET LOCAL ... TO DEFAULT";
    if (token_is(first, "discard deallocate listen unlisten load") ||
        (token_is(first, "prepare") && !token_is(second, "transaction")))
        return "leave it out";
    return NULL;
}

static const char *remedy_for_call(Token name, Token opening)
{
    if (token_is(name, "set_config") && !sets_locally(opening))
        return "give set_config true as its last argument";
    if (token_is(name, "pg_advisory_lock pg_advisory_lock_shared pg_try_advisory_lock "
                       "pg_try_advisory_lock_shared"))
        return "use pg_advisory_xact_lock or its like";
    return NULL;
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
        if (!remedy && token_is(next, "("))
            remedy = remedy_for_call(token, next);
        if (!drops_on_commit && makes_temporary(previous, token, next))
            remedy = "use CREATE TEMP TABLE ... ON COMMIT DROP";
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
    if (token_is(first, "declare") && has_phrase(first, "with", "hold"))
        return "leave out WITH HOLD";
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
