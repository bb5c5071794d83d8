#include "src/write/sql/savepoint_sql.h"

#include "pool/driver/sql_lexer.h"

#define OWN_PREFIX "penstock"

/* The savepoint that the statement is about; TOKEN_END if it is of another kind. */
static Token find_name(Token verb)
{
    Token token = token_next(verb);

    if (token_is(verb, "savepoint"))
        return token;
    if (token_is(verb, "rollback")) {
        if (token_is(token, "work transaction"))
            token = token_next(token);
        if (!token_is(token, "to"))
            return (Token){ TOKEN_END };
        token = token_next(token);
    } else if (!token_is(verb, "release")) {
        return (Token){ TOKEN_END };
    }
    Token next = token_next(token);
    return token_is(token, "savepoint") && next.kind != TOKEN_END ? next : token;
}

static bool is_reserved(Token name)
{
    const char *text = name.start + (name.kind == TOKEN_QUOTED);

    if (g_ascii_strncasecmp(text, OWN_PREFIX, strlen(OWN_PREFIX)) != 0)
        return false;
    text += strlen(OWN_PREFIX);
    return g_ascii_isdigit(text[*text == '_']);
}

/* Two spellings of one name may get two keys. That is safe: the second seems to reach back. */
static char *key_of(Token name)
{
    gssize size = name.end - name.start;
    return name.kind == TOKEN_WORD ? g_ascii_strdown(name.start, size)
                                   : g_strndup(name.start, (gsize)size);
}

/* Drops those that were set after the named one. False, with none left, if it is not there. */
static bool unwind_to(GPtrArray *stack, const char *key)
{
    while (stack->len > 0 && !g_str_equal(stack->pdata[stack->len - 1], key))
        g_ptr_array_remove_index(stack, stack->len - 1);
    return stack->len > 0;
}

bool savepoint_sql_survey(const GPtrArray *statements, Syntax syntax, SavepointUse *use,
                          Fault **fault)
{
    g_autoptr(GPtrArray) stack = g_ptr_array_new_with_free_func(g_free);

    use->first_to_reach_back = statements->len;
    for (guint i = 0; i < statements->len; i++) {
        Token verb = token_first(syntax, ((const Statement *)statements->pdata[i])->sql);
        Token name = find_name(verb);
        if (name.kind == TOKEN_END)
            continue;
        if (is_reserved(name)) {
            fault_set(fault, FAULT_BAD_REQUEST, "Penstock's own savepoints have names such as %s",
                      excerpt(token_span(name)).text);
            return fault_hint(fault, "choose another name");
        }

        g_autofree char *key = key_of(name);
        if (token_is(verb, "savepoint"))
            g_ptr_array_add(stack, g_steal_pointer(&key));
        else if (!unwind_to(stack, key))
            use->first_to_reach_back = MIN(use->first_to_reach_back, i);
        else if (token_is(verb, "release"))
            g_ptr_array_remove_index(stack, stack->len - 1);
    }
    use->leaves_one_set = stack->len > 0;
    return true;
}
