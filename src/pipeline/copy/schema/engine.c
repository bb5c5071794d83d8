#include "src/pipeline/copy/schema/engine.h"

#include "src/pipeline/copy/schema/catalog_queries.h"

extern const Dialect postgres_dialects[], mariadb_dialect, mysql_dialect, sqlite_dialect;

static const SqlEngine engines[] = {
#ifdef WITH_POSTGRES
    { ENGINE_POSTGRES, postgres_dialects, &postgres_catalog_queries },
#endif
#ifdef WITH_MARIADB
    { ENGINE_MARIADB, &mariadb_dialect, &mariadb_catalog_queries },
    { ENGINE_MYSQL, &mysql_dialect, &mysql_catalog_queries },
#endif
#ifdef WITH_SQLITE
    { ENGINE_SQLITE, &sqlite_dialect, &sqlite_catalog_queries },
#endif
    { .dialect = NULL },
};

const SqlEngine *engine_find(const char *driver, const char *name)
{
    if (g_strcmp0(driver, "odbc") == 0)
        return NULL;
    for (const SqlEngine *engine = engines; engine->dialect; engine++) {
        if (g_strcmp0(name, engine->dialect->name) == 0)
            return engine;
    }
    return NULL;
}

const char *engine_quote_name(const SqlEngine *engine, Arena *arena, const char *schema,
                              const char *name)
{
    /* A file is one schema, and not all of SQLite's statements take a qualifier. */
    const char *qualifier = engine->id == ENGINE_SQLITE ? NULL : schema;
    g_autofree char *sql = sql_qualified_name(engine->dialect, NULL, qualifier, name);

    return ARENA_TEXT(arena, "%s", sql);
}

const char *engine_quote_text(const SqlEngine *engine, Arena *arena, const char *text)
{
    g_autoptr(GString) escaped = g_string_new(text);
    bool has_escapes = engine->id != ENGINE_SQLITE && g_string_replace(escaped, "\\", "\\\\", 0);

    g_string_replace(escaped, "'", "''", 0);
    return ARENA_TEXT(arena, "%s'%s'", has_escapes && engine->id == ENGINE_POSTGRES ? "E" : "",
                      escaped->str);
}

const char *engine_quote_names(const SqlEngine *engine, Arena *arena, const GPtrArray *names)
{
    g_autoptr(GString) list = g_string_new(NULL);

    for (guint i = 0; i < names->len; i++)
        sql_append_name(g_string_append(list, i ? ", " : ""), engine->dialect, names->pdata[i]);
    return ARENA_TEXT(arena, "%s", list->str);
}

const char *engine_quote_texts(const SqlEngine *engine, Arena *arena, GStrv texts)
{
    g_autoptr(GString) list = g_string_new(NULL);

    for (guint i = 0; texts[i]; i++)
        g_string_append_printf(list, "%s%s", i ? ", " : "",
                               engine_quote_text(engine, arena, texts[i]));
    return ARENA_TEXT(arena, "%s", list->str);
}

const char *token_name(Token token, Arena *arena)
{
    if (token.kind == TOKEN_WORD)
        return arena_copy(arena, token_span(token)).data;
    if (token.kind != TOKEN_QUOTED || !strchr("\"`[", *token.start))
        return NULL;

    g_autofree char *name = token_unquote(token);
    return ARENA_TEXT(arena, "%s", name);
}

Token token_closing(Token opening)
{
    return token_seek(token_next(opening), ")");
}

Token token_seek(Token token, const char *words)
{
    for (int depth = 0; token.kind != TOKEN_END; token = token_next(token)) {
        if (depth == 0 && token_is(token, words))
            break;
        depth += token_is(token, "(") - token_is(token, ")");
    }
    return token;
}

const char *engine_requalify(const SqlEngine *engine, Arena *arena, const char *sql,
                             const char *from, const char *to)
{
    g_autoptr(GString) result = g_string_new(NULL);
    Token token = token_first(engine->dialect->syntax, sql);

    for (bool follows_dot = false; token.kind != TOKEN_END; token = token_next(token)) {
        if (!follows_dot && *token.end == '.' && g_strcmp0(token_name(token, arena), from) == 0) {
            g_string_append_len(result, sql, token.start - sql);
            if (to)
                sql_append_name(result, engine->dialect, to);
            sql = to ? token.end : token.end + 1;
        }
        follows_dot = token_is(token, ".");
    }
    return ARENA_TEXT(arena, "%s%s", result->str, sql);
}
