/* The engines whose definitions a copy can read and write, and how SQL is spelt for them. */
#pragma once

#include "pool/driver/sql_lexer.h"
#include "src/core/arena.h"

typedef enum {
    ENGINE_POSTGRES,
    ENGINE_MARIADB,
    ENGINE_MYSQL,
    ENGINE_SQLITE,
} EngineId;

typedef struct {
    EngineId id;
    const Dialect *dialect;
    const struct CatalogQueries *queries;
} SqlEngine;

/* By the names in a listing of tables. NULL for any other engine, and for all behind ODBC. */
const SqlEngine *engine_find(const char *driver, const char *name);

static inline bool engine_is_mysql_family(const SqlEngine *engine)
{
    return engine->id == ENGINE_MARIADB || engine->id == ENGINE_MYSQL;
}

/* All text that these return is in the arena. `schema` may be NULL. */
#define ARENA_TEXT(arena, ...) (arena_printf(arena, __VA_ARGS__).data)
const char *engine_quote_name(const SqlEngine *engine, Arena *arena, const char *schema,
                              const char *name);
const char *engine_quote_text(const SqlEngine *engine, Arena *arena, const char *text);

/* With commas between them. */
const char *engine_quote_names(const SqlEngine *engine, Arena *arena, const GPtrArray *names);
const char *engine_quote_texts(const SqlEngine *engine, Arena *arena, GStrv texts);

/* What a word or a quoted name stands for; NULL for any other token. */
const char *token_name(Token token, Arena *arena);

/* The parenthesis that closes `opening`, or the end. */
Token token_closing(Token opening);

/* The first of `words` from `token` on, outside any parentheses that open later; or the end. */
Token token_seek(Token token, const char *words);

/* Puts the qualifier `to`, or none if that is NULL, on every name that `from` qualifies. */
const char *engine_requalify(const SqlEngine *engine, Arena *arena, const char *sql,
                             const char *from, const char *to);
