#include "pool/driver/odbc/verb.h"

#include <glib.h>
#include <stdatomic.h>
#include <string.h>

#define STARTS_WITH(words) "\\A[\\s(]*(?:" words ")\\b"
#define IS_ONLY(words) STARTS_WITH(words) "(?:\\s+(?:work|tran|transaction))?[\\s;]*\\z"
/* A number may run into the word that follows it. */
#define HAS_WORD(words) "(?<![a-z_@#])(?:" words ")(?![\\w@#$])"

const char *verb_start(const char *sql)
{
    for (;;) {
        sql += strspn(sql, " \t\r\n");
        const char *end = g_str_has_prefix(sql, "/*") ? strstr(sql + 2, "*/") : NULL;
        const char *inner = end ? strstr(sql + 2, "/*") : NULL;

        if (g_str_has_prefix(sql, "--"))
            sql += strcspn(sql, "\r\n");
        /* Engines differ on a comment within a comment, and MySQL runs one that starts with `!`. */
        else if (end && (!inner || inner > end) && sql[2] != '!')
            sql = end + 2;
        else
            return sql;
    }
}

/* Each pattern is compiled once, since a template's every record comes here. */
typedef struct {
    const char *text;
    _Atomic(GRegex *) compiled;
} Pattern;

static bool matches(Pattern *pattern, const char *sql)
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
    static Pattern query = { STARTS_WITH("select|with|values|show|describe|explain") };
    static Pattern writes = { HAS_WORD(
        "alter|backup|call|commit|create|dbcc|delete|deny|disable|drop|enable|exec|execute|grant|"
        "insert|into|kill|merge|openquery|openrowset|reconfigure|restore|revoke|rollback|shutdown|"
        "truncate|update|updatetext|writetext") };

    return matches(&query, sql) && !matches(&writes, sql);
}

bool verb_may_change_session(const char *sql)
{
    static Pattern change = { STARTS_WITH("insert|update|delete|merge") };
    static Pattern setting = { ":=|set_config|_lock\\b" };

    return !(matches(&change, sql) || verb_only_reads(sql)) || matches(&setting, sql);
}

bool verb_may_leave_sqlite_file(const char *sql)
{
    static Pattern escape = { "\\b(?:attach|load_extension|fts3_tokenizer|writable_schema|"
                              "(?:data|temp)_store_directory|(?:hard|soft)_heap_limit)\\b" };
    static Pattern vacuum = { "\\bvacuum\\b" };
    static Pattern into = { "\\binto\\b" };

    return matches(&escape, sql) || (matches(&vacuum, sql) && matches(&into, sql));
}

bool verb_is_ddl(const char *sql)
{
    static Pattern ddl = { STARTS_WITH(
        "(?:create|drop)(?!\\s+temporary)|alter(?!\\s+session)|analyze|comment|grant|"
        "lock\\s+tables|optimize|rename|revoke|truncate") };

    return matches(&ddl, sql);
}

Ending verb_ending(const char *sql)
{
    static Pattern commit = { IS_ONLY("commit|end") };
    static Pattern rollback = { IS_ONLY("rollback|abort") };

    if (matches(&commit, sql))
        return ENDING_COMMIT;
    return matches(&rollback, sql) ? ENDING_ROLLBACK : ENDING_NONE;
}
