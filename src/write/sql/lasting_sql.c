#include "src/write/sql/lasting_sql.h"

/* Whether the last argument is `true`. It gives up at another call, so that time stays linear. */
static bool sets_for_transaction(Token open)
{
    Token before_last = open;
    Token last = open;

    for (int depth = 1; depth > 0;) {
        Token token = token_next(last);
        if (ends_statement(token) || is_name(token, "set_config"))
            return false;
        depth += is_symbol(token, '(') - is_symbol(token, ')');
        before_last = depth > 0 ? last : before_last;
        last = depth > 0 ? token : last;
    }
    return is_symbol(before_last, ',') && token_is(last, "true 'true' 't' 'on'");
}

static LastingState state_of_call(Token function, Token open)
{
    if (is_name(function, "set_config"))
        return sets_for_transaction(open) ? LASTING_NONE : LASTING_SETTING;
    return is_name(function, "pg_advisory_lock pg_advisory_lock_shared pg_try_advisory_lock "
                             "pg_try_advisory_lock_shared")
               ? LASTING_LOCK
               : LASTING_NONE;
}

static bool makes_temporary(Token before, Token word, Token next)
{
    if (is_name(word, "pg_temp"))
        return token_is(before, "table view sequence function exists");
    if (!token_is(word, "temp temporary"))
        return false;
    if (token_is(before, "create replace"))
        return token_is(next, "table view recursive sequence");
    /* SELECT INTO TEMP has a name next, unlike an INSERT INTO a table that is called temp. */
    return token_is(before, "into local global") &&
           (next.kind == TOKEN_WORD || next.kind == TOKEN_QUOTED) &&
           !token_is(next, "values select default as overriding with using from to");
}

LastingState lasting_state_at(Token before, Token word, Token next)
{
    if (is_symbol(next, '('))
        return state_of_call(word, next);
    if (makes_temporary(before, word, next))
        return LASTING_TEMPORARY;
    /* A query may begin with a WITH clause that is called hold. */
    return token_is(before, "cursor") && token_is(word, "with") && token_is(next, "hold")
               ? LASTING_CURSOR
               : LASTING_NONE;
}

bool lasting_is_session_set(Token verb)
{
    Token second = token_next(verb);
    return !token_is(second, "local transaction constraints") || is_symbol(token_next(second), '.');
}
