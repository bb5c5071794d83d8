/* Small steps through users' SQL for PostgreSQL. */
#pragma once

#include "pool/driver/sql_lexer.h"

static inline bool is_quoted_name(Token token)
{
    return token.kind == TOKEN_QUOTED && *token.start == '"';
}

/* Query builders put every name in quotes. */
static inline bool is_name(Token token, const char *words)
{
    if (is_quoted_name(token))
        return word_is_among((Span){ token.start + 1, token_span(token).size - 2 }, words);
    return token.kind == TOKEN_WORD && token_is(token, words);
}

static inline bool is_symbol(Token token, char symbol)
{
    return token.kind == TOKEN_SYMBOL && *token.start == symbol;
}

static inline bool ends_statement(Token token)
{
    return token.kind == TOKEN_END || is_symbol(token, ';');
}

/* As the server reads it. */
char *sql_name_of(Token token);

/* The first word of the name that a SET or a RESET is about. */
Token find_setting_name(Token verb);

/* Reads all of its parts, and moves past them. It ends in a dot, or is empty, if it is cut short.
 */
char *read_setting_name(Token *token);

/* Whether this SET takes a setting back to the server's default. */
bool sets_default(Token verb);
