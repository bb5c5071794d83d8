#include "src/write/plan/plan.h"

#include "src/core/json.h"
#include "src/record/json/extended.h"
#include "src/record/reject_mark.h"
#include "src/record/shape/members.h"
#include "src/record/shape/nesting.h"
#include "src/value/infer.h"

Plan *plan_new(void)
{
    Plan *plan = g_new0(Plan, 1);
    plan->fields = g_array_new(false, false, sizeof(guint));
    plan->names = g_ptr_array_new_with_free_func(g_free);
    plan->ignored = g_ptr_array_new_with_free_func(g_free);
    plan->unmatched = g_array_new(false, false, sizeof(guint));
    plan->homeless = g_array_new(false, false, sizeof(guint));
    plan->rest = g_array_new(false, false, sizeof(guint));
    plan->columns = g_ptr_array_new();
    return plan;
}

void plan_free(Plan *plan)
{
    for (size_t i = 0; i < G_N_ELEMENTS(plan->steps); i++)
        g_clear_pointer(&plan->steps[i], statement_free);
    g_clear_pointer(&plan->read_back, statement_free);
    g_clear_pointer(&plan->pipelined, statement_free);
    g_clear_pointer(&plan->template, template_free);
    g_array_unref(plan->fields);
    g_ptr_array_unref(plan->names);
    g_ptr_array_unref(plan->ignored);
    g_array_unref(plan->unmatched);
    g_array_unref(plan->homeless);
    g_array_unref(plan->rest);
    g_ptr_array_unref(plan->columns);
    g_free(plan->conventions);
    fault_free(plan->fault);
    fault_free(plan->insert_fault);
    g_free(plan);
}

void plan_set_fault(Plan *plan, const char *column, Fault *fault)
{
    fault->column = g_strdup(column);
    fault_pass(&plan->fault, fault);
}

Plan *plan_for_template(Template *template, const Dialect *dialect, const Shape *shape)
{
    Plan *plan = plan_new();
    plan->template = template;
    plan->may_commit = !dialect->has_transactions;
    for (guint i = 0; i < template->statements->len; i++) {
        TransactionEffect effect = template_effect(template, dialect, i);
        plan->may_commit |= dialect->ddl_commits ? effect != EFFECT_NONE : effect == EFFECT_ENDS;
    }

    g_autoptr(NameIndex) names = shape ? shape_index(shape) : NULL;
    for (guint i = 0; i < template->fields->len; i++) {
        const char *name = template->fields->pdata[i];
        int field = shape_find_field(shape, names, name);
        if (field < 0)
            plan_set_fault(plan, name,
                           fault_new(FAULT_UNMATCHED_COLUMN,
                                     "the template needs %s, and the record has %s such field",
                                     QUOTED(name),
                                     field == NAME_AMBIGUOUS ? "more than one" : "no"));
        g_array_append_vals(plan->fields, &field, 1);
        g_ptr_array_add(plan->names, g_strdup(name));
    }
    return plan;
}

static bool check_null(const Plan *plan, guint position, Fault **fault)
{
    const Change *change = &plan->change;
    const Column *column = change->columns[position];
    if (position < change->key_count && !change->null_matches_null)
        return fault_set(fault, FAULT_MISSING_KEY, "key %s is null", QUOTED(column->name));
    if ((int)position == change->version)
        return fault_set(fault, FAULT_BAD_VALUE, "version %s is null", QUOTED(column->name));

    /* Checked here to save a bisection, and since MariaDB may store the time in place of null. */
    bool is_sure_to_write =
        change->action == ACTION_INSERT ||
        (change->action == ACTION_UPSERT && change->version == NO_VERSION && !plan->insert_fault);
    if (!is_sure_to_write || !column->not_null || column->identity || change->table->has_triggers)
        return true;
    fault_set(fault, FAULT_CONSTRAINT, "column %s cannot be null", QUOTED(column->name));
    if (column->has_default)
        fault_hint(fault, "leave the field out to get the default; in CSV, use empty=absent");
    return false;
}

