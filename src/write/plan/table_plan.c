/* Makes the plan for a table: gives each field a column, and orders them as keys first. */
#include "src/write/plan/plan.h"

/* The plan that is being made, and the fields that have yet to be given a cell. */
typedef struct {
    Plan *plan;
    const Table *table;
    const Shape *shape;
    int *field_of;
} PlanBuilder;

static guint position_of(const Table *table, const Column *column)
{
    return (guint)(column - table_column(table, 0));
}

static void refuse_ambiguous(Plan *plan, const char *field)
{
    Fault *fault =
        fault_new(FAULT_UNMATCHED_FIELD, "field %s could mean more than one column", QUOTED(field));
    fault_hint(&fault, "spell it as the column is spelt, or use map");
    plan_set_fault(plan, field, fault);
}

static void refuse_shared_column(Plan *plan, const Column *column, const char *first,
                                 const char *second)
{
    fault_pass(&plan->fault, plan_shared_column_fault(column, first, second));
}

static void note_unmatched(Plan *plan, const Shape *shape, guint field, FieldRole role)
{
    const Target *target = plan->target;
    const char *name = shape->names[field];
    bool deletes = plan->change.action == ACTION_DELETE;
    if (role == FIELD_CONTROL)
        return;
    /* With a table per record, one `set` serves tables that have different columns. */
    if (shape_origin(shape, field) == ORIGIN_SET) {
        g_ptr_array_add(plan->ignored, g_strdup(shape->nodes[field]->column_name));
        return;
    }

    g_array_append_val(plan->homeless, field);
    if (plan->change.null_matches_null) {
        /* Leaving a field out of such a delete would widen it. */
        fault_pass(&plan->fault, target_unmatched_field_fault(target, name));
    } else if (target->rest && !deletes) {
        g_array_append_val(plan->rest, field);
    } else if (!target->options->record_column) {
        bool is_checked =
            target->options->unmatched_fields == UNMATCHED_FAIL && role == FIELD_DATA && !deletes;
        if (is_checked)
            g_array_append_val(plan->unmatched, field);
        /* Where an object's members have columns, only an empty one passes that check. */
        const FieldNode *node = shape_node(shape, field);
        if (!(is_checked && node && node->splits))
            g_ptr_array_add(plan->ignored, g_strdup(name));
    }
}

static void map_rest(Plan *plan, const Shape *shape, int *field_of)
{
    const Column *column = plan->target->rest;
    int *field = &field_of[position_of(plan->target->table, column)];
    if (*field != NO_FIELD)
        refuse_shared_column(plan, column, shape->names[*field],
                             shape->names[g_array_index(plan->rest, guint, 0)]);
    *field = REST_FIELD;
}

/* Whether a field that shaping has added has no place in such a change. */
static bool is_out_of_place(const Plan *plan, const FieldNode *node)
{
    Action action = plan->change.action;
    /* A new row has no old values to clear, and takes its defaults. */
    if (node->origin == ORIGIN_UNDER_NULL)
        return action == ACTION_INSERT || action == ACTION_INSERT_IGNORE;
    /* These tell of the request, and would match no row. */
    return node->origin == ORIGIN_SET && plan->change.null_matches_null &&
           node->set->source != SET_TO_VALUE && node->set->source != SET_TO_DATABASE;
}

static bool is_left_out(const Plan *plan, const Shape *shape, const FieldRole *roles, guint field)
{
    bool is_null_identity = plan->variant.lacks_identity && field == plan->variant.identity_field;
    return roles[field] == FIELD_DROPPED || is_null_identity ||
           (shape->nodes && is_out_of_place(plan, shape->nodes[field]));
}

/* Gives each column to the field with the best claim. Returns each field's match. */
static ColumnMatch *award_columns(Plan *plan, const Shape *shape, const FieldRole *roles,
                                  int *field_of)
{
    Target *target = plan->target;
    ColumnMatch *matches = g_new0(ColumnMatch, shape->count);
    for (guint field = 0; field < shape->count; field++) {
        if (is_left_out(plan, shape, roles, field))
            continue;
        ColumnMatch match = matches[field] = field_map_find_column(
            &target->map, target->column_names, shape->names[field], shape_node(shape, field));
        int *holder = match.position >= 0 ? &field_of[match.position] : NULL;
        if (holder && (*holder == NO_FIELD || match.claim > matches[*holder].claim))
            *holder = (int)field;
    }
    return matches;
}

