#include "src/write/plan/change_event.h"

static bool refuse_partial(const char *column, const char *field, Fault **fault)
{
    fault_set(
        fault, FAULT_BAD_VALUE,
        "the event lacks the value of %s, which did not change, so %s cannot be written whole",
        QUOTED(field), QUOTED(column));
    return fault_hint(
        fault, "give the source REPLICA IDENTITY FULL, or the field a column that no JSON repeats");
}

static bool find_unavailable(const Shape *fields, const FieldRole *roles, Target *target,
                             const Column **unavailable, Fault **fault)
{
    for (guint i = 0; i < fields->count; i++) {
        if (roles[i] == FIELD_DROPPED)
            continue;
        if (target->options->record_column)
            return refuse_partial(target->options->record_column, fields->names[i], fault);
        int position =
            field_map_find_column(&target->map, target->column_names, fields->names[i], NULL)
                .position;
        if (position < 0 && target->rest)
            return refuse_partial(target->rest->name, fields->names[i], fault);
        if (position < 0 && target->options->unmatched_fields == UNMATCHED_FAIL)
            return fault_pass(fault, target_unmatched_field_fault(target, fields->names[i]));
        if (position >= 0 && !table_column(target->table, (guint)position)->generated)
            *unavailable = table_column(target->table, (guint)position);
    }
    return true;
}

static guint field_of_cell(const Plan *plan, guint cell)
{
    return g_array_index(plan->fields, guint, cell);
}

static bool takes_field(const Plan *plan, guint cells, guint field)
{
    for (guint i = 0; i < cells; i++) {
        if (field_of_cell(plan, i) == field)
            return true;
    }
    return false;
}

/* Whether the row has a value outside the fields that fill the plan's first `cells`. */
static bool has_other_value(const Record *record, const Plan *plan, guint cells)
{
    for (guint i = 0; i < record->shape->count; i++) {
        bool is_value = record->doubts[i] == FILLER_NO || record->doubts[i] == FILLER_UNKNOWN;
        if (is_value && !takes_field(plan, cells, i))
            return true;
    }
    return false;
}

/* Guesses whether the plan's keys are the source's own, in which case a 0 is a real value. */
static bool has_source_key(const Record *record, const Plan *plan)
{
    const Target *target = plan->target;
    const Key *primary = target->table->primary_key;
    if (primary && target->unique_key != primary)
        return false;
    /* A script may have dropped the source's key, and left a filler in first place. */
    if (record->original && record->doubts[0] == FILLER_POSSIBLE &&
        !span_equal(value_span(record->values[0]), value_span(record->original->values[0])))
        return false;
    return takes_field(plan, plan->key_count, 0) || !has_other_value(record, plan, plan->key_count);
}

/* Without a schema, a constant default in the source shows only in a default of the target's. */
static bool may_be_filler(FillerRisk doubt, const Column *column)
{
    bool may_be_constant =
        column->has_default && !column->identity && column->type.kind != TYPE_UUID;
    return doubt == FILLER_POSSIBLE || (doubt == FILLER_UNKNOWN && may_be_constant);
}

static bool check_key(const Record *record, const Plan *plan, Fault **fault)
{
    for (guint i = 0; i < plan->key_count; i++) {
        if (plan->change.columns[i] == plan->target->tenant.column ||
            !may_be_filler(record->doubts[field_of_cell(plan, i)], plan->change.columns[i]))
            continue;
        if (has_source_key(record, plan))
            return true;
        const char *name = plan->change.columns[i]->name;
        fault_set(fault, FAULT_MISSING_KEY,
                  "key %s of this delete may be only what Debezium fills in where it has no value",
                  QUOTED(name));
        (*fault)->column = g_strdup(name);
        return fault_hint(fault, "use the source's primary key as keys, or make these keys the "
                                 "source's replica identity");
    }
    return true;
}

/* Without a schema, the source's default is not known. A version's is nearly always 0 or 1. */
static bool doubts_version(const Record *record, const Plan *plan)
{
    int cell = plan->change.version;
    if (cell == NO_VERSION || (guint)cell < plan->key_count)
        return false;
    guint field = field_of_cell(plan, (guint)cell);
    if (record->doubts[field] != FILLER_UNKNOWN)
        return record->doubts[field] == FILLER_POSSIBLE;
    bool is_one = span_equal(value_span(record->values[field]), span_of("1"));
    return (is_one && plan->target->version->has_default) ||
           !has_other_value(record, plan, plan->fields->len);
}

bool change_event_check(const Record *record, const Plan *plan, const FieldRole *roles,
                        PlanVariant *variant, Fault **fault)
{
    if (plan->change.action != ACTION_DELETE)
        return !record->unavailable || find_unavailable(record->unavailable, roles, plan->target,
                                                        &variant->unavailable, fault);
    if (!record->doubts)
        return true;
    variant->doubts_version = doubts_version(record, plan);
    return check_key(record, plan, fault);
}

bool change_event_refuse_version(const Plan *plan, Fault **fault)
{
    const char *name = plan->target->version->name;
    Fault *refusal = fault_new(FAULT_BAD_VALUE,
                               "version %s of this delete is below its row's, but may be only what "
                               "Debezium fills in where it has no value",
                               QUOTED(name));
    refusal->column = g_strdup(name);
    fault_hint(&refusal, "give the source REPLICA IDENTITY FULL, or take the version from the log "
                         "with event_fields=source.lsn and version_field=source.lsn");
    return fault_pass(fault, refusal);
}
