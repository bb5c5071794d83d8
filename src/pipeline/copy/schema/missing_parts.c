/*
 * A mirror changes no index, key or check of a table that is there, so it lists those that only the
 * source has. Names may differ between the two, so they are compared only where columns cannot be.
 */
#include "src/pipeline/copy/schema/planner.h"

static const char REASON[] = "a mirror does not add it to a table that is already there";

static bool is_same_column(const char *name, const char *other)
{
    return name && other && g_ascii_strcasecmp(name, other) == 0;
}

/* Whether a copy could have given the name `other` to what the source calls `name`. */
static bool is_named_after(const PlannedTable *table, const char *name, const char *other)
{
    const SchemaPlan *plan = table->plan;
    const char *prefixed = PLAN_TEXT(plan, "%s_%s", table->copy->name, name);

    return g_ascii_strcasecmp(other, plan_fit_name(plan, name)) == 0 ||
           g_ascii_strcasecmp(other, plan_fit_name(plan, prefixed)) == 0;
}

static bool has_same_columns(const CatalogIndex *index, const CatalogIndex *other)
{
    if (index->parts->len != other->parts->len)
        return false;
    for (guint i = 0; i < index->parts->len; i++) {
        if (!is_same_column(g_array_index(index->parts, CatalogIndexPart, i).column,
                            g_array_index(other->parts, CatalogIndexPart, i).column))
            return false;
    }
    return true;
}

static bool serves_as(const PlannedTable *table, const CatalogIndex *index,
                      const CatalogIndex *other)
{
    if (index->is_unique && !other->is_unique)
        return false;
    if (!catalog_index_is_plain(index))
        return is_named_after(table, index->name, other->name);
    return !other->method && !other->predicate && has_same_columns(index, other);
}

static bool target_has_index(const PlannedTable *table, const CatalogIndex *index)
{
    const GArray *indexes = table->target->indexes;

    for (guint i = 0; i < indexes->len; i++) {
        if (serves_as(table, index, &g_array_index(indexes, CatalogIndex, i)))
            return true;
    }
    return false;
}

static bool target_has_check(const PlannedTable *table, const CatalogCheck *check)
{
    const GArray *checks = table->target->checks;

    for (guint i = 0; i < checks->len; i++) {
        if (is_named_after(table, check->name, g_array_index(checks, CatalogCheck, i).name))
            return true;
    }
    return false;
}

void missing_parts_list(const PlannedTable *table)
{
    const CatalogTable *source = table->source;

    for (guint i = 0; i < source->indexes->len; i++) {
        const CatalogIndex *index = &g_array_index(source->indexes, CatalogIndex, i);
        if (index->is_primary && !table->copy->target->primary_key[0])
            planned_table_omit(table, "primary key", NULL, REASON);
        else if (!index->is_primary && !target_has_index(table, index))
            planned_table_omit(table, catalog_index_kind(index), index->name, REASON);
    }
    for (guint i = 0; i < source->keys->len; i++) {
        const CatalogKey *key = &g_array_index(source->keys, CatalogKey, i);
        if (!catalog_table_has_key_like(table->target, key))
            planned_table_omit(table, "foreign key", key->name, REASON);
    }
    for (guint i = 0; i < source->checks->len; i++) {
        const CatalogCheck *check = &g_array_index(source->checks, CatalogCheck, i);
        if (!check_only_marks_json(table, check) && !target_has_check(table, check))
            planned_table_omit(table, "check", check->name, REASON);
    }
}
