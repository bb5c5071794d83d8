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
    const char *start;
    const char *end;
} Token;

/* The token at the start of `sql`, and the first that is not blank. */
Token token_at(Syntax syntax, const char *sql);
Token token_after_blanks(Syntax syntax, const char *sql);

/* Whether it is one of `words`, which have spaces between them, in any case. */
bool token_is(Token token, const char *words);

static inline Span token_span(Token token)
{
    return (Span){ token.start, (size_t)(token.end - token.start) };
}
