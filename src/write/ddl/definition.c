#include "src/write/ddl/definition.h"

/* Column names as the engine compares them. */
typedef struct {
    const Dialect *dialect;
    GHashTable *taken;
} ColumnNames;

static char *comparable_name(const ColumnNames *names, const char *name)
{
    return names->dialect->has_case_sensitive_columns ? g_strdup(name) : g_utf8_casefold(name, -1);
}

static bool engine_takes(const ColumnNames *names, const char *name)
{
    const Dialect *dialect = names->dialect;
    return *name && (!dialect->takes_column_name || dialect->takes_column_name(name));
}

static bool is_available(const ColumnNames *names, const char *name)
{
    g_autofree char *comparable = comparable_name(names, name);
    return engine_takes(names, name) && !g_hash_table_contains(names->taken, comparable);
}

/* A field finds its column by any of the three names that this may give. */
static char *choose_name(const ColumnNames *names, const char *field, bool matches_loosely)
{
    if (is_available(names, field))
        return g_strdup(field);
    g_autofree char *suffixed = g_strconcat(field, "_", NULL);
    bool suffix_helps = *field && !engine_takes(names, field) && is_available(names, suffixed);
    return suffix_helps && matches_loosely ? g_steal_pointer(&suffixed) : name_substitute(field);
}

static Type choose_type(const NewColumn *new, const Dialect *dialect)
{
    Type declared;
    if (declared_guess_result(&new->declared, dialect, &declared))
        return declared;
    return type_guess_result(&new->guess, dialect);
}

static void add_new_columns(const DdlContext *ddl, const InferredTable *inferred, Table *definition)
{
    const Dialect *dialect = ddl->connection->dialect;
    g_autoptr(GHashTable) taken = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    const ColumnNames names = { dialect, taken };
    for (guint i = 0; i < definition->columns->len; i++)
        g_hash_table_add(taken, comparable_name(&names, table_column(definition, i)->name));

    for (guint i = 0; i < inferred->columns->len; i++) {
        const NewColumn *new = inferred->columns->pdata[i];
        g_autofree char *name = choose_name(&names, new->name, ddl->options->translate_field_names);
        Column column = { .type = choose_type(new, dialect) };
        if (new->stated)
            column = *new->stated;
        column.name = name;
        /* The rows that are there have no value for it. */
        column.not_null &= !inferred->existing;
        table_copy_column(definition, &column);
        g_hash_table_add(taken, comparable_name(&names, name));
    }
}

void definition_set_place(Table *definition, const Table *described)
{
    g_free(definition->catalog);
    g_free(definition->schema);
    g_free(definition->sql_name);
    definition->catalog = g_strdup(described->catalog);
    definition->schema = g_strdup(described->schema);
    definition->sql_name = g_strdup(described->sql_name);
}

static void copy_existing(const Table *existing, Table *definition)
{
    definition->name = g_strdup(existing->name);
    definition_set_place(definition, existing);
    for (guint i = 0; i < existing->columns->len; i++)
        table_copy_column(definition, table_column(existing, i));
    for (guint i = 0; i < existing->keys->len; i++) {
        const Key *key = existing->keys->pdata[i];
        table_add_key(definition, key->columns, key->count, key == existing->primary_key);
    }
}

static bool name_new_table(const DdlContext *ddl, const char *name, Table *definition,
                           Fault **fault)
{
    const Dialect *dialect = ddl->connection->dialect;
    if (dialect->max_name_bytes > 0 && strlen(name) > dialect->max_name_bytes) {
        fault_set(fault, FAULT_BAD_REQUEST, "%s would cut the name %s short at %u bytes",
                  dialect->name, QUOTED(name), dialect->max_name_bytes);
        return fault_hint(fault, "give the table a shorter name");
    }
    definition->name = g_strdup(name);
    definition->sql_name =
        sql_qualified_name(dialect, ddl->options->catalog, ddl->options->schema, name);
    return true;
}

static bool add_primary_key(const DdlContext *ddl, const InferredTable *inferred, Table *definition,
                            Fault **fault)
{
    if (!ddl->options->keys || keys_are_all_fields(ddl->options))
        return true;

    g_auto(GStrv) keys = split_list(ddl->options->keys);
    g_autofree guint *positions = g_new(guint, g_strv_length(keys) + 1);
    /* The tenant comes first, so that its rows are together in the index. */
    bool has_tenant = *keys && g_ptr_array_find(inferred->columns, inferred->tenant, positions);
    guint count = has_tenant;
    for (guint i = 0; keys[i]; i++) {
        int position = field_map_find_named(&ddl->map, inferred->names, keys[i]);
        if (position < 0)
            return fault_set(fault, FAULT_MISSING_KEY, "keys names %s, which is no record's field",
                             QUOTED(keys[i]));
        if (!has_tenant || (guint)position != positions[0])
            positions[count++] = (guint)position;
    }
    if (count > 0)
        table_add_key(definition, positions, count, true);
    return true;
}

Table *definition_new(const DdlContext *ddl, const InferredTable *inferred, Fault **fault)
{
    g_autoptr(Table) definition = table_new();

    if (inferred->existing)
        copy_existing(inferred->existing, definition);
    else if (!name_new_table(ddl, inferred->name, definition, fault))
        return NULL;
    add_new_columns(ddl, inferred, definition);
    if (!inferred->existing && !add_primary_key(ddl, inferred, definition, fault))
        return NULL;
    return g_steal_pointer(&definition);
}

void definition_add_warnings(const Table *definition, const InferredTable *inferred,
                             WriteResult *result)
{
    if (inferred->likely_data_path)
        write_result_warn(result,
                          "the input is one record; if the array in it holds the records, use "
                          "data_path=%s",
                          inferred->likely_data_path);
    for (guint i = 0; i < inferred->columns->len; i++) {
        const NewColumn *new = inferred->columns->pdata[i];
        const Column *column = table_column(definition, definition_first_new_column(inferred) + i);
        if (!g_str_equal(column->name, new->name))
            write_result_warn(result,
                              "the table cannot have a column named %s, so it is %s; map gives it "
                              "a name of your choice",
                              QUOTED(new->name), QUOTED(column->name));

        bool is_as_asked = new->stated || new->declared.declared.kind == DECLARED_TEXT;
        g_autofree char *remark =
            is_as_asked ? NULL : type_guess_remark(&new->guess, &column->type);
        if (remark)
            write_result_warn(result, "column %s %s; column_types can state another type",
                              QUOTED(column->name), remark);
    }
}
