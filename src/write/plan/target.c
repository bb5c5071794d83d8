#include "src/write/plan/target.h"

#include "src/write/plan/shaping.h"

/* NULL if no column's name is near enough to have been meant. */
static const char *nearest_column(const Table *table, const char *field)
{
    Suggestion suggestion = { field, spelling_tolerance(field) + 1 };
    for (guint i = 0; i < table->columns->len; i++)
        suggestion_consider(&suggestion, table_column(table, i)->name);
    return suggestion.nearest;
}

Fault *target_unmatched_field_fault(const Target *target, const char *field)
{
    Fault *fault = fault_new(FAULT_UNMATCHED_FIELD, "table %s has no column for field %s",
                             QUOTED(target->table->name), QUOTED(field));
    fault->column = g_strdup(field);

    const char *nearest = nearest_column(target->table, field);
    g_autoptr(GString) advice = g_string_new(NULL);
    if (nearest && g_str_equal(nearest, field))
        g_string_assign(advice, "map gives its column to another field; ");
    else if (nearest)
        g_string_printf(advice, "the nearest column is %s; ", QUOTED(nearest));
    fault_hint(&fault,
               "%suse map to send the field to a column, rest_column to keep it as JSON, or "
               "add_columns to give it a column; or use drop to leave it out",
               advice->str);
    return fault;
}

static const Column *column_at(const Target *target, int position, const char *option,
                               const char *name, FaultCode code, Fault **fault)
{
    if (position >= 0)
        return table_column(target->table, (guint)position);
    fault_set(fault, code, "%s names %s, but table %s has %s such column", option, QUOTED(name),
              QUOTED(target->table->name), position == NAME_AMBIGUOUS ? "more than one" : "no");
    return NULL;
}

static const Column *named_column(Target *target, const char *option, const char *name,
                                  FaultCode code, Fault **fault)
{
    int position = field_map_find_named(&target->map, target->column_names, name);
    return column_at(target, position, option, name, code, fault);
}

static bool add_named_columns(Target *target, GPtrArray *columns, const char *option,
                              const char *list, FaultCode code, Fault **fault)
{
    g_auto(GStrv) names = split_list(list);
    for (char **name = names; *name; name++) {
        const Column *column = named_column(target, option, *name, code, fault);
        if (!column)
            return false;
        if (!g_ptr_array_find(columns, column, NULL))
            g_ptr_array_add(columns, (Column *)column);
    }
    return true;
}

static bool resolve_map(Target *target, Fault **fault)
{
    if (!field_map_init(&target->map, target->options, fault))
        return false;
    /* With a table per record, one map serves tables that have different columns. */
    if (target->options->table_field)
        return true;
    for (char **pair = target->map.pairs; pair && *pair; pair += 2) {
        int position = name_index_find_loosely(target->column_names, pair[1]);
        if (!column_at(target, position, "map", pair[1], FAULT_BAD_REQUEST, fault))
            return false;
    }
    return true;
}

static bool is_on_keys(const Target *target, const Key *key)
{
    bool same = key->count == target->keys->len;
    for (guint i = 0; same && i < key->count; i++)
        same = g_ptr_array_find(target->keys, table_column(target->table, key->columns[i]), NULL);
    return same;
}

static void find_unique_key(Target *target)
{
    const GPtrArray *keys = target->table->keys;
    for (guint i = 0; i < keys->len && !target->unique_key; i++) {
        if (is_on_keys(target, keys->pdata[i]))
            target->unique_key = keys->pdata[i];
    }
}

/* It goes last, since drivers sort rows by their first key. */
static void add_tenant_key(Target *target)
{
    Column *column = (Column *)target->tenant.column;
    g_ptr_array_remove(target->keys, column);
    find_unique_key(target);
    const Key *across_tenants = g_steal_pointer(&target->unique_key);

    g_ptr_array_add(target->keys, column);
    find_unique_key(target);
    if (!target->unique_key)
        target->unique_key = across_tenants;
}

