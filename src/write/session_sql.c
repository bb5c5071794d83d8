#include "src/write/session_sql.h"

#include "src/write/token.h"

static Token after(Syntax syntax, Token token)
{
    return token_after_blanks(syntax, token.end);
}

/* Whether the two words come together before the statement ends. */
static bool has_phrase(Syntax syntax, Token token, const char *first, const char *second)
{
    for (; token.kind != TOKEN_END && !token_is(token, ";"); token = after(syntax, token)) {
        if (token_is(token, first) && token_is(after(syntax, token), second))
            return true;
    }
    return false;
}

/* These return what to write instead, or NULL if there is nothing wrong. */

static const char *judge_command(Syntax syntax, Token first)
{
    Token second = after(syntax, first);

    if (token_is(first, "set") && !token_is(second, "local transaction constraints"))
        return "use SET LOCAL";
    if (token_is(first, "reset"))
        return "use SET LOCAL ... TO DEFAULT";
    if (token_is(first, "discard deallocate listen unlisten load") ||
        (token_is(first, "prepare") && !token_is(second, "transaction")))
        return "leave it out";
    if (token_is(first, "declare") && has_phrase(syntax, first, "with", "hold"))
        return "leave out WITH HOLD";
    if (token_is(first, "commit end rollback abort") && has_phrase(syntax, first, "and", "chain"))
        return "follow it with BEGIN, in place of AND CHAIN";
    return NULL;
}

static bool last_argument_is_true(Syntax syntax, Token opening)
{
    Token before_last = opening, last = opening;
    guint depth = 0;

    for (Token token = opening; token.kind != TOKEN_END; token = after(syntax, token)) {
        depth += token_is(token, "(");
        depth -= token_is(token, ")");
        if (depth == 0)
            break;
        before_last = last;
        last = token;
    }
    return token_is(before_last, ",") && token_is(last, "true 'true' 't' 'on'");
}

static const char *judge_word(Syntax syntax, Token previous, Token word)
{
    Token next = after(syntax, word);
    bool is_call = token_is(next, "(");

    if (is_call && token_is(word, "set_config") && !last_argument_is_true(syntax, next))
        return "give set_config true as its last argument";
    if (is_call && token_is(word, "pg_advisory_lock pg_advisory_lock_shared pg_try_advisory_lock "
                                  "pg_try_advisory_lock_shared"))
        return "use pg_advisory_xact_lock or its like";

    bool makes_temporary =
        token_is(word, "temp temporary") &&
        ((token_is(previous, "create replace local global") &&
          token_is(next, "table view recursive sequence")) ||
         (token_is(previous, "into") && next.kind != TOKEN_SYMBOL && next.kind != TOKEN_END &&
          !token_is(next, "values select default as overriding with table using from")));
    if ((makes_temporary ||
         (token_is(word, "pg_temp") && token_is(previous, "table view function"))) &&
        !has_phrase(syntax, word, "commit", "drop"))
        return "use CREATE TEMP TABLE ... ON COMMIT DROP";
    return NULL;
}

static const char *judge_code(Syntax syntax, const char *sql, bool is_block);

static const char *judge_block(Syntax syntax, Token quoted)
{
    Span text = token_span(quoted);
    const char *tag_end = *text.data == '$' ? strchr(text.data + 1, '$') : text.data;
    size_t tag_size = (size_t)(tag_end - text.data) + 1;
    g_autofree char *body = g_strndup(text.data + tag_size, text.size - 2 * tag_size);

    return judge_code(syntax, body, true);
}

static const char *judge_code(Syntax syntax, const char *sql, bool is_block)
{
    Token first = token_after_blanks(syntax, sql);
    Token previous = { TOKEN_END, sql, sql };
    const char *remedy = is_block ? NULL : judge_command(syntax, first);

    for (Token token = first; !remedy && token.kind != TOKEN_END; token = after(syntax, token)) {
        if (is_block && token_is(previous, "; begin then else loop"))
            remedy = judge_command(syntax, token);
        if (!remedy && token.kind == TOKEN_WORD)
            remedy = judge_word(syntax, previous, token);
        if (!is_block && token.kind == TOKEN_QUOTED && token_is(first, "do"))
            remedy = judge_block(syntax, token);
        previous = token;
    }
    return remedy;
}

bool session_sql_check(const Dialect *dialect, const char *statement, Fault **fault)
{
    const char *remedy =
        dialect->shares_session ? judge_code(dialect->syntax, statement, false) : NULL;

    if (!remedy)
        return true;
    fault_set(fault, FAULT_BAD_REQUEST,
              "%s reaches beyond its transaction, and a pooler shares the session with others",
              excerpt(span_of(statement)).text);
    return fault_hint(fault, "%s", remedy);
}
