#include "src/write/plan/mapping.h"

static void refuse_ambiguous(Plan *plan, const char *field)
{
    Fault *fault = fault_new(FAULT_UNMATCHED_FIELD, "field %s could mean more than one column",
                             excerpt(span_of(field)).text);
    fault_hint(&fault, "spell it as the column is spelt, or use map");
    plan_set_fault(plan, field, fault);
}

static void refuse_shared_column(Plan *plan, const Column *column, const char *first,
                                 const char *second)
{
    Fault *fault = fault_new(FAULT_UNMATCHED_FIELD, "fields %s and %s both go to column %s",
                             excerpt(span_of(first)).text, excerpt(span_of(second)).text,
                             excerpt(span_of(column->name)).text);
    fault_hint(&fault, "use map to say which one it takes");
    plan_set_fault(plan, column->name, fault);
}

static void note_unmatched(Plan *plan, const Shape *shape, guint field, FieldRole role)
{
    const Target *target = plan->target;
    const char *name = shape->names[field];
    bool deletes = plan->change.action == ACTION_DELETE;
    if (role == FIELD_CONTROL)
        return;

    plan->has_unmatched = true;
    if (plan->change.null_matches_null) {
        /* Leaving a field out of such a delete would widen it. */
        fault_pass(&plan->fault, target_unmatched_field_fault(target, name));
    } else if (target->rest && !deletes) {
        g_array_append_val(plan->rest, field);
    } else {
        g_ptr_array_add(plan->ignored, g_strdup(name));
        if (target->options->unmatched_fields == UNMATCHED_FAIL && role == FIELD_DATA && !deletes)
            g_array_append_val(plan->unmatched, field);
    }
}

static void map_rest(Plan *plan, const Shape *shape, int *field_of)
{
    const Column *column = plan->target->rest;
    int *field = &field_of[column - table_column(plan->target->table, 0)];
    if (*field != NO_FIELD)
        refuse_shared_column(plan, column, shape->names[*field],
                             shape->names[g_array_index(plan->rest, guint, 0)]);
    *field = REST_FIELD;
}

int *map_fields(Plan *plan, const Shape *shape, const FieldRole *roles)
{
    const Table *table = plan->target->table;
    int *field_of = g_new(int, table->columns->len);
    g_autofree bool *is_mapped = g_new0(bool, table->columns->len);
    for (guint i = 0; i < table->columns->len; i++)
        field_of[i] = NO_FIELD;

    for (guint field = 0; field < shape->count; field++) {
        if (roles[field] == FIELD_DROPPED)
            continue;
        const char *name = shape->names[field];
        const char *mapped_to;
        int column =
            field_map_find(&plan->target->map, plan->target->column_names, name, &mapped_to);
        bool mapped = mapped_to != NULL;
        if (column < 0) {
            if (column == NAME_AMBIGUOUS)
                refuse_ambiguous(plan, name);
            else
                note_unmatched(plan, shape, field, roles[field]);
            continue;
        }

        int previous = field_of[column];
        guint loser = mapped ? (guint)previous : field;
        if (previous != NO_FIELD && mapped == is_mapped[column])
            refuse_shared_column(plan, table_column(table, (guint)column), shape->names[previous],
                                 name);
        else if (previous != NO_FIELD)
            note_unmatched(plan, shape, loser, roles[loser]);
        if (previous == NO_FIELD || mapped) {
            field_of[column] = (int)field;
            is_mapped[column] = mapped;
        }
    }
    if (plan->rest->len > 0)
        map_rest(plan, shape, field_of);
    return field_of;
}
