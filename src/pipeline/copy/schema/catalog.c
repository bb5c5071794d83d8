#include "src/pipeline/copy/schema/catalog.h"

#include "src/pipeline/copy/schema/catalog_queries.h"

#define LAST(array, type) ((array)->len ? &g_array_index(array, type, (array)->len - 1) : NULL)

static const char *text_in(const JsonNode *row, const char *name)
{
    const JsonNode *value = json_find(row, name);

    return value && value->kind != VALUE_NULL && *value->text ? value->text : NULL;
}

static bool truth_in(const JsonNode *row, const char *name)
{
    const char *text = text_in(row, name);

    return text && (g_str_equal(text, "true") || g_str_equal(text, "1"));
}

static void clear_index(void *index)
{
    g_array_unref(((CatalogIndex *)index)->parts);
}

static void clear_key(void *data)
{
    CatalogKey *key = data;

    g_ptr_array_unref(key->columns);
    g_ptr_array_unref(key->parent_columns);
}

static void free_table(void *data)
{
    CatalogTable *table = data;

    g_hash_table_unref(table->columns);
    g_array_unref(table->indexes);
    g_array_unref(table->checks);
    g_array_unref(table->keys);
    g_free(table);
}

static void add_table(SchemaCatalog *catalog, const char *name, const JsonNode *row)
{
    CatalogTable table = {
        .name = name,
        .statement = text_in(row, "statement"),
        .collation = text_in(row, "collation"),
        .next_value = text_in(row, "next_value"),
        .is_unfinished = truth_in(row, "is_unfinished"),
        .columns = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free),
        .indexes = g_array_new(false, false, sizeof(CatalogIndex)),
        .checks = g_array_new(false, false, sizeof(CatalogCheck)),
        .keys = g_array_new(false, false, sizeof(CatalogKey)),
    };

    g_array_set_clear_func(table.indexes, clear_index);
    g_array_set_clear_func(table.keys, clear_key);
    g_hash_table_insert(catalog->tables, (char *)name, g_memdup2(&table, sizeof table));
}

static CatalogColumn read_column(const char *name, const JsonNode *row)
{
    return (CatalogColumn){
        .name = name,
        .type = text_in(row, "type"),
        .enum_name = text_in(row, "enum_name"),
        .collation = text_in(row, "collation"),
        .expression = text_in(row, "expression"),
        .storage = text_in(row, "storage"),
        .on_update = text_in(row, "on_update"),
        .is_inexact = truth_in(row, "is_inexact"),
        .needs_objects = truth_in(row, "needs_objects"),
        .is_invisible = truth_in(row, "is_invisible"),
        .is_numbered = truth_in(row, "is_numbered"),
        .shares_sequence = truth_in(row, "shares_sequence"),
        .owns_sequence = truth_in(row, "owns_sequence"),
        .identity = text_in(row, "identity"),
        .sequence = text_in(row, "sequence"),
        .sequence_options = text_in(row, "sequence_options"),
        .step = text_in(row, "step"),
        .next_value_query = text_in(row, "next_value_query"),
    };
}

static void add_column(CatalogTable *table, const char *name, const JsonNode *row)
{
    CatalogColumn column = read_column(name, row);

    g_hash_table_insert(table->columns, (char *)name, g_memdup2(&column, sizeof column));
}

/* An index has a row for each of its parts, and they come together. So it is with keys. */
static void add_index_part(CatalogTable *table, const char *name, const JsonNode *row)
{
    const CatalogIndex *last = LAST(table->indexes, CatalogIndex);
    CatalogIndexPart part = { text_in(row, "col"), text_in(row, "expression"),
                              json_find_integer(row, "prefix"), truth_in(row, "is_descending") };

    if (!last || !g_str_equal(last->name, name)) {
        CatalogIndex index = {
            .name = name,
            .method = text_in(row, "method"),
            .predicate = text_in(row, "predicate"),
            .statement = text_in(row, "statement"),
            .definition = text_in(row, "definition"),
            .peculiarity = text_in(row, "peculiarity"),
            .parts = g_array_new(false, false, sizeof part),
            .is_unique = truth_in(row, "is_unique"),
            .is_primary = truth_in(row, "is_primary"),
        };
        g_array_append_val(table->indexes, index);
    }
    g_array_append_val(LAST(table->indexes, CatalogIndex)->parts, part);
}

