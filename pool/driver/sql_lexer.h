/* Just enough of SQL's lexical rules to tell what is code from what is quoted or commented. */
#pragma once

#include "pool/driver/dialect.h"

typedef enum {
    TOKEN_END,
    TOKEN_BLANK, /* white space, or a comment */
    TOKEN_WORD,
    TOKEN_QUOTED,   /* a string, a quoted name, or a comment that the server would run */
    TOKEN_FIELD,    /* $name or ${any name} */
    TOKEN_NUMBERED, /* $1 */
    TOKEN_SYMBOL,   /* one character */
    TOKEN_UNCLOSED, /* all that is left, from a quote or comment that never ends */
} TokenKind;

typedef struct {
    TokenKind kind;
    Syntax syntax;
    const char *start;
    const char *end;
} Token;

/* The token at the very start of `sql`. */
Token token_at(Syntax syntax, const char *sql);

/* These pass over blanks. The verb is the first token that is not an opening parenthesis. */
Token token_first(Syntax syntax, const char *sql);
Token token_verb(Syntax syntax, const char *sql);
Token token_next(Token token);

bool sql_has_token(Syntax syntax, const char *sql, TokenKind kind);

/* Whether it is one of `words`, which have spaces between them, in any case. */
bool token_is(Token token, const char *words);
bool word_is_among(Span text, const char *words);

/* What a token in '...' or `...` stands for. */
char *token_unquote(Token token);

/* The same for any of PostgreSQL's strings, such as E'...' and $tag$...$tag$. */
char *token_string_text(Token token);

static inline Span token_span(Token token)
{
    return (Span){ token.start, (size_t)(token.end - token.start) };
}
