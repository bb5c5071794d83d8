/* SQLite's catalog: its pragmas, and the text of its statements for what they do not tell. */
#include "src/pipeline/copy/schema/catalog_queries.h"

#define ORDINARY_TABLES " WHERE t.type = 'table' AND t.rootpage > 0"

static const char TABLES[] = "SELECT name, CASE WHEN rootpage > 0 THEN sql END AS statement,"
                             " name IN (SELECT tbl_name FROM sqlite_master WHERE type = 'index'"
                             "  AND name = '" UNFINISHED_MARK "_' || tbl_name) AS is_unfinished"
                             " FROM sqlite_master WHERE type = 'table'";

/* A primary key without an index is the row's own number. */
static const char COLUMNS[] =
    "SELECT t.name AS tbl, c.name, c.type, c.dflt_value AS expression,"
    " CASE c.hidden WHEN 2 THEN 'VIRTUAL' WHEN 3 THEN 'STORED' END AS storage,"
    " c.pk AND NOT EXISTS (SELECT 1 FROM pragma_index_list(t.name) WHERE origin = 'pk')"
    "  AS is_numbered"
    " FROM sqlite_master t, pragma_table_xinfo(t.name) c" ORDINARY_TABLES;

static const char INDEXES[] =
    "SELECT t.name AS tbl, i.name, i.\"unique\" AS is_unique, i.origin = 'pk' AS is_primary,"
    " c.name AS col, c.\"desc\" AS is_descending, s.sql AS statement,"
    " CASE WHEN i.\"unique\" AND EXISTS (SELECT 1 FROM pragma_index_xinfo(i.name)"
    "  WHERE key AND upper(coll) <> 'BINARY') THEN 'a collation' END AS peculiarity"
    " FROM sqlite_master t, pragma_index_list(t.name) i, pragma_index_xinfo(i.name) c"
    " LEFT JOIN sqlite_master s ON s.name = i.name AND s.type = 'index'" ORDINARY_TABLES
    " AND c.key AND i.name <> '" UNFINISHED_MARK "_' || t.name ORDER BY 1, 2, c.seqno";

/* Keys have no names here, and spell their parents in any case. */
static const char KEYS[] =
    "SELECT t.name AS tbl, t.name || '_fkey' || (k.id + 1) AS name, k.\"from\" AS col,"
    " coalesce(p.name, k.\"table\") AS parent,"
    " (SELECT name FROM pragma_table_xinfo(p.name) WHERE CASE WHEN k.\"to\" IS NULL"
    "  THEN pk = k.seq + 1 ELSE name = k.\"to\" COLLATE NOCASE END) AS parent_col,"
    " nullif(k.on_update, 'NO ACTION') AS on_update, nullif(k.on_delete, 'NO ACTION') AS on_delete"
    " FROM sqlite_master t, pragma_foreign_key_list(t.name) k LEFT JOIN sqlite_master p"
    " ON p.type = 'table' AND p.name = k.\"table\" COLLATE NOCASE" ORDINARY_TABLES
    " ORDER BY 1, k.id, k.seq";

static const char COUNTERS[] = "SELECT name AS tbl, seq + 1 AS next_value FROM sqlite_sequence"
                               " WHERE seq < 9223372036854775807";

static const char NAMES[] =
    "SELECT name, CASE type WHEN 'index' THEN tbl_name END AS tbl FROM sqlite_master";

static const char OTHERS[] =
    "SELECT 'trigger' AS kind, tbl_name AS tbl, name FROM sqlite_master WHERE type = 'trigger'"
    " UNION ALL SELECT 'virtual table module', name, NULL FROM sqlite_master"
    " WHERE type = 'table' AND rootpage = 0";

const CatalogQueries sqlite_catalog_queries = {
    "'main'",
    { [PART_TABLES] = TABLES,
      [PART_COLUMNS] = COLUMNS,
      [PART_COUNTERS] = COUNTERS,
      [PART_INDEXES] = INDEXES,
      [PART_KEYS] = KEYS,
      [PART_VIEWS] = "SELECT name, sql AS statement FROM sqlite_master WHERE type = 'view'",
      [PART_NAMES] = NAMES,
      [PART_OTHERS] = OTHERS },
};

/* One of the comma-separated parts of CREATE TABLE: a column or a constraint. */
typedef struct {
    SchemaCatalog *catalog;
    CatalogTable *table;
    CatalogColumn *column;       /* or NULL */
    const char *constraint_name; /* of the next constraint; or NULL */
    const char *key_column;      /* the first of its foreign key */
    bool has_key;                /* so that DEFAULT may be part of SET DEFAULT */
} TableElement;

static bool has_column(const CatalogTable *table, const char *name)
{
    GHashTableIter iterator;
    void *other;

    g_hash_table_iter_init(&iterator, table->columns);
    while (g_hash_table_iter_next(&iterator, &other, NULL)) {
        if (g_ascii_strcasecmp(name, other) == 0)
            return true;
    }
    return false;
}

