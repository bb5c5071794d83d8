#include "src/write/sql/sql_words.h"

char *sql_name_of(Token token)
{
    return is_quoted_name(token) ? token_unquote(token)
                                 : g_ascii_strdown(token.start, (gssize)token_span(token).size);
}

Token find_setting_name(Token verb)
{
    Token name = token_next(verb);

    for (int i = 0; i < 2 && token_is(name, "local session") && *token_next(name).start != '.'; i++)
        name = token_next(name);
    return name;
}

char *read_setting_name(Token *token)
{
    GString *name = g_string_new(NULL);

    while (token->kind == TOKEN_WORD || is_quoted_name(*token)) {
        g_autofree char *part = sql_name_of(*token);
        g_string_append(name, part);
        *token = token_next(*token);
        if (!is_symbol(*token, '.'))
            break;
        g_string_append_c(name, '.');
        *token = token_next(*token);
    }
    return g_string_free(g_string_ascii_down(name), false);
}

bool sets_default(Token verb)
{
    Token last = verb;

    for (Token next; !ends_statement(next = token_next(last));)
        last = next;
    return token_is(last, "default local") ||
           (token_is(last, "none") && is_name(find_setting_name(verb), "role"));
}
