#include "pool/driver/sql_lexer.h"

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

/* Past its first character a word may hold a dollar sign, as v$session does. */
static const char *skip_word(const char *at)
{
    while (is_name_char(*at) || *at == '$')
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

static const char *skip_dollar(Syntax syntax, const char *at, TokenKind *kind)
{
    const char *end = skip_name(at + 1);

    *kind = TOKEN_FIELD;
    if (at[1] == '{')
        return skip_past(at, "}");
    if (g_ascii_isdigit(at[1])) {
        *kind = TOKEN_NUMBERED;
    } else if (*end == '$' && (syntax & SYNTAX_DOLLAR_QUOTES)) {
        g_autofree char *tag = g_strndup(at, (size_t)(end + 1 - at));
        *kind = TOKEN_QUOTED;
        return skip_past(end + 1, tag);
    } else if (end == at + 1) {
        *kind = TOKEN_SYMBOL;
    }
    return end;
}

static bool starts_line_comment(Syntax syntax, const char *at)
{
    bool dashes = at[0] == '-' && at[1] == '-';
    if (syntax & SYNTAX_HASH_COMMENTS)
        return *at == '#' || (dashes && (at[2] == ' ' || g_ascii_iscntrl(at[2])));
    return dashes;
}

static bool starts_executable_comment(Syntax syntax, const char *at)
{
    return (syntax & SYNTAX_HASH_COMMENTS) && (at[2] == '!' || (at[2] == 'M' && at[3] == '!'));
}

static const char *skip_token(Syntax syntax, const char *at, TokenKind *kind)
{
    *kind = TOKEN_BLANK;
    if (g_ascii_isspace(*at) || *at == '\v')
        return at + 1;
    if (starts_line_comment(syntax, at))
        return at + strcspn(at, syntax & SYNTAX_CR_ENDS_COMMENT ? "\r\n" : "\n");
    if (at[0] == '/' && at[1] == '*') {
        *kind = starts_executable_comment(syntax, at) ? TOKEN_QUOTED : TOKEN_BLANK;
        return skip_comment(at, syntax & SYNTAX_NESTED_COMMENTS);
    }

    *kind = TOKEN_QUOTED;
    if (*at == '\'' || *at == '"')
        return skip_quoted(at, *at, syntax & SYNTAX_BACKSLASH_ESCAPES);
    if (g_ascii_toupper(*at) == 'E' && at[1] == '\'' && (syntax & SYNTAX_E_STRINGS))
        return skip_quoted(at + 1, '\'', true);
    if (*at == '`' && (syntax & SYNTAX_BACKTICKS))
        return skip_quoted(at, '`', false);
    if (*at == '[' && (syntax & SYNTAX_BRACKETS))
        return skip_quoted(at, ']', false);
    if (*at == '$')
        return skip_dollar(syntax, at, kind);

    *kind = is_name_char(*at) ? TOKEN_WORD : TOKEN_SYMBOL;
    return *kind == TOKEN_WORD ? skip_word(at) : at + 1;
}

Token token_at(Syntax syntax, const char *sql)
{
    TokenKind kind = TOKEN_END;
    const char *end = *sql ? skip_token(syntax, sql, &kind) : sql;

    return end ? (Token){ kind, syntax, sql, end }
               : (Token){ TOKEN_UNCLOSED, syntax, sql, sql + strlen(sql) };
}

Token token_first(Syntax syntax, const char *sql)
{
    Token token = token_at(syntax, sql);
    while (token.kind == TOKEN_BLANK)
        token = token_at(syntax, token.end);
    return token;
}

Token token_verb(Syntax syntax, const char *sql)
{
    Token token = token_first(syntax, sql);
    while (*token.start == '(')
        token = token_next(token);
    return token;
}

Token token_next(Token token)
{
    return token_first(token.syntax, token.end);
}

bool sql_has_token(Syntax syntax, const char *sql, TokenKind kind)
{
    Token token = token_first(syntax, sql);
    while (token.kind != kind && token.kind != TOKEN_END)
        token = token_next(token);
    return token.kind == kind;
}

char *token_unquote(Token token)
{
    char quote = *token.start;
    bool has_escapes = quote != '`' && (token.syntax & SYNTAX_BACKSLASH_ESCAPES);
    GString *text = g_string_new(NULL);

    for (const char *at = token.start + 1; at < token.end - 1; at++) {
        bool escaped = has_escapes && *at == '\\';
        at += escaped || *at == quote;
        g_string_append_c(text, escaped && *at == 'n' ? '\n' : escaped && *at == 'r' ? '\r' : *at);
    }
    return g_string_free(text, false);
}

char *token_string_text(Token token)
{
    if (*token.start == '$') {
        size_t tag_size = strcspn(token.start + 1, "$") + 2;
        return g_strndup(token.start + tag_size, token_span(token).size - 2 * tag_size);
    }
    if (g_ascii_toupper(*token.start) == 'E') {
        token.start++;
        token.syntax |= SYNTAX_BACKSLASH_ESCAPES;
    }
    return token_unquote(token);
}

bool word_is_among(Span text, const char *words)
{
    while (*words) {
        size_t size = strcspn(words, " ");
        if (size == text.size && g_ascii_strncasecmp(words, text.data, size) == 0)
            return true;
        words += size + (words[size] == ' ');
    }
    return false;
}

bool token_is(Token token, const char *words)
{
    return word_is_among(token_span(token), words);
}
