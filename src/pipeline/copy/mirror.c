/* Finds what --existing mirror has to write, and in which order. */
#include "src/pipeline/copy/internal.h"
#include "src/pipeline/copy/schema/catalog.h"

static bool is_numeric(TypeKind kind)
{
    return kind == TYPE_BOOLEAN || type_kind_is_number(kind);
}

static ValueComparison choose_comparison(const DatabaseCopy *copy, const Type *from, const Type *to)
{
    bool from_moment = from->kind == TYPE_TIMESTAMP || from->kind == TYPE_INSTANT;
    bool to_moment = to->kind == TYPE_TIMESTAMP || to->kind == TYPE_INSTANT;

    /* Within PostgreSQL's numeric, 1.5 and 1.50 are two values. */
    if (copy->from.engine == copy->to.engine && g_str_equal(from->name, to->name))
        return COMPARE_EXACTLY;
    if (is_numeric(from->kind) && is_numeric(to->kind))
        return COMPARE_NUMBERS;
    if (from->kind == to->kind && (from_moment || from->kind == TYPE_TIME))
        return COMPARE_TIMES;
    return from_moment && to_moment && copy->to.is_in_utc ? COMPARE_TIMES : COMPARE_EXACTLY;
}

/* Reads the target's columns in the source's order, and spelt as the source's are for writing. */
static bool read_target(DatabaseCopy *copy, const TableCopy *table, RowComparer *comparer,
                        Fault **fault)
{
    g_autoptr(GString) sql = g_string_new("SELECT ");
    g_autoptr(GString) casts = g_string_new(NULL);

    for (size_t i = 0; i < table->source->column_count; i++) {
        const ColumnDescription *column = table_copy_target_column(table, i);
        table_copy_select_column(table, column, g_string_append(sql, i ? ", " : ""));
        if (column->type.kind == TYPE_JSON && !table->is_verbatim)
            g_string_append_printf(casts, "%s%zu:json", casts->len ? "," : "", i + 1);
    }
    g_string_append_printf(sql, " FROM %s", table_copy_target_from(table));

    g_autoptr(OptionValues) options = copy_reading_options(casts->len ? casts->str : NULL);
    RowReceiver receiver = { row_comparer_add_target, comparer };
    return session_query(endpoint_use(&copy->to), sql->str, options, receiver, fault) ||
           fault_prefix(fault, "cannot read the target: ");
}

static bool compare_rows(DatabaseCopy *copy, TableCopy *table, const ComparedColumn *columns,
                         Fault **fault)
{
    g_autoptr(RowComparer) comparer = row_comparer_new(columns, table->source->column_count,
                                                       MAX(table->rows_before, table->source_rows));
    g_autoptr(OptionValues) options = copy_reading_options(table->casts);
    RowReceiver receiver = { row_comparer_add_source, comparer };

    if (!read_target(copy, table, comparer, fault) ||
        !session_query(endpoint_use(&copy->from), table->select, options, receiver, fault) ||
        !table_copy_check_arrival(table, row_comparer_source_rows(comparer), fault))
        return false;

    table->difference = table_difference_new();
    for (guint part = 0; part < row_comparer_parts(comparer); part++) {
        endpoint_keep_alive(&copy->from);
        if (!row_comparer_compare(comparer, part, table->difference, fault))
            return false;
    }
    return true;
}

static bool compare_table(DatabaseCopy *copy, TableCopy *table, Fault **fault)
{
    const TableDescription *source = table->source;
    g_autofree ComparedColumn *columns = g_new(ComparedColumn, source->column_count);
    guint key_count = 0;

    for (size_t i = 0; i < source->column_count; i++) {
        const Type *from = &source->columns[i].type;
        const ColumnDescription *to = table_copy_target_column(table, i);
        columns[i] = (ComparedColumn){
            g_strv_contains((const char *const *)table->target->primary_key, to->name),
            choose_comparison(copy, from, &to->type),
        };
        key_count += columns[i].is_key;
    }
    if (key_count < g_strv_length(table->target->primary_key)) {
        fault_set(fault, FAULT_BAD_REQUEST,
                  "the source lacks a column of the target's primary key");
        return fault_hint(fault, "use --existing replace");
    }
    return compare_rows(copy, table, columns, fault);
}

/* Without a key no single row can be reached, so a table that differs is emptied and filled. */
static void choose_deletion(TableCopy *table)
{
    const TableDifference *difference = table->difference;
    bool is_keyless = !table->target->primary_key[0];

    if (is_keyless && difference->inserted.count + difference->deleted.count > 0)
        g_clear_pointer(&table->difference, table_difference_free);
    table->deletion =
        !table->difference || difference->deleted.count > 0 ? DELETION_FIRST : DELETION_NONE;
}