Fault *plan_shared_column_fault(const Column *column, const char *first, const char *second)
{
    Fault *fault = fault_new(FAULT_UNMATCHED_FIELD, "fields %s and %s both go to column %s",
                             QUOTED(first), QUOTED(second), QUOTED(column->name));
    fault->column = g_strdup(column->name);
    fault_hint(&fault, "use map to send one of them to another column, or drop to leave it out");
    return fault;
}

static Fault *explain_loss(const Plan *plan, const Shape *shape, guint field)
{
    Target *target = plan->target;
    const char *name = shape->names[field];
    ColumnMatch match =
        field_map_find_column(&target->map, target->column_names, name, shape_node(shape, field));
    const Column *column =
        match.position >= 0 ? table_column(target->table, (guint)match.position) : NULL;
    guint cell;
    if (!column || !g_ptr_array_find(plan->columns, column, &cell))
        return target_unmatched_field_fault(target, name);

    guint winner = g_array_index(plan->fields, guint, cell);
    if (winner != REST_FIELD && shape_origin(shape, winner) == ORIGIN_SET) {
        Fault *fault =
            fault_new(FAULT_UNMATCHED_FIELD, "field %s goes to column %s, which set fills",
                      QUOTED(name), QUOTED(column->name));
        fault->column = g_strdup(column->name);
        fault_hint(&fault, "use map to send it to another column, or drop to leave it out");
        return fault;
    }
    return match.claim == CLAIM_LOOSE
               ? plan_shared_column_fault(column, plan->names->pdata[cell], name)
               : target_unmatched_field_fault(target, name);
}

static bool check_nothing_is_lost(const Plan *plan, const Record *record, Fault **fault)
{
    for (guint i = 0; i < plan->unmatched->len; i++) {
        guint field = g_array_index(plan->unmatched, guint, i);
        if (!value_holds_nothing(record->values[field]))
            return fault_pass(fault, explain_loss(plan, record->shape, field));
    }
    return true;
}

Fault *plan_nested_bytes_fault(const char *field)
{
    Fault *fault = fault_new(FAULT_BAD_VALUE, "field %s is nested, so its bytes come as base64",
                             QUOTED(field));
    fault_hint(&fault, "set binary_format=base64");
    return fault;
}

/* A saved reject of Avro is refused as the original would be. */
static bool check_no_nested_bytes(const Plan *plan, const Record *record, Fault **fault)
{
    const Column *column = plan->nested_binary.column;
    if (!column || !reject_mark_has_nested_bytes(record_as_read(record)))
        return true;
    Fault *refusal = plan_nested_bytes_fault(record->shape->names[plan->nested_binary.field]);
    refusal->column = g_strdup(column->name);
    return fault_pass(fault, refusal);
}

static Value gather_rest(const Plan *plan, const Record *record, Arena *arena)
{
    g_autoptr(GString) json = g_string_new(NULL);
    record_append_fields_json(json, record, &g_array_index(plan->rest, guint, 0), plan->rest->len);
    return value_copy_json(json, VALUE_OBJECT, arena);
}

/* Where types are left to inference, a value is read as inference reads it. */
static bool read_as_inferred(const WriteOptions *options, const Type *type, Value *value,
                             Fault **fault)
{
    if (inferred_type_reads_as_null(type, *value))
        value->kind = VALUE_NULL;
    return !options->create_table || options->column_types ||
           inferred_type_check_code(type, *value, fault);
}

/* A null says nothing of the tenant, except in a delete that looks for nulls. */
static bool takes_tenant_value(const Plan *plan, const Record *record, guint field)
{
    return field == TENANT_FIELD ||
           (record->values[field].kind == VALUE_NULL && !plan->change.null_matches_null);
}

