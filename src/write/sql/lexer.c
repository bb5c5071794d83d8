#include "src/write/sql/lexer.h"

static bool is_name_char(char c)
{
    return g_ascii_isalnum(c) || c == '_' || (guchar)c >= 0x80;
}

static const char *skip_name(const char *at)
{
    while (is_name_char(*at))
        at++;
    return at;
}

/* These return what follows the construct, or NULL if it never ends. */

static const char *skip_quoted(const char *at, char close, bool backslash_escapes)
{
    for (at++; *at; at++) {
        if ((backslash_escapes && at[0] == '\\' && at[1]) || (at[0] == close && at[1] == close))
            at++;
        else if (*at == close)
            return at + 1;
    }
    return NULL;
}

static const char *skip_comment(const char *at, bool nested)
{
    size_t depth = 0;

    while (*at) {
        bool opens = at[0] == '/' && at[1] == '*' && (nested || depth == 0);
        bool closes = at[0] == '*' && at[1] == '/';
        at += opens || closes ? 2 : 1;
        if (opens)
            depth++;
        else if (closes && --depth == 0)
            return at;
    }
    return NULL;
}

static const char *skip_past(const char *at, const char *close)
{
    const char *found = strstr(at, close);
    return found ? found + strlen(close) : NULL;
}

static Token token_until(TokenKind kind, const char *start, const char *end)
{
    return end ? (Token){ kind, start, end }
               : (Token){ TOKEN_UNCLOSED, start, start + strlen(start) };
}

static Token dollar_token(Syntax syntax, const char *at)
{
    const char *end = skip_name(at + 1);

    if (at[1] == '{')
        return token_until(TOKEN_FIELD, at, skip_past(at, "}"));
    if (g_ascii_isdigit(at[1]))
        return (Token){ TOKEN_NUMBERED, at, end };
    if (*end == '$' && (syntax & SYNTAX_DOLLAR_QUOTES)) {
        g_autofree char *tag = g_strndup(at, (size_t)(end + 1 - at));
        return token_until(TOKEN_QUOTED, at, skip_past(end + 1, tag));
    }
    return (Token){ end > at + 1 ? TOKEN_FIELD : TOKEN_SYMBOL, at, end };
}

static Token comment_token(Syntax syntax, const char *at)
{
    bool runs = (syntax & SYNTAX_HASH_COMMENTS) && (at[2] == '!' || (at[2] == 'M' && at[3] == '!'));
    return token_until(runs ? TOKEN_QUOTED : TOKEN_BLANK, at,
                       skip_comment(at, syntax & SYNTAX_NESTED_COMMENTS));
}

static bool starts_line_comment(Syntax syntax, const char *at)
{
    bool dashes = at[0] == '-' && at[1] == '-';
    if (syntax & SYNTAX_HASH_COMMENTS)
        return *at == '#' || (dashes && (guchar)at[2] <= ' ');
    return dashes;
}

Token token_at(Syntax syntax, const char *sql)
{
    if (*sql == '\0')
        return (Token){ TOKEN_END, sql, sql };
    if (g_ascii_isspace(*sql))
        return (Token){ TOKEN_BLANK, sql, sql + 1 };
    if (starts_line_comment(syntax, sql))
        return (Token){ TOKEN_BLANK, sql, sql + strcspn(sql, "\n") };
    if (sql[0] == '/' && sql[1] == '*')
        return comment_token(syntax, sql);
    if (*sql == '\'' || *sql == '"')
        return token_until(TOKEN_QUOTED, sql,
                           skip_quoted(sql, *sql, syntax & SYNTAX_BACKSLASH_ESCAPES));
    if (g_ascii_toupper(*sql) == 'E' && sql[1] == '\'' && (syntax & SYNTAX_E_STRINGS))
        return token_until(TOKEN_QUOTED, sql, skip_quoted(sql + 1, '\'', true));
    if (*sql == '`' && (syntax & SYNTAX_BACKTICKS))
        return token_until(TOKEN_QUOTED, sql, skip_quoted(sql, '`', false));
    if (*sql == '[' && (syntax & SYNTAX_BRACKETS))
        return token_until(TOKEN_QUOTED, sql, skip_quoted(sql, ']', false));
    if (*sql == '$')
        return dollar_token(syntax, sql);
    if (!is_name_char(*sql))
        return (Token){ TOKEN_SYMBOL, sql, sql + 1 };

    /* Past its first character a name may hold a dollar sign, as v$session does. */
    const char *end = skip_name(sql);
    while (*end == '$')
        end = skip_name(end + 1);
    return (Token){ TOKEN_WORD, sql, end };
}

Token token_after_blanks(Syntax syntax, const char *sql)
{
    Token token = token_at(syntax, sql);
    while (token.kind == TOKEN_BLANK)
        token = token_at(syntax, token.end);
    return token;
}

bool token_is(Token token, const char *words)
{
    Span text = token_span(token);

    while (*words) {
        size_t size = strcspn(words, " ");
        if (size == text.size && g_ascii_strncasecmp(words, text.data, size) == 0)
            return true;
        words += size + (words[size] == ' ');
    }
    return false;
}