bool mirror_compare(DatabaseCopy *copy, TableCopy *table, Fault **fault)
{
    table->activity = ACTIVITY_COMPARING;
    copy_show_progress(copy);
    bool is_compared = compare_table(copy, table, fault);
    table->activity = ACTIVITY_NONE;
    if (is_compared)
        choose_deletion(table);
    return is_compared;
}

static bool has_updates(const TableCopy *table)
{
    return table->difference && table->difference->updated.count > 0;
}

/*
 * Deletes come first, so that new rows can take their unique values. They wait if a row that
 * points at one is yet to be changed or deleted. Returns whether any was put off.
 */
static bool put_off_deletions(const GPtrArray *tables)
{
    bool has_changed = false;

    for (guint i = tables->len; i-- > 0;) {
        const TableCopy *child = tables->pdata[i];
        bool may_hold_parents = child->deletion == DELETION_LAST || has_updates(child);
        for (guint p = 0; may_hold_parents && p < child->parents->len; p++) {
            TableCopy *parent = child->parents->pdata[p];
            if (parent->deletion == DELETION_FIRST) {
                parent->deletion = DELETION_LAST;
                has_changed = true;
            }
        }
    }
    return has_changed;
}

static bool check_parents(const TableCopy *child, Fault **fault)
{
    for (guint i = 0; i < child->parents->len; i++) {
        const TableCopy *parent = child->parents->pdata[i];
        if (parent->deletion != DELETION_NONE && !parent->difference) {
            fault_set(fault, FAULT_BAD_REQUEST,
                      "it has no primary key, and emptying it could change rows of %s",
                      QUOTED(child->name));
            fault_hint(fault, "give it a primary key, or use --existing replace");
            return table_copy_blame(parent, fault);
        }
    }
    return true;
}

static bool sets_columns(const char *action)
{
    return action && g_str_has_prefix(action, "SET ");
}

/* A row that a key deletes is found by the count. An upsert never changes the primary key. */
static bool may_change_child(const CatalogKey *key, const TableCopy *parent)
{
    bool follows_updates =
        sets_columns(key->on_update) || g_strcmp0(key->on_update, "CASCADE") == 0;

    if (parent->is_compared_again)
        return follows_updates || sets_columns(key->on_delete);
    for (guint i = 0; follows_updates && has_updates(parent) && i < key->parent_columns->len; i++) {
        if (!names_contain(parent->target->primary_key, key->parent_columns->pdata[i]))
            return true;
    }
    return parent->deletion != DELETION_NONE && sets_columns(key->on_delete);
}

/* `target` is NULL if its keys cannot be read, and then any may have an action. */
static bool is_exposed(const TableCopy *child, const TableCopy *parent, const SchemaCatalog *target)
{
    if (!target)
        return parent->deletion != DELETION_NONE || has_updates(parent) ||
               parent->is_compared_again;

    const GArray *keys = schema_catalog_table(target, child->target->name)->keys;
    for (guint i = 0; i < keys->len; i++) {
        const CatalogKey *key = &g_array_index(keys, CatalogKey, i);
        if (g_ascii_strcasecmp(key->parent, parent->target->name) == 0 &&
            may_change_child(key, parent))
            return true;
    }
    return false;
}

/* When a value moves from one parent to another, its children are the same in the source. */
static bool find_exposed_children(DatabaseCopy *copy, Fault **fault)
{
    g_autoptr(SchemaCatalog) target = NULL;

    for (guint i = 0; i < copy->tables->len; i++) {
        TableCopy *child = copy->tables->pdata[i];
        for (guint p = 0; p < child->parents->len; p++) {
            const TableCopy *parent = child->parents->pdata[p];
            if (!is_exposed(child, parent, NULL))
                continue;
            if (!target && copy->to.engine &&
                !(target = schema_catalog_read(&copy->to, copy->to.schema, 1U << PART_KEYS, fault)))
                return false;
            child->is_compared_again |= is_exposed(child, parent, target);
        }
    }
    return true;
}

bool mirror_plan(DatabaseCopy *copy, Fault **fault)
{
    const GPtrArray *tables = copy->tables;

    for (guint i = 0; i < tables->len; i++) {
        TableCopy *table = tables->pdata[i];
        if (table->rows_before > 0 && !mirror_compare(copy, table, fault))
            return table_copy_blame(table, fault);
    }
    for (guint i = 0; i < tables->len; i++) {
        if (!check_parents(tables->pdata[i], fault))
            return false;
    }
    while (put_off_deletions(tables))
        continue;
    return dependencies_check_outside_children(tables, &copy->to, fault) &&
           find_exposed_children(copy, fault);
}
