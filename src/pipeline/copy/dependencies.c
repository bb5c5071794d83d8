/* Accounts for the ties between a copy's tables: inheritance, partitions and foreign keys. */
#include "src/core/json_tree.h"
#include "src/pipeline/copy/internal.h"

/* The tables of other schemas whose rows follow a delete in the schema that `%s` stands for. */
#define POSTGRES_REMOTE_CHILDREN                                                                   \
    "SELECT p.relname AS parent, cn.nspname AS child_schema, c.relname AS child"                   \
    " FROM pg_catalog.pg_constraint k JOIN pg_catalog.pg_class p ON p.oid = k.confrelid"           \
    " JOIN pg_catalog.pg_namespace pn ON pn.oid = p.relnamespace"                                  \
    " JOIN pg_catalog.pg_class c ON c.oid = k.conrelid AND NOT c.relispartition"                   \
    " JOIN pg_catalog.pg_namespace cn ON cn.oid = c.relnamespace"                                  \
    " WHERE k.confdeltype IN ('c', 'n', 'd') AND cn.oid <> pn.oid AND pn.nspname = %s"
#define MYSQL_REMOTE_CHILDREN                                                                      \
    "SELECT REFERENCED_TABLE_NAME AS parent, CONSTRAINT_SCHEMA AS child_schema,"                   \
    " TABLE_NAME AS child FROM information_schema.REFERENTIAL_CONSTRAINTS"                         \
    " WHERE DELETE_RULE NOT IN ('RESTRICT', 'NO ACTION')"                                          \
    " AND CAST(CONSTRAINT_SCHEMA AS BINARY) <> CAST(UNIQUE_CONSTRAINT_SCHEMA AS BINARY)"           \
    " AND UNIQUE_CONSTRAINT_SCHEMA = %s"

static guint count_descendants_in(const TableDescription *table, GHashTable *sql_names)
{
    guint count = 0;

    for (char **descendant = table->descendants; *descendant; descendant++)
        count += g_hash_table_contains(sql_names, *descendant);
    return count;
}

static void remove_partitions(GPtrArray *tables)
{
    g_autoptr(GHashTable) partitions = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

    for (guint i = 0; i < tables->len; i++) {
        const TableDescription *source = ((TableCopy *)tables->pdata[i])->source;
        for (char **name = source->descendants; source->is_partitioned && *name; name++)
            g_hash_table_add(partitions, g_strdup(*name));
    }
    for (guint i = tables->len; i-- > 0;) {
        if (g_hash_table_contains(partitions, ((TableCopy *)tables->pdata[i])->source->sql_name))
            g_ptr_array_remove_index(tables, i);
    }
}

/* A parent that is copied without its descendants brings their rows along, as a SELECT does. */
bool dependencies_separate_sources(GPtrArray *tables, Fault **fault)
{
    g_autoptr(GHashTable) copied = g_hash_table_new(g_str_hash, g_str_equal);

    remove_partitions(tables);
    for (guint i = 0; i < tables->len; i++)
        g_hash_table_add(copied, (char *)((TableCopy *)tables->pdata[i])->source->sql_name);

    for (guint i = 0; i < tables->len; i++) {
        TableCopy *table = tables->pdata[i];
        guint count = count_descendants_in(table->source, copied);
        if (count > 0 && count < g_strv_length(table->source->descendants)) {
            fault_set(fault, FAULT_BAD_REQUEST,
                      "the copy has only some of the tables that inherit from it, so rows would be "
                      "copied twice or not at all");
            fault_hint(fault, "name all of them, or none");
            return table_copy_blame(table, fault);
        }
        table->source_from = g_strconcat(count ? "ONLY " : "", table->source->sql_name, NULL);
    }
    return true;
}

static GHashTable *target_sql_names(const GPtrArray *tables)
{
    GHashTable *names = g_hash_table_new(g_str_hash, g_str_equal);

    for (guint i = 0; i < tables->len; i++) {
        const TableCopy *table = tables->pdata[i];
        if (table->target)
            g_hash_table_add(names, (char *)table->target->sql_name);
    }
    return names;
}

void dependencies_separate_targets(const GPtrArray *tables)
{
    g_autoptr(GHashTable) targets = target_sql_names(tables);

    for (guint i = 0; i < tables->len; i++) {
        TableCopy *table = tables->pdata[i];
        const TableDescription *target = table->target;
        if (target && !target->is_partitioned && count_descendants_in(target, targets) > 0)
            table->target_only = g_strconcat("ONLY ", target->sql_name, NULL);
    }
}

static bool check_child_is_empty(const TableCopy *parent, const char *name, const char *sql_name,
                                 Endpoint *to, Fault **fault)
{
    int64_t rows;

    if (!endpoint_count(to, sql_name, &rows, fault))
        return false;
    if (rows == 0)
        return true;
    fault_set(fault, FAULT_BAD_REQUEST,
              "deleting its rows could delete or change rows of %s, which is not in the copy",
              QUOTED(name));
    fault_hint(fault, "copy or empty that table too, or use --existing upsert");
    return table_copy_blame(parent, fault);
}

/* `emptied` holds the tables whose targets are to lose rows, by the target's name. */
static bool check_outsider(const TableDescription *outsider, GHashTable *emptied, Endpoint *to,
                           Fault **fault)
{
    const TableCopy *parent = NULL;

    for (char **name = outsider->parents; !parent && *name; name++)
        parent = g_hash_table_lookup(emptied, *name);
    return !parent || check_child_is_empty(parent, outsider->name, outsider->sql_name, to, fault);
}