static void add_key_part(CatalogTable *table, const char *name, const JsonNode *row)
{
    const CatalogKey *last = LAST(table->keys, CatalogKey);

    if (!last || !g_str_equal(last->name, name)) {
        CatalogKey key = {
            .name = name,
            .parent = text_in(row, "parent"),
            .parent_schema = text_in(row, "parent_schema"),
            .columns = g_ptr_array_new(),
            .parent_columns = g_ptr_array_new(),
            .on_update = text_in(row, "on_update"),
            .on_delete = text_in(row, "on_delete"),
            .deferral = text_in(row, "deferral"),
            .definition = text_in(row, "definition"),
            .comment = text_in(row, "comment"),
            .matches_fully = truth_in(row, "matches_fully"),
            .is_checked = truth_in(row, "is_checked"),
        };
        g_array_append_val(table->keys, key);
        last = LAST(table->keys, CatalogKey);
    }
    g_ptr_array_add(last->columns, (char *)text_in(row, "col"));
    if (text_in(row, "parent_col"))
        g_ptr_array_add(last->parent_columns, (char *)text_in(row, "parent_col"));
}

static void add_to_table(CatalogTable *table, CatalogPart part, const char *name,
                         const JsonNode *row)
{
    if (part == PART_COLUMNS) {
        add_column(table, name, row);
    } else if (part == PART_COUNTERS) {
        table->next_value = text_in(row, "next_value");
    } else if (part == PART_INDEXES) {
        add_index_part(table, name, row);
    } else if (part == PART_KEYS) {
        add_key_part(table, name, row);
    } else {
        CatalogCheck check = { name, text_in(row, "expression"), text_in(row, "subject"),
                               truth_in(row, "needs_objects"), truth_in(row, "is_unchecked") };
        g_array_append_val(table->checks, check);
    }
}

static void add_row(SchemaCatalog *catalog, CatalogPart part, const JsonNode *row)
{
    const char *name = text_in(row, "name") ? text_in(row, "name") : "";
    const char *table = text_in(row, "tbl");

    if (part == PART_TABLES) {
        add_table(catalog, name, row);
    } else if (part == PART_SEQUENCES) {
        CatalogColumn sequence = read_column(name, row);
        g_array_append_val(catalog->sequences, sequence);
    } else if (part == PART_VIEWS) {
        CatalogView view = { name, text_in(row, "statement"), text_in(row, "before"),
                             text_in(row, "after") };
        g_array_append_val(catalog->views, view);
    } else if (part == PART_NAMES) {
        CatalogName holder = { table, text_in(row, "labels") };
        g_hash_table_insert(catalog->names, g_ascii_strdown(name, -1),
                            g_memdup2(&holder, sizeof holder));
    } else if (part == PART_OTHERS) {
        CatalogOther other = { text_in(row, "kind"), table, text_in(row, "name") };
        g_array_append_val(catalog->others, other);
    } else if (table && g_hash_table_contains(catalog->tables, table)) {
        add_to_table(g_hash_table_lookup(catalog->tables, table), part, name, row);
    }
}

static bool read_part(SchemaCatalog *catalog, Endpoint *endpoint, const char *schema_sql,
                      CatalogPart part, Fault **fault)
{
    g_autoptr(GString) sql = g_string_new(catalog->engine->queries->parts[part]);
    g_autoptr(GString) lines = g_string_new(NULL);

    g_string_replace(sql, "$schema", schema_sql, 0);
    if (!endpoint_query(endpoint, sql->str, lines, fault))
        return false;
    for (const char *line = lines->str, *end; (end = strchr(line, '\n')); line = end + 1) {
        Span text = arena_copy(catalog->arena, (Span){ line, (size_t)(end - line) });
        add_row(catalog, part, json_tree_parse(text, catalog->arena));
    }
    return true;
}

static bool has_part(const SchemaCatalog *catalog, CatalogPart part)
{
    return catalog->engine->queries->parts[part] &&
           (part != PART_COUNTERS || g_hash_table_contains(catalog->tables, "sqlite_sequence"));
}