Cell *plan_convert(const Plan *plan, const Record *record, Converter *converter, Arena *arena,
                   Fault **fault)
{
    if (!check_nothing_is_lost(plan, record, fault) || !check_no_nested_bytes(plan, record, fault))
        return NULL;
    const WriteOptions *options = plan->template ? NULL : plan->target->options;
    bool infers = options && (options->create_table || options->add_columns);
    const TenantColumn *tenant =
        options && plan->target->tenant.column ? &plan->target->tenant : NULL;
    Cell *cells = arena_alloc(arena, plan->fields->len * sizeof *cells);
    for (guint i = 0; i < plan->fields->len; i++) {
        guint field = g_array_index(plan->fields, guint, i);
        bool names_tenant = tenant && plan->change.columns[i] == tenant->column;
        if (names_tenant && takes_tenant_value(plan, record, field)) {
            cells[i] = tenant->cell;
            continue;
        }
        Value value =
            field == REST_FIELD ? gather_rest(plan, record, arena) : record->values[field];
        if (plan->template) {
            cells[i] = convert_untyped(value, arena);
            continue;
        }
        const Column *column = plan->change.columns[i];
        Convention *convention = plan->conventions ? plan->conventions[i] : NULL;
        if (value.kind == VALUE_OBJECT && column->type.kind != TYPE_JSON)
            value = extended_json_unwrap(value, arena);
        if ((infers && !read_as_inferred(options, &column->type, &value, fault)) ||
            !convert_field(converter, convention, record, &column->type, value, arena, &cells[i],
                           fault) ||
            (names_tenant && !tenant_column_check_cell(tenant, cells[i], fault)) ||
            (!cells[i].data && !check_null(plan, i, fault))) {
            g_free((*fault)->column);
            (*fault)->column = g_strdup(column->name);
            return NULL;
        }
    }
    return cells;
}

bool plan_normalize_keys(const Plan *plan, const Dialect *dialect, Cell *cells, Arena *arena,
                         Fault **fault)
{
    for (guint i = 0; dialect->normalize_key && i < plan->key_count; i++) {
        const Column *column = plan->change.columns[i];
        if (cells[i].data && !dialect->normalize_key(&column->type, &cells[i], arena, fault)) {
            (*fault)->column = g_strdup(column->name);
            return false;
        }
    }
    return true;
}

const Statement *plan_step(Plan *plan, const Dialect *dialect, SqlStep step)
{
    if (!plan->steps[step])
        plan->steps[step] = sql_for_step(dialect, &plan->change, step);
    return plan->steps[step];
}

bool plan_step_returns(const Plan *plan, const Dialect *dialect, SqlStep step)
{
    return plan->change.returning_count == 0 ||
           sql_step_can_return(dialect, plan->change.table, step);
}

void row_add_matches(Row *row, int64_t count)
{
    const Template *template = row->plan->template;
    row->matched += template ? count : 0;
    row->written |= count > 0 || (template && !template->only_changes_rows);
}

void plan_add_remarks(const Plan *plan, WriteResult *result)
{
    for (guint i = 0; i < plan->ignored->len; i++)
        write_result_add_ignored_field(result, plan->ignored->pdata[i]);
    if (plan->missing_column && plan->target->options->unmatched_columns == UNMATCHED_WARN)
        write_result_warn(result, "records have no field for column %s, which a new row needs",
                          QUOTED(plan->missing_column->name));
}

static void describe_steps(Plan *plan, const Dialect *dialect, GString *json)
{
    Action action = plan->change.action;
    SqlStep last = action == ACTION_DELETE ? STEP_DELETE : STEP_INSERT;
    if (action == ACTION_INSERT_IGNORE)
        json_append_element(json, plan_step(plan, dialect, STEP_PROBE)->sql);
    if (action == ACTION_UPDATE || action == ACTION_UPSERT)
        json_append_element(json, plan_step(plan, dialect, STEP_UPDATE)->sql);
    if (action != ACTION_UPDATE)
        json_append_element(json, plan_step(plan, dialect, last)->sql);
}

void plan_describe(Plan *plan, const Dialect *dialect, GString *json)
{
    g_string_append_c(json, '{');
    if (plan->target) {
        json_add_text(json, "table", plan->change.table->name);
        json_add_text(json, "type", statement_type_names[plan->change.action]);
        json_open(json, "mapping", '{');
        for (guint i = 0; i < plan->names->len; i++)
            json_add_text(json, plan->names->pdata[i], plan->change.columns[i]->name);
        g_string_append_c(json, '}');
    }
    json_open(json, "sql", '[');
    if (plan->target)
        describe_steps(plan, dialect, json);
    for (guint i = 0; plan->template && i < plan->template->statements->len; i++)
        json_append_element(json, ((Statement *)plan->template->statements->pdata[i])->sql);
    g_string_append(json, "]}");
}
