#include "pool/driver/odbc/verb.h"

#include <stdatomic.h>

#include "pool/driver/sql_lexer.h"

#define SPACES " \t\n\v\f\r"

/*
 * Engines differ on a comment within a comment, and on whether a carriage return ends one. MySQL
 * runs one that starts with `!`.
 */
static bool is_blank_everywhere(Token token)
{
    Span text = token_span(token);

    if (token.kind != TOKEN_BLANK)
        return false;
    if (*text.data != '/')
        return !memchr(text.data, '\r', text.size - 1);
    return text.data[2] != '!' && !memmem(text.data + 2, text.size - 3, "/*", 2);
}

const char *verb_start(const char *sql)
{
    Token token = token_at(0, sql);

    while (is_blank_everywhere(token))
        token = token_at(0, token.end);
    return token.start;
}

/* Comments past verb_start go to an engine whose rules may be unknown, so none is passed over. */
static Token token_past(const char *characters, const char *sql)
{
    return token_at(0, sql + strspn(sql, characters));
}

static Token verb_of(const char *sql)
{
    return token_past(SPACES "(", verb_start(sql));
}

/* A search of the raw text, strings and comments included, so that no engine's way of quoting can
 * hide a word from it. It is compiled once, since a template's every record comes here. */
typedef struct {
    const char *text;
    _Atomic(GRegex *) compiled;
} LazyRegex;

static bool matches(LazyRegex *pattern, const char *sql)
{
    if (!pattern->compiled) {
        GRegex *compiled = g_regex_new(pattern->text, G_REGEX_CASELESS | G_REGEX_RAW, 0, NULL);
        if (!atomic_compare_exchange_strong(&pattern->compiled, &(GRegex *){ NULL }, compiled))
            g_regex_unref(compiled);
    }
    return g_regex_match(pattern->compiled, verb_start(sql), 0, NULL);
}

bool verb_only_reads(const char *sql)
{
    /* A number may run into the word that follows it. */
    static LazyRegex writes = {
        "(?<![a-z_@#])(?:"
        "alter|backup|call|commit|create|dbcc|delete|deny|disable|drop|enable|exec|execute|grant|"
        "insert|into|kill|merge|openquery|openrowset|reconfigure|restore|revoke|rollback|shutdown|"
        "truncate|update|updatetext|writetext)(?![\\w@#$])"
    };

    return token_is(verb_of(sql), "select with values show describe explain") &&
           !matches(&writes, sql);
}

bool verb_may_change_session(const char *sql)
{
    static LazyRegex setting = { ":=|set_config|_lock\\b" };
    bool changes_rows = token_is(verb_of(sql), "insert update delete merge");

    return !(changes_rows || verb_only_reads(sql)) || matches(&setting, sql);
}

bool verb_may_leave_sqlite_file(const char *sql)
{
    static LazyRegex escape = { "\\b(?:attach|load_extension|fts3_tokenizer|writable_schema|"
                                "(?:data|temp)_store_directory|(?:hard|soft)_heap_limit)\\b" };
    static LazyRegex vacuum = { "\\bvacuum\\b" };
    static LazyRegex into = { "\\binto\\b" };

    return matches(&escape, sql) || (matches(&vacuum, sql) && matches(&into, sql));
}

bool verb_is_ddl(const char *sql)
{
    Token verb = verb_of(sql);
    Token object = token_past(SPACES, verb.end);

    return (token_is(verb, "create drop") && !token_is(object, "temporary")) ||
           (token_is(verb, "alter") && !token_is(object, "session")) ||
           (token_is(verb, "lock") && token_is(object, "tables")) ||
           token_is(verb, "analyze comment grant optimize rename revoke truncate");
}

Ending verb_ending(const char *sql)
{
    Token verb = verb_of(sql);
    Token noun = token_past(SPACES, verb.end);
    const char *rest = token_is(noun, "work tran transaction") ? noun.end : verb.end;

    if (token_past(SPACES ";", rest).kind != TOKEN_END)
        return ENDING_NONE;
    if (token_is(verb, "commit end"))
        return ENDING_COMMIT;
    return token_is(verb, "rollback abort") ? ENDING_ROLLBACK : ENDING_NONE;
}