/* The expression in parentheses. SQLite takes a "name" that is no column's for a string. */
static const char *read_expression(const TableElement *element, Token opening)
{
    Arena *arena = element->catalog->arena;
    const char *end = token_closing(opening).start;
    g_autoptr(GString) sql = g_string_new(NULL);

    for (Token token = token_at(opening.syntax, opening.end); token.start < end;
         token = token_at(token.syntax, token.end)) {
        const char *name = *token.start == '"' ? token_name(token, arena) : NULL;
        if (name && !token_is(token_next(token), ". (") && !has_column(element->table, name)) {
            g_string_append(sql, engine_quote_text(element->catalog->engine, arena, name));
            element->table->has_quoted_strings = true;
        } else {
            g_string_append_len(sql, token.start, token.end - token.start);
        }
    }
    return ARENA_TEXT(arena, "%s", sql->str);
}

/* After DEFAULT, any name is a string. */
static void read_default(const TableElement *element, Token value)
{
    const SchemaCatalog *catalog = element->catalog;
    const char *name = token_name(value, catalog->arena);

    if (name && !g_ascii_isdigit(*value.start) && *value.end != '\'' &&
        !token_is(value, "null true false current_date current_time current_timestamp"))
        element->column->expression = engine_quote_text(catalog->engine, catalog->arena, name);
}

static void add_check(TableElement *element, Token opening)
{
    Arena *arena = element->catalog->arena;
    GArray *checks = element->table->checks;
    CatalogCheck check = { g_steal_pointer(&element->constraint_name),
                           read_expression(element, opening) };

    if (!check.name)
        check.name = ARENA_TEXT(arena, "%s_check%u", element->table->name, checks->len + 1);
    g_array_append_val(checks, check);
}

static void defer_key(const TableElement *element)
{
    for (guint i = 0; element->key_column && i < element->table->keys->len; i++) {
        CatalogKey *key = &g_array_index(element->table->keys, CatalogKey, i);
        if (g_ascii_strcasecmp(key->columns->pdata[0], element->key_column) == 0)
            key->deferral = "DEFERRABLE INITIALLY DEFERRED";
    }
}

static void read_clause(TableElement *element, Token word)
{
    Arena *arena = element->catalog->arena;
    CatalogColumn *column = element->column;
    Token next = token_next(word);

    if (token_is(word, "constraint")) {
        element->constraint_name = token_name(next, arena);
    } else if (token_is(word, "check")) {
        add_check(element, next);
    } else if (token_is(word, "references")) {
        element->has_key = true;
    } else if (token_is(word, "foreign")) {
        element->key_column = token_name(token_next(token_next(next)), arena);
    } else if (token_is(word, "initially") && token_is(next, "deferred")) {
        defer_key(element);
    } else if (token_is(word, "on") && token_is(next, "conflict")) {
        CatalogOther other = { "conflict clause", element->table->name };
        g_array_append_val(element->catalog->others, other);
    } else if (column && token_is(word, "as")) {
        column->expression = read_expression(element, next);
    } else if (column && token_is(word, "default") && column->expression && !element->has_key) {
        read_default(element, next);
    } else if (column && token_is(word, "collate") && !token_is(next, "binary")) {
        column->collation = token_name(next, arena);
        column->is_inexact = true;
    }
}

/* Returns the comma or parenthesis that follows it. */
static Token read_element(SchemaCatalog *catalog, CatalogTable *table, Token token)
{
    TableElement element = { catalog, table };

    if (!token_is(token, "constraint primary unique check foreign")) {
        /* A column's name may even be written as a string. */
        g_autofree char *name = token.kind == TOKEN_QUOTED
                                    ? token_unquote(token)
                                    : g_strndup(token.start, token_span(token).size);
        element.column = g_hash_table_lookup(table->columns, name);
        element.key_column = element.column ? element.column->name : NULL;
        token = token_next(token);
    }
    while (token.kind != TOKEN_END && !token_is(token, ", )")) {
        read_clause(&element, token);
        token = token_next(token_is(token, "(") ? token_closing(token) : token);
    }
    return token;
}

void sqlite_read_statements(SchemaCatalog *catalog, CatalogTable *table)
{
    Syntax syntax = catalog->engine->dialect->syntax;

    if (!table->statement)
        return;
    for (Token token = token_seek(token_first(syntax, table->statement), "(");
         token_is(token, "( ,");)
        token = read_element(catalog, table, token_next(token));

    for (guint i = 0; i < table->indexes->len; i++) {
        CatalogIndex *index = &g_array_index(table->indexes, CatalogIndex, i);
        Token where =
            token_seek(token_first(syntax, index->statement ? index->statement : ""), "where");
        index->predicate = where.kind == TOKEN_END ? NULL : where.end;
    }
}