/* Text and bytes look alike once they are nested, so only the sender can say which it is. */
static void check_nested_bytes(Plan *plan, const Shape *shape, guint field, const Column *column)
{
    const FieldNode *node = shape_node(shape, field);
    const WriteOptions *options = plan->target->options;
    bool was_nested = input_has_data_path(&options->input) || (node && node->depth > 1);
    if (!was_nested || column->type.kind != TYPE_BINARY ||
        options->values.binary_format == BINARY_BASE64)
        return;
    if (input_nested_values(&options->input) == NESTED_WITH_BYTES) {
        plan_set_fault(plan, column->name, plan_nested_bytes_fault(shape->names[field]));
    } else if (g_strcmp0(format_canonical_name(options->input.format), "json") == 0 &&
               !plan->nested_binary.column) {
        plan->nested_binary.column = column;
        plan->nested_binary.field = field;
    }
}

/* Returns each column's field, or what stands for one. Notes those without a column in the plan. */
static int *map_fields(Plan *plan, const Shape *shape, const FieldRole *roles)
{
    const Table *table = plan->target->table;
    int *field_of = g_new(int, table->columns->len);
    for (guint i = 0; i < table->columns->len; i++)
        field_of[i] = NO_FIELD;
    g_autofree ColumnMatch *matches = award_columns(plan, shape, roles, field_of);

    for (guint field = 0; field < shape->count; field++) {
        if (is_left_out(plan, shape, roles, field))
            continue;
        ColumnMatch match = matches[field];
        int holder = match.position >= 0 ? field_of[match.position] : NO_FIELD;
        const Column *column =
            holder == NO_FIELD ? NULL : table_column(table, (guint)match.position);
        if (match.position == NAME_AMBIGUOUS)
            refuse_ambiguous(plan, shape->names[field]);
        else if (holder == (int)field)
            check_nested_bytes(plan, shape, field, column);
        else if (column && match.claim == matches[holder].claim && match.claim != CLAIM_UNDER_NULL)
            refuse_shared_column(plan, column, shape->names[holder], shape->names[field]);
        else
            note_unmatched(plan, shape, field, roles[field]);
    }
    if (plan->rest->len > 0)
        map_rest(plan, shape, field_of);

    const Column *tenant = plan->target->tenant.column;
    if (tenant && field_of[position_of(table, tenant)] == NO_FIELD)
        field_of[position_of(table, tenant)] = TENANT_FIELD;
    return field_of;
}

static bool is_given(const PlanBuilder *builder, const Column *column)
{
    return builder->field_of[position_of(builder->table, column)] != NO_FIELD;
}

static void take_column(PlanBuilder *builder, const Column *column)
{
    int *field = &builder->field_of[position_of(builder->table, column)];
    const char *name = *field == REST_FIELD     ? "*"
                       : *field == TENANT_FIELD ? "@tenant"
                                                : builder->shape->names[*field];
    g_ptr_array_add(builder->plan->columns, (Column *)column);
    g_ptr_array_add(builder->plan->names, g_strdup(name));
    g_array_append_vals(builder->plan->fields, field, 1);
    *field = NO_FIELD;
}

static bool comes_from_record(const PlanBuilder *builder, int field)
{
    if (field == TENANT_FIELD)
        return false;
    const FieldNode *node = field == REST_FIELD ? NULL : shape_node(builder->shape, (guint)field);
    return !node || node->origin != ORIGIN_SET || node->set->source == SET_TO_RECORD;
}

static void refuse_unless_any_matches(PlanBuilder *builder)
{
    for (guint i = 0; i < builder->table->columns->len; i++) {
        const Column *column = table_column(builder->table, i);
        bool inserts = builder->plan->change.action == ACTION_INSERT;
        if (is_given(builder, column) && !(inserts && column->generated) &&
            comes_from_record(builder, builder->field_of[i]))
            return;
    }
    Fault *fault = fault_new(FAULT_UNMATCHED_FIELD,
                             "no field of the record matches a column that table %s can take",
                             QUOTED(builder->table->name));
    if (builder->shape->count > 0)
        fault_hint(&fault,
                   "its first field is %s; use map to rename fields, data_path if the records are "
                   "inside it, "
                   "or record_column to keep it all as JSON",
                   QUOTED(builder->shape->names[0]));
    plan_set_fault(builder->plan, NULL, fault);
}

static void find_missing_column(PlanBuilder *builder)
{
    Plan *plan = builder->plan;
    for (guint i = 0; i < builder->table->columns->len && !plan->missing_column; i++) {
        const Column *column = table_column(builder->table, i);
        if (column->not_null && !column->has_default && !column->generated &&
            !is_given(builder, column))
            plan->missing_column = column;
    }
    if (!plan->missing_column || plan->target->options->unmatched_columns != UNMATCHED_FAIL)
        return;
    plan->insert_fault = fault_new(FAULT_UNMATCHED_COLUMN,
                                   "a new row needs column %s, and the record has no field for it",
                                   QUOTED(plan->missing_column->name));
    plan->insert_fault->column = g_strdup(plan->missing_column->name);
}

