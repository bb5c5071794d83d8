#include "src/write/ddl/create.h"

#include "pool/driver/connection.h"
#include "src/value/portable.h"

static bool add_primary_key(const DdlContext *ddl, const InferredTable *inferred, Table *definition,
                            Fault **fault)
{
    if (!ddl->options->keys || keys_are_all_fields(ddl->options))
        return true;

    g_auto(GStrv) keys = split_list(ddl->options->keys);
    guint count = g_strv_length(keys);
    g_autofree guint *positions = g_new(guint, count);
    for (guint i = 0; i < count; i++) {
        int position = field_map_find_named(&ddl->map, inferred->names, keys[i]);
        if (position < 0)
            return fault_set(fault, FAULT_MISSING_KEY, "keys names %s, which is no record's field",
                             QUOTED(keys[i]));
        positions[i] = (guint)position;
    }
    if (count > 0)
        table_add_key(definition, positions, count, true);
    return true;
}

/* The table as it is to be. */
static Table *define_table(const DdlContext *ddl, const InferredTable *inferred, Fault **fault)
{
    g_autoptr(Table) definition = table_new();
    const Table *old = inferred->existing;

    definition->name = g_strdup(old ? old->name : inferred->name);
    definition->sql_name = old ? g_strdup(old->sql_name)
                               : sql_qualified_name(ddl->connection->dialect, ddl->options->catalog,
                                                    ddl->options->schema, inferred->name);
    for (guint i = 0; old && i < old->columns->len; i++)
        table_copy_column(definition, table_column(old, i));
    for (guint i = 0; old && i < old->keys->len; i++) {
        const Key *key = old->keys->pdata[i];
        table_add_key(definition, key->columns, key->count, key == old->primary_key);
    }
    for (guint i = 0; i < inferred->columns->len; i++) {
        const NewColumn *new = inferred->columns->pdata[i];
        Column column =
            new->stated ? *new->stated : (Column){ new->name, type_guess_result(&new->guess) };
        /* The rows that are there have no value for it. */
        column.not_null &= !old;
        table_copy_column(definition, &column);
    }
    return old || add_primary_key(ddl, inferred, definition, fault) ? g_steal_pointer(&definition)
                                                                    : NULL;
}

static bool check_length(const Dialect *dialect, const char *name, Fault **fault)
{
    if (dialect->max_name_bytes == 0 || strlen(name) <= dialect->max_name_bytes)
        return true;
    fault_set(fault, FAULT_BAD_REQUEST, "%s would cut the name %s short at %u bytes", dialect->name,
              QUOTED(name), dialect->max_name_bytes);
    return fault_hint(fault, "map gives a field's column another name");
}

static bool check_allowed(const DdlContext *ddl, const Table *definition, Fault **fault)
{
    Excerpt name = excerpt(span_of(definition->name));

    if (!ddl->request->may_run_ddl)
        return fault_set(fault, FAULT_FORBIDDEN,
                         "creating or altering table %s needs the ddl permission", name.text);
    if (schema_cache_is_ledger(ddl->cache, definition->name))
        return fault_set(fault, FAULT_FORBIDDEN, "table %s is Penstock's own ledger", name.text);
    if (ddl->in_client_transaction)
        return fault_set(fault, FAULT_BAD_REQUEST,
                         "table %s cannot be created or altered in a borrowed transaction",
                         name.text);

    bool fits = check_length(ddl->connection->dialect, definition->name, fault);
    for (guint i = 0; fits && i < definition->columns->len; i++)
        fits = check_length(ddl->connection->dialect, table_column(definition, i)->name, fault);
    return fits;
}

static Table *reread(const DdlContext *ddl, const InferredTable *inferred, Fault **fault)
{
    TableName name = { ddl->options->catalog, ddl->options->schema, inferred->name };
    return schema_cache_describe(ddl->cache, ddl->connection, &name, FRESHNESS_REREAD, fault);
}

static bool has_column(const Table *table, const char *name)
{
    for (guint i = 0; i < table->columns->len; i++) {
        if (g_ascii_strcasecmp(table_column(table, i)->name, name) == 0)
            return true;
    }
    return false;
}