static bool check_other_schemas(const char *schema, GHashTable *emptied, Endpoint *to,
                                Fault **fault)
{
    if (!schema || !to->engine || to->engine->id == ENGINE_SQLITE)
        return true;
    g_autoptr(Arena) arena = arena_new();
    g_autoptr(GString) lines = g_string_new(NULL);
    const char *sql = ARENA_TEXT(
        arena, endpoint_is_postgres(to) ? POSTGRES_REMOTE_CHILDREN : MYSQL_REMOTE_CHILDREN,
        engine_quote_text(to->engine, arena, schema));
    if (!endpoint_query(to, sql, lines, fault))
        return false;

    for (const char *line = lines->str, *end; (end = strchr(line, '\n')); line = end + 1) {
        const JsonNode *row =
            json_tree_parse(arena_copy(arena, (Span){ line, (size_t)(end - line) }), arena);
        const TableCopy *parent = g_hash_table_lookup(emptied, json_find_text(row, "parent"));
        const char *child_schema = json_find_text(row, "child_schema");
        const char *child = json_find_text(row, "child");
        if (parent && !check_child_is_empty(
                          parent, ARENA_TEXT(arena, "%s.%s", child_schema, child),
                          engine_quote_name(to->engine, arena, child_schema, child), to, fault))
            return false;
    }
    return true;
}

bool dependencies_check_outside_children(const GPtrArray *tables, Endpoint *to, Fault **fault)
{
    g_autoptr(GHashTable) emptied = g_hash_table_new(g_str_hash, g_str_equal);
    const char *schema = NULL;

    for (guint i = 0; i < tables->len; i++) {
        TableCopy *table = tables->pdata[i];
        if (table->deletion == DELETION_NONE)
            continue;
        g_hash_table_insert(emptied, (char *)table->target->name, table);
        schema = table->target->schema;
    }
    if (g_hash_table_size(emptied) == 0)
        return true;
    if (!check_other_schemas(schema, emptied, to, fault))
        return false;

    g_autoptr(GHashTable) targets = target_sql_names(tables);
    g_auto(GStrv) names = session_list_tables(endpoint_use(to), to->schema, fault);
    if (!names)
        return false;
    for (char **name = names; *name; name++) {
        g_autoptr(TableDescription) table =
            session_describe(endpoint_use(to), to->schema, *name, fault);
        if (!table)
            return false;
        if (!g_hash_table_contains(targets, table->sql_name) &&
            !check_outsider(table, emptied, to, fault))
            return false;
    }
    return true;
}

/* The two databases may spell a name differently. */
static void link_parents(const GPtrArray *tables)
{
    g_autoptr(GHashTable) exact = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) folded = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

    for (guint i = 0; i < tables->len; i++) {
        TableCopy *table = tables->pdata[i];
        g_hash_table_insert(exact, table->name, table);
        g_hash_table_insert(folded, g_ascii_strdown(table->name, -1), table);
    }
    for (guint i = 0; i < tables->len; i++) {
        TableCopy *table = tables->pdata[i];
        g_ptr_array_set_size(table->parents, 0);
        table->cycle = 0;
        for (char **name = (table->target ? table->target : table->source)->parents; *name;
             name++) {
            g_autofree char *lower = g_ascii_strdown(*name, -1);
            TableCopy *parent = g_hash_table_lookup(exact, *name);
            if (parent || (parent = g_hash_table_lookup(folded, lower)))
                g_ptr_array_add(table->parents, parent);
        }
    }
}

/* Tarjan's algorithm, which finds a cycle only after all that it points at. */
typedef struct {
    GHashTable *depths; /* each visited table's place on the stack, from 1 */
    GPtrArray *stack;
    GPtrArray *sorted;
} CycleSearch;

static void close_cycle(CycleSearch *search, guint depth)
{
    guint cycle = search->sorted->len + 1;
    bool has_others = search->stack->len > depth;

    while (search->stack->len >= depth) {
        TableCopy *table = g_ptr_array_steal_index(search->stack, search->stack->len - 1);
        table->cycle = cycle;
        table->is_in_cycle = has_others || g_ptr_array_find(table->parents, table, NULL);
        g_ptr_array_add(search->sorted, table);
    }
}

/* Returns the least depth that can be reached from the table. */
static guint visit(CycleSearch *search, TableCopy *table)
{
    if (table->cycle)
        return G_MAXUINT;
    if (g_hash_table_contains(search->depths, table))
        return GPOINTER_TO_UINT(g_hash_table_lookup(search->depths, table));

    g_ptr_array_add(search->stack, table);
    guint depth = search->stack->len;
    guint least = depth;
    g_hash_table_insert(search->depths, table, GUINT_TO_POINTER(depth));
    for (guint i = 0; i < table->parents->len; i++) {
        guint reached = visit(search, table->parents->pdata[i]);
        least = MIN(least, reached);
    }
    if (least == depth)
        close_cycle(search, depth);
    return least;
}

void dependencies_sort(GPtrArray *tables)
{
    g_autoptr(GHashTable) depths = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) stack = g_ptr_array_new();
    g_autoptr(GPtrArray) sorted = g_ptr_array_new();

    link_parents(tables);
    for (guint i = 0; i < tables->len; i++)
        visit(&(CycleSearch){ depths, stack, sorted }, tables->pdata[i]);
    for (guint i = 0; i < tables->len; i++)
        tables->pdata[i] = sorted->pdata[i];
}

TableGroup dependencies_group_at(const GPtrArray *tables, guint first)
{
    TableGroup group = { (TableCopy **)tables->pdata + first };

    while (first + group.count < tables->len &&
           group.tables[group.count]->cycle == group.tables[0]->cycle)
        group.count++;
    return group;
}