static void take_keys(PlanBuilder *builder)
{
    Plan *plan = builder->plan;
    const GPtrArray *keys = plan->target->keys;
    bool inserts = plan->change.action == ACTION_INSERT;

    for (guint i = 0; i < keys->len; i++) {
        const Column *key = keys->pdata[i];
        if (is_given(builder, key) && !(inserts && key->generated))
            continue;
        if (!inserts)
            plan_set_fault(plan, key->name,
                           fault_new(FAULT_MISSING_KEY, "the record has no field for key %s",
                                     QUOTED(key->name)));
        return;
    }
    for (guint i = 0; i < keys->len; i++) {
        const Column *key = keys->pdata[i];
        take_column(builder, key);
        if (key->generated && !plan->insert_fault) {
            plan->insert_fault = fault_new(
                FAULT_BAD_VALUE, "no row has this key, and a new row cannot be given generated %s",
                QUOTED(key->name));
            plan->insert_fault->column = g_strdup(key->name);
        }
    }
    plan->key_count = keys->len;
}

static void take_all_as_keys(PlanBuilder *builder)
{
    for (guint i = 0; i < builder->table->columns->len; i++) {
        if (builder->field_of[i] != NO_FIELD)
            take_column(builder, table_column(builder->table, i));
    }
    builder->plan->key_count = builder->plan->columns->len;
}

static void take_version(PlanBuilder *builder)
{
    Plan *plan = builder->plan;
    const Column *version = plan->target->version;
    Action action = plan->change.action;
    if (!version || action == ACTION_INSERT || action == ACTION_INSERT_IGNORE)
        return;
    if (is_given(builder, version))
        take_column(builder, version);
    guint position;
    if (g_ptr_array_find(plan->columns, version, &position))
        plan->change.version = (int)position;
    else
        plan_set_fault(plan, version->name,
                       fault_new(FAULT_BAD_VALUE, "the record has no field for version %s",
                                 QUOTED(version->name)));
}

static void take_other_columns(PlanBuilder *builder)
{
    for (guint i = 0; i < builder->table->columns->len; i++) {
        const Column *column = table_column(builder->table, i);
        int field = builder->field_of[i];
        if (field != NO_FIELD && column->generated)
            g_ptr_array_add(builder->plan->ignored, g_strdup(builder->shape->names[field]));
        else if (field != NO_FIELD)
            take_column(builder, column);
    }
}

/* Two rows can collide in a second unique index, and then their order decides which one fails. */
static bool touches_another_key(const Plan *plan)
{
    const Table *table = plan->target->table;
    if (plan->change.action == ACTION_DELETE)
        return false;
    if (plan->change.action != ACTION_UPDATE)
        return table->keys->len > 1;
    for (guint k = 0; k < table->keys->len; k++) {
        const Key *key = table->keys->pdata[k];
        for (guint i = 0; key != plan->target->unique_key && i < key->count; i++) {
            const Column *column = table_column(table, key->columns[i]);
            if (column->generated || g_ptr_array_find(plan->columns, column, NULL))
                return true;
        }
    }
    return false;
}

/* An update may change a generated key, unless it is the primary key, which is a fixed number. */
static bool has_computed_key(const Plan *plan)
{
    const Target *target = plan->target;
    bool generated = false;
    for (guint i = 0; i < plan->key_count; i++)
        generated |= plan->change.columns[i]->generated;
    return generated && target->unique_key != target->table->primary_key;
}

/* Whether rows with different keys can meet only in unique indexes, or in other tables. */
static bool is_confined_to_key(const Plan *plan)
{
    const Change *change = &plan->change;
    return plan->key_count > 0 && plan->target->unique_key && !change->null_matches_null &&
           change->returning_count == 0 && !change_is_seen_by_triggers(change) &&
           !change->table->references_itself && !has_computed_key(plan);
}

static bool commutes(const Plan *plan)
{
    const Table *table = plan->target->table;
    bool cascades_meet = plan->change.action == ACTION_DELETE && table->is_referenced &&
                         table->cascades != CASCADES_INDEPENDENT;
    return is_confined_to_key(plan) && !table->has_other_exclusions && !cascades_meet &&
           !touches_another_key(plan);
}

static bool lets_deletes_wait(const Plan *plan)
{
    const Table *table = plan->target->table;
    bool keeps_referenced_columns =
        table->cascades != CASCADES_UNKNOWN && plan->target->unique_key == table->primary_key;
    return is_confined_to_key(plan) && (!table->is_referenced || keeps_referenced_columns) &&
           !(table->has_other_exclusions && table->has_deferrable_constraints);
}