/*
 * The SQL creates the table or, if `column` is given, adds that; it is NULL after a fault.
 * `*lost_race` is set if another request has done the same meanwhile, which is no failure.
 */
static bool run_ddl(const DdlContext *ddl, const InferredTable *inferred, char *taken_sql,
                    const char *column, bool *lost_race, Fault **fault)
{
    g_autofree char *sql = taken_sql;
    g_autoptr(Fault) failure = NULL;
    if (!sql)
        return false;
    if (ddl->options->dry_run || connection_execute(ddl->connection, sql, &failure)) {
        write_result_add_ddl(&ddl->request->result, sql);
        return true;
    }

    g_autoptr(Table) table = ddl->connection->broken ? NULL : reread(ddl, inferred, NULL);
    *lost_race = table && (!column || has_column(table, column));
    if (*lost_race)
        return true;
    fault_blame_sql(failure);
    /* Sending it again is safe, whether or not the DDL took effect. */
    if (failure->code == FAULT_COMMIT_UNKNOWN)
        failure->code = FAULT_UNAVAILABLE;
    fault_prefix(&failure, "cannot %s table %s: ", column ? "alter" : "create",
                 QUOTED(inferred->name));
    return fault_pass(fault, g_steal_pointer(&failure));
}

static bool create_or_alter(const DdlContext *ddl, const InferredTable *inferred, bool *lost_race,
                            Fault **fault)
{
    const Dialect *dialect = ddl->connection->dialect;
    g_autoptr(Table) definition = define_table(ddl, inferred, fault);
    if (!definition || !check_allowed(ddl, definition, fault))
        return false;

    if (!inferred->existing && !run_ddl(ddl, inferred, sql_create_table(dialect, definition, fault),
                                        NULL, lost_race, fault))
        return false;
    for (guint i = 0; inferred->existing && i < inferred->columns->len; i++) {
        const Column *column = table_column(definition, inferred->existing->columns->len + i);
        if (!run_ddl(ddl, inferred, sql_add_column(dialect, definition, column, fault),
                     column->name, &(bool){ false }, fault))
            return false;
    }

    if (ddl->options->dry_run) {
        if (!*ddl->dry_run_tables)
            *ddl->dry_run_tables = g_ptr_array_new_with_free_func((GDestroyNotify)table_unref);
        g_ptr_array_add(*ddl->dry_run_tables, g_steal_pointer(&definition));
        return true;
    }
    g_autoptr(Table) made = reread(ddl, inferred, fault);
    return made != NULL;
}

static bool infer_and_create(const DdlContext *ddl, bool *lost_race, Fault **fault)
{
    g_autoptr(GPtrArray) tables = schema_inference_run(ddl, fault);
    if (!tables)
        return false;
    for (guint i = 0; i < tables->len; i++) {
        const InferredTable *inferred = tables->pdata[i];
        bool lost = false;
        if (inferred->columns->len > 0 && !create_or_alter(ddl, inferred, &lost, fault))
            return false;
        *lost_race |= lost;
        if (inferred->columns->len == 0 && !inferred->existing && ddl->options->create_table &&
            !ddl->options->table_field) {
            fault_set(fault, FAULT_UNKNOWN_TABLE, "there is no record to make table %s from",
                      QUOTED(inferred->name));
            return fault_hint(fault, "column_types can state its columns");
        }
    }
    return true;
}

static bool create_all(DdlContext *ddl, Fault **fault)
{
    const WriteOptions *options = ddl->options;
    if (!field_map_init(&ddl->map, options, fault))
        return false;
    ddl->stated = column_types_read(options->column_types ? options->column_types : "", fault);
    bool lost_race = false;
    if (!ddl->stated || !infer_and_create(ddl, &lost_race, fault))
        return false;
    /* The table that another request has created may lack columns that this one needs. */
    return !lost_race || !options->add_columns || infer_and_create(ddl, &lost_race, fault);
}

bool create_missing_schema(DdlContext *ddl, Fault **fault)
{
    const WriteOptions *options = ddl->options;
    if (!(options->create_table || options->add_columns) || ddl->request->body_is_statement ||
        write_options_only_sql(options))
        return true;
    bool created = create_all(ddl, fault);
    g_clear_pointer(&ddl->stated, table_unref);
    field_map_clear(&ddl->map);
    return created;
}