SchemaCatalog *schema_catalog_read(Endpoint *endpoint, const char *schema, unsigned parts,
                                   Fault **fault)
{
    const SqlEngine *engine = endpoint->engine;
    g_autoptr(SchemaCatalog) catalog = g_new(SchemaCatalog, 1);

    *catalog = (SchemaCatalog){
        .engine = engine,
        .arena = arena_new(),
        .tables = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, free_table),
        .names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
        .sequences = g_array_new(false, false, sizeof(CatalogColumn)),
        .views = g_array_new(false, false, sizeof(CatalogView)),
        .others = g_array_new(false, false, sizeof(CatalogOther)),
    };
    add_table(catalog, "", NULL);

    const char *schema_sql =
        schema ? engine_quote_text(engine, catalog->arena, schema) : engine->queries->own_schema;
    for (CatalogPart part = 0; part < PART_COUNT; part++) {
        bool is_wanted = part == PART_TABLES || parts & 1U << part;
        if (is_wanted && has_part(catalog, part) &&
            !read_part(catalog, endpoint, schema_sql, part, fault)) {
            fault_prefix(fault, "cannot read the catalog: ");
            return NULL;
        }
    }

    g_autoptr(GList) tables = g_hash_table_get_values(catalog->tables);
    for (GList *at = tables; engine->id == ENGINE_SQLITE && at; at = at->next)
        sqlite_read_statements(catalog, at->data);
    return g_steal_pointer(&catalog);
}

void schema_catalog_free(SchemaCatalog *catalog)
{
    g_hash_table_unref(catalog->tables);
    g_hash_table_unref(catalog->names);
    g_array_unref(catalog->sequences);
    g_array_unref(catalog->views);
    g_array_unref(catalog->others);
    arena_free(catalog->arena);
    g_free(catalog);
}

const CatalogTable *schema_catalog_table(const SchemaCatalog *catalog, const char *name)
{
    const CatalogTable *table = g_hash_table_lookup(catalog->tables, name);

    return table ? table : g_hash_table_lookup(catalog->tables, "");
}

const CatalogColumn *catalog_table_column(const CatalogTable *table, const char *name)
{
    static const CatalogColumn plain;
    const CatalogColumn *column = g_hash_table_lookup(table->columns, name);

    return column ? column : &plain;
}

bool catalog_index_is_plain(const CatalogIndex *index)
{
    for (guint i = 0; i < index->parts->len; i++) {
        const CatalogIndexPart *part = &g_array_index(index->parts, CatalogIndexPart, i);
        if (!part->column || part->prefix)
            return false;
    }
    return !index->method && !index->predicate;
}

static bool keys_are_alike(const CatalogKey *key, const CatalogKey *other)
{
    if (key->columns->len != other->columns->len)
        return false;
    for (guint i = 0; i < key->columns->len; i++) {
        if (g_ascii_strcasecmp(key->columns->pdata[i], other->columns->pdata[i]) != 0)
            return false;
    }
    return g_ascii_strcasecmp(key->parent, other->parent) == 0;
}

bool catalog_table_has_key_like(const CatalogTable *table, const CatalogKey *key)
{
    for (guint i = 0; i < table->keys->len; i++) {
        if (keys_are_alike(key, &g_array_index(table->keys, CatalogKey, i)))
            return true;
    }
    return false;
}

bool catalog_read_next_value(const SchemaCatalog *catalog, Endpoint *endpoint,
                             const CatalogTable *table, const CatalogColumn *column,
                             const char **value, Fault **fault)
{
    g_autoptr(GString) line = g_string_new(NULL);

    *value = table->next_value;
    if (!column->next_value_query)
        return true;
    if (!endpoint_query(endpoint, column->next_value_query, line, fault))
        return false;

    Span text = arena_copy(catalog->arena, (Span){ line->str, line->len });
    *value = text_in(json_tree_parse(text, catalog->arena), "next_value");
    return true;
}

const CatalogName *schema_catalog_name(const SchemaCatalog *catalog, const char *name)
{
    g_autofree char *folded = g_ascii_strdown(name, -1);

    return g_hash_table_lookup(catalog->names, folded);
}

const char *catalog_key_orphans(const CatalogKey *key, const SqlEngine *engine, Arena *arena,
                                const char *child, const char *parent, bool by_bytes)
{
    g_autoptr(GString) filled = g_string_new(NULL);
    g_autoptr(GString) equal = g_string_new(NULL);

    for (guint i = 0; i < key->columns->len; i++) {
        const char *column = engine_quote_name(engine, arena, NULL, key->columns->pdata[i]);
        const char *other = engine_quote_name(engine, arena, NULL, key->parent_columns->pdata[i]);
        g_string_append_printf(filled, "c.%s IS NOT NULL AND ", column);
        g_string_append_printf(equal, "%sp.%s = c.%s", i ? " AND " : "", other, column);
        if (by_bytes)
            g_string_append_printf(equal, " AND CAST(p.%s AS BINARY) = CAST(c.%s AS BINARY)", other,
                                   column);
    }
    return ARENA_TEXT(
        arena, "SELECT 1 AS n FROM %s c WHERE %sNOT EXISTS (SELECT 1 FROM %s p WHERE %s) LIMIT 1",
        child, filled->str, parent, equal->str);
}