static bool resolve_keys(Target *target, Fault **fault)
{
    const Table *table = target->table;
    const char *keys = target->options->keys;
    if (keys && !keys_are_all_fields(target->options)) {
        if (!add_named_columns(target, target->keys, "keys", keys, FAULT_MISSING_KEY, fault))
            return false;
    } else if (table->primary_key) {
        for (guint i = 0; i < table->primary_key->count; i++) {
            const Column *column = table_column(table, table->primary_key->columns[i]);
            g_ptr_array_add(target->keys, (Column *)column);
        }
    }
    if (target->tenant.column && target->keys->len > 0)
        add_tenant_key(target);
    else
        find_unique_key(target);
    return true;
}

static bool resolve_version(Target *target, Fault **fault)
{
    const char *field = target->options->version_field;
    if (!field)
        return true;
    target->version = named_column(target, "version_field", field, FAULT_BAD_REQUEST, fault);
    if (target->version && target->version->type.sorts_as_text)
        return fault_set(fault, FAULT_BAD_REQUEST,
                         "column %s cannot be a version: the database compares it as text",
                         QUOTED(target->version->name));
    return target->version != NULL;
}

static bool resolve_rest(Target *target, Fault **fault)
{
    const char *name = target->options->rest_column;
    if (!name)
        return true;
    target->rest = named_column(target, "rest_column", name, FAULT_BAD_REQUEST, fault);
    if (target->rest && (target->rest->generated || target->rest->identity))
        return fault_set(fault, FAULT_BAD_REQUEST, "rest_column names %s, which is generated",
                         QUOTED(target->rest->name));
    if (target->rest && target->rest == target->tenant.column)
        return fault_set(fault, FAULT_BAD_REQUEST, "rest_column names %s, which is tenant_column",
                         QUOTED(target->rest->name));
    return target->rest != NULL;
}

static bool check_filled_column(Target *target, const char *option, const char *name, Fault **fault)
{
    int position = name_index_find_loosely(target->column_names, name);
    const Column *column = column_at(target, position, option, name, FAULT_BAD_REQUEST, fault);
    if (column && column->generated)
        return fault_set(fault, FAULT_BAD_REQUEST, "%s names %s, which is generated", option,
                         QUOTED(column->name));
    return column != NULL;
}

static bool check_filled_columns(Target *target, Fault **fault)
{
    const WriteOptions *options = target->options;
    if (options->record_column &&
        !check_filled_column(target, "record_column", options->record_column, fault))
        return false;
    /* As with map, one list serves tables that have different columns. */
    if (!options->set || options->table_field)
        return true;
    g_auto(GStrv) pairs = shaping_split_sets(options->set, fault);
    for (char **pair = pairs; pair && *pair; pair += 2) {
        if (!check_filled_column(target, "set", *pair, fault))
            return false;
    }
    return pairs != NULL;
}

static bool resolve_returning(Target *target, Fault **fault)
{
    const char *list = target->options->returning;
    if (g_strcmp0(list, "*") != 0) {
        return !list || add_named_columns(target, target->returning, "returning", list,
                                          FAULT_BAD_REQUEST, fault);
    }
    for (guint i = 0; i < target->table->columns->len; i++)
        g_ptr_array_add(target->returning, (Column *)table_column(target->table, i));
    return true;
}

Target *target_new(Table *table, const WriteOptions *options, const char *tenant_column,
                   Fault **fault)
{
    g_autoptr(Target) target = g_new0(Target, 1);
    target->table = table_ref(table);
    target->options = options;
    target->keys = g_ptr_array_new();
    target->returning = g_ptr_array_new();
    target->column_names = name_index_new();
    for (guint i = 0; i < table->columns->len; i++)
        name_index_add(target->column_names, table_column(table, i)->name);
    if (tenant_column &&
        !tenant_column_init(&target->tenant, tenant_column, table, target->column_names, fault))
        return NULL;

    bool resolved = resolve_map(target, fault) && resolve_keys(target, fault) &&
                    resolve_version(target, fault) && resolve_rest(target, fault) &&
                    check_filled_columns(target, fault) && resolve_returning(target, fault);
    return resolved ? g_steal_pointer(&target) : NULL;
}

void target_free(Target *target)
{
    name_index_free(target->column_names);
    field_map_clear(&target->map);
    tenant_column_clear(&target->tenant);
    g_ptr_array_unref(target->keys);
    g_ptr_array_unref(target->returning);
    table_unref(target->table);
    g_free(target);
}