/*
 * InnoDB lets a foreign key point at any index, so an update can cascade too. It does so row by
 * row, so rows that keep their order may share a statement. No delete waits in such a table.
 */
static bool may_cascade_in_innodb(const Plan *plan, const Dialect *dialect)
{
    const Table *table = plan->target->table;
    return dialect->has_storage_engines && table->is_referenced &&
           table->cascades == CASCADES_UNKNOWN && plan->change.action != ACTION_DELETE;
}

void plan_allow_regrouping(Plan *plan, const Dialect *dialect)
{
    if (may_cascade_in_innodb(plan, dialect)) {
        plan->lets_deletes_wait = is_confined_to_key(plan);
        return;
    }
    plan->commutes = commutes(plan);
    plan->lets_deletes_wait = !plan->commutes && lets_deletes_wait(plan);
}

static void complete_plan(Plan *plan)
{
    Change *change = &plan->change;
    change->columns = (const Column *const *)plan->columns->pdata;
    change->column_count = plan->columns->len;
    change->key_count = change->action == ACTION_INSERT ? 0 : plan->key_count;
    change->returning = (const Column *const *)plan->target->returning->pdata;
    change->returning_count = plan->target->returning->len;

    if (change->action == ACTION_INSERT && plan->insert_fault)
        fault_pass(&plan->fault, g_steal_pointer(&plan->insert_fault));
    plan->identity_field = NO_FIELD;
    for (guint cell = change->key_count; cell < change->column_count; cell++) {
        if (change->columns[cell]->immutable && change->action != ACTION_DELETE)
            plan->identity_field = (int)g_array_index(plan->fields, guint, cell);
    }
    plan->may_commit = change->table->nontransactional;
    plan->must_find_row = plan->target->options->no_match == NO_MATCH_REJECT &&
                          (change->action == ACTION_UPDATE || change->action == ACTION_DELETE);
    plan->must_find_row |= plan->variant.doubts_version;

    /* An upsert that could not insert is grouped as an update that must find its row. */
    plan->grouped = *change;
    if (change->action == ACTION_UPSERT && (plan->missing_column || plan->insert_fault)) {
        plan->grouped.action = ACTION_UPDATE;
        plan->must_find_row = true;
    }
}

static void refuse_new_row(Plan *plan, const Column *unavailable)
{
    fault_clear(&plan->insert_fault);
    plan->insert_fault =
        fault_new(FAULT_BAD_VALUE,
                  "a new row needs the value of %s, which the event lacks as it did not change",
                  QUOTED(unavailable->name));
    plan->insert_fault->column = g_strdup(unavailable->name);
    fault_hint(
        &plan->insert_fault,
        "have Debezium take a snapshot of the row, or give the source REPLICA IDENTITY FULL");
}

Plan *plan_for_table(Target *target, Action action, const Shape *shape, const FieldRole *roles,
                     PlanVariant variant, Fault **fault)
{
    bool by_all_fields = action == ACTION_DELETE && keys_are_all_fields(target->options);
    if (action != ACTION_INSERT && target->table->only_inserts) {
        fault_set(fault, FAULT_BAD_REQUEST, "table %s takes only inserts, and this is to %s",
                  QUOTED(target->table->name), statement_type_names[action]);
        return NULL;
    }
    if (action != ACTION_INSERT && !by_all_fields && target->keys->len == 0) {
        fault_set(fault, FAULT_MISSING_KEY, "table %s has no primary key to %s by",
                  QUOTED(target->table->name), statement_type_names[action]);
        fault_hint(fault, "name the columns that identify a row with keys");
        return NULL;
    }

    Plan *plan = plan_new();
    plan->target = target;
    plan->variant = variant;
    plan->change = (Change){ .table = target->table,
                             .action = action,
                             .null_matches_null = by_all_fields,
                             .version = NO_VERSION };
    g_autofree int *field_of = map_fields(plan, shape, roles);
    PlanBuilder builder = { plan, target->table, shape, field_of };

    if (action != ACTION_UPDATE && action != ACTION_DELETE)
        find_missing_column(&builder);
    if (action == ACTION_INSERT || by_all_fields)
        refuse_unless_any_matches(&builder);
    if (by_all_fields)
        take_all_as_keys(&builder);
    else
        take_keys(&builder);
    take_version(&builder);
    if (action != ACTION_DELETE)
        take_other_columns(&builder);
    if (variant.unavailable && action != ACTION_UPDATE)
        refuse_new_row(plan, variant.unavailable);
    complete_plan(plan);
    return plan;
}
