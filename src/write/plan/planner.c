#include "src/write/plan/planner.h"

#include "src/write/plan/change_event.h"
#include "src/write/plan/convention_set.h"
#include "src/write/plan/path_watch.h"
#include "src/write/plan/request_records.h"
#include "src/write/plan/shaper_set.h"
#include "src/write/plan/type_map.h"

struct Planner {
    const WriteOptions *options;
    const Dialect *dialect;
    TargetSet *targets;
    Converter *converter;
    TypeMap *type_map;
    Template *template; /* of the `sql` option, for the fields that it names; or NULL */
    Shaping *shaping;
    const InputLimits *limits;
    ShapeCache *shapes;
    ShaperSet *shapers;         /* NULL until a record needs one */
    PathWatch *mapped_paths;    /* NULL without a map to watch */
    ConventionSet *conventions; /* NULL in a stream, where each value is read by itself */
    Target *target;             /* of the `table` option, once opened */
    GString *table_name;
    int64_t records_done;
    bool has_planned_all; /* of the request's records */
    bool follows_sql;
    bool idle;
};

/* How planning one record ended. */
typedef enum {
    ROW_READY,
    ROW_BAD,
    ROW_NEEDS_IDLE,
    ROW_FATAL
} RowPlanning;

static Template *parse_template(const Planner *planner, Fault **fault)
{
    return template_parse_for_write(planner->dialect, "sql", span_of(planner->options->sql),
                                    TEMPLATE_FIELDS, fault);
}

static bool start_shaping(Planner *planner, Fault **fault)
{
    const WriteOptions *options = planner->options;
    if (options->sql && !(planner->template = parse_template(planner, fault)))
        return false;
    planner->shaping =
        shaping_new(options, planner->template ? planner->template->fields : NULL, fault);
    /* Records that are passed over may be the only ones that have a path. */
    if (planner->shaping && options->map && planner->records_done == 0)
        planner->mapped_paths = path_watch_new(options);
    return planner->shaping != NULL;
}

Planner *planner_new(const WriteOptions *options, const Dialect *dialect, const char *time_zone,
                     TargetSet *targets, int64_t records_done, Fault **fault)
{
    g_autoptr(Planner) planner = g_new0(Planner, 1);
    planner->options = options;
    planner->dialect = dialect;
    planner->targets = targets;
    planner->records_done = records_done;
    planner->shapes = shape_cache_new(options);
    planner->table_name = g_string_new(NULL);

    if (options->values.verbatim && !dialect->stores_any_value) {
        fault_set(fault, FAULT_BAD_REQUEST, "verbatim is only for SQLite");
        return NULL;
    }
    planner->converter = converter_new(&options->values, time_zone, fault);
    if (!planner->converter || !start_shaping(planner, fault))
        return NULL;
    if (options->type_field && !(planner->type_map = type_map_new(options->type_map, fault)))
        return NULL;
    if (options->table && !write_options_only_sql(options) &&
        !(planner->target = target_set_open(targets, options->table, fault)))
        return NULL;
    return g_steal_pointer(&planner);
}

void planner_free(Planner *planner)
{
    g_clear_pointer(&planner->conventions, convention_set_free);
    shape_cache_free(planner->shapes);
    g_clear_pointer(&planner->shapers, shaper_set_free);
    g_clear_pointer(&planner->mapped_paths, path_watch_free);
    g_clear_pointer(&planner->shaping, shaping_free);
    g_clear_pointer(&planner->template, template_free);
    g_clear_pointer(&planner->converter, converter_free);
    g_clear_pointer(&planner->type_map, type_map_free);
    g_string_free(planner->table_name, true);
    g_free(planner);
}

static RecordCursor *open_records(void *context, const WriteRequest *request, Fault **fault)
{
    const Planner *planner = context;
    if (!input_has_header(&planner->options->input))
        return request_records_open(request, planner->shaping, NULL, fault);

    const Target *target = planner->target;
    const Template *template = planner->template;
    const FieldMap *map = target ? &target->map : &(FieldMap){ planner->options };
    g_autoptr(GHashTable) fields = field_map_expected_fields(map, target ? target->table : NULL);
    for (guint i = 0; template && i < template->fields->len; i++)
        g_hash_table_add(fields, field_name_fold(template->fields->pdata[i]));
    return request_records_open(request, planner->shaping, fields, fault);
}

RecordCursor *planner_open_source(Planner *planner, const WriteRequest *request, Fault **fault)
{
    planner->limits = request->limits;
    planner->has_planned_all = false;
    shaping_start(planner->shaping, request);
    if (planner->mapped_paths)
        path_watch_start(planner->mapped_paths);
    if (!planner->conventions && !planner->options->input.stream)
        planner->conventions =
            convention_set_new(open_records, planner, planner->shaping, planner->records_done > 0);
    if (planner->conventions)
        convention_set_start(planner->conventions, request);
    return open_records(planner, request, fault);
}

void planner_add_remarks(const Planner *planner, WriteResult *result)
{
    if (planner->mapped_paths && planner->has_planned_all)
        path_watch_add_warnings(planner->mapped_paths, result);
    if (planner->options->max_errors != 0 && planner->conventions &&
        convention_set_read_points_as_groups(planner->conventions))
        write_result_warn(result, "other rows show that a number such as 1.234 means 1234; set "
                                  "decimal=comma if you send rejects again without them");
}

static const Value *control_value(const Record *record, int position, const char *option,
                                  const char *name, Fault **fault)
{
    if (position >= 0)
        return &record->values[position];
    fault_set(fault, FAULT_BAD_INPUT, "the record has no field %s, which %s names", QUOTED(name),
              option);
    (*fault)->column = g_strdup(name);
    return NULL;
}

static bool choose_type(const Planner *planner, const CachedShape *cached, const Record *record,
                        StatementType *type, Fault **fault)
{
    const WriteOptions *options = planner->options;
    *type = options->sql ? STATEMENT_SQL : options->statement_type;
    if (record->event != EVENT_NONE && !options->sql)
        *type = record->event == EVENT_DELETE ? STATEMENT_DELETE : STATEMENT_UPSERT;
    if (!options->type_field || record->event == EVENT_DELETE)
        return true;

    const Value *value =
        control_value(record, cached->type_field, "type_field", options->type_field, fault);
    if (!value)
        return false;
    if (type_map_find(planner->type_map, *value, type))
        return true;
    fault_set(fault, FAULT_BAD_VALUE, "%s is no statement type",
              value->kind == VALUE_NULL ? "null" : excerpt(value_span(*value)).text);
    (*fault)->column = g_strdup(options->type_field);
    return fault_hint(fault, "type_map says what each value means, and * stands for the rest");
}

static RowPlanning plan_sql_field(Planner *planner, KnownRecord known, Batch *batch, Row *row,
                                  Fault **fault)
{
    const WriteOptions *options = planner->options;
    if (!options->sql_field) {
        fault_set(fault, FAULT_BAD_VALUE, "the record's type is sql, but there is no sql_field");
        return ROW_BAD;
    }
    const Value *value = control_value(known.record, known.cached->sql_field, "sql_field",
                                       options->sql_field, fault);
    if (!value)
        return ROW_BAD;
    Span sql = value->kind == VALUE_NULL ? span_of("") : value_span(*value);
    g_autoptr(Template) template =
        template_parse_for_write(planner->dialect, options->sql_field, sql, TEMPLATE_PLAIN, fault);
    if (template && template->statements->len > 1 && !options->multiple_statements) {
        fault_set(fault, FAULT_BAD_VALUE, "the record holds %u statements",
                  template->statements->len);
        fault_hint(fault, "multiple_statements=true allows that");
    }
    if (*fault) {
        (*fault)->code = FAULT_BAD_VALUE;
        (*fault)->column = g_strdup(options->sql_field);
        return ROW_BAD;
    }
    row->plan = plan_for_template(g_steal_pointer(&template), planner->dialect, NULL);
    row->plan->statements_vary = true;
    g_ptr_array_add(batch->plans, row->plan);
    return ROW_READY;
}

static RowPlanning plan_template(Planner *planner, KnownRecord known, Row *row, Fault **fault)
{
    CachedShape *cached = known.cached;
    if (!cached->template_plan) {
        Template *template = parse_template(planner, fault);
        if (!template)
            return ROW_FATAL;
        cached->template_plan = plan_for_template(template, planner->dialect, known.record->shape);
        cached->template_plan->must_find_row = planner->options->no_match == NO_MATCH_REJECT;
    }
    row->plan = cached->template_plan;
    return ROW_READY;
}

static RowPlanning choose_target(Planner *planner, const CachedShape *cached, const Record *record,
                                 Target **target, Fault **fault)
{
    const WriteOptions *options = planner->options;
    bool record_says = options->table_field && (cached->table_field >= 0 || !options->table);
    *target = planner->target;
    if (!record_says && *target)
        return ROW_READY;

    const char *name = options->table;
    if (record_says) {
        const Value *value =
            control_value(record, cached->table_field, "table_field", options->table_field, fault);
        if (!value)
            return ROW_BAD;
        if (value->kind == VALUE_NULL || !g_utf8_validate_len(value->data, value->size, NULL)) {
            fault_set(fault, FAULT_BAD_VALUE, "the record names no table");
            (*fault)->column = g_strdup(options->table_field);
            return ROW_BAD;
        }
        g_string_truncate(planner->table_name, 0);
        name = g_string_append_len(planner->table_name, value->data, value->size)->str;
    } else if (!name) {
        fault_set(fault, FAULT_BAD_REQUEST, "the request names no table");
        return ROW_FATAL;
    }

    if ((*target = target_set_find(planner->targets, name)))
        return ROW_READY;
    if (!planner->idle)
        return ROW_NEEDS_IDLE;
    if ((*target = target_set_open(planner->targets, name, fault)))
        return ROW_READY;
    return record_says && (*fault)->code == FAULT_UNKNOWN_TABLE ? ROW_BAD : ROW_FATAL;
}

static RowPlanning find_plan(const Planner *planner, KnownRecord known, Target *target,
                             Action action, PlanVariant variant, Row *row, Fault **fault)
{
    CachedShape *cached = known.cached;
    for (guint i = 0; i < cached->table_plans->len; i++) {
        row->plan = cached->table_plans->pdata[i];
        if (row->plan->target == target && row->plan->change.action == action &&
            row->plan->variant.unavailable == variant.unavailable &&
            row->plan->variant.doubts_version == variant.doubts_version &&
            row->plan->variant.lacks_identity == variant.lacks_identity)
            return ROW_READY;
    }
    row->plan = plan_for_table(target, action, known.record->shape, cached->roles, variant, fault);
    if (!row->plan)
        return ROW_FATAL;
    plan_allow_regrouping(row->plan, planner->dialect);
    g_ptr_array_add(cached->table_plans, row->plan);
    return ROW_READY;
}

/* Replaces `*known` with the row's record as it is for this target, which may be NULL. */
static RowPlanning shape_record(Planner *planner, Target *target, Batch *batch, const Row *row,
                                KnownRecord *known, Fault **fault)
{
    if (!planner->shapers)
        planner->shapers = shaper_set_new(planner->shaping, planner->options, planner->limits);
    if (shaper_set_apply(planner->shapers, target, row->record, chunk_arena(batch->chunk), known,
                         fault))
        return ROW_READY;
    if (fault_blame(*fault) == BLAME_DATA)
        return ROW_BAD;
    (*fault)->record = record_number_in_body(row->record);
    (*fault)->line = row->record->line;
    return ROW_FATAL;
}

/* Once one record of a shape does, all do, so that their rows share a plan and go together. */
static bool needs_flattening(const Planner *planner, Plan *plan, const Record *record)
{
    for (guint i = 0; i < plan->homeless->len && !plan->is_superseded; i++) {
        Value value = record->values[g_array_index(plan->homeless, guint, i)];
        plan->is_superseded = shaping_may_flatten(planner->shaping, value);
    }
    return plan->is_superseded;
}

/* Unless an option shapes every record, only one with a field that has no column needs it. */
static RowPlanning find_first_plan(Planner *planner, Target *target, Action action, Batch *batch,
                                   KnownRecord *known, Row *row, Fault **fault)
{
    RowPlanning state = ROW_READY;
    if (!planner->shaping->changes_every_record) {
        state = find_plan(planner, *known, target, action, (PlanVariant){ 0 }, row, fault);
        if (state != ROW_READY || !needs_flattening(planner, row->plan, row->record))
            return state;
        row->plan = NULL;
    }
    if (known->record == row->record || target != planner->target)
        state = shape_record(planner, target, batch, row, known, fault);
    return state == ROW_READY
               ? find_plan(planner, *known, target, action, (PlanVariant){ 0 }, row, fault)
               : state;
}

static RowPlanning plan_change(Planner *planner, Action action, Batch *batch, KnownRecord *known,
                               Row *row, Fault **fault)
{
    PlanVariant variant = { 0 };
    Target *target;
    RowPlanning state = choose_target(planner, known->cached, known->record, &target, fault);
    if (state == ROW_READY)
        state = find_first_plan(planner, target, action, batch, known, row, fault);
    if (state == ROW_READY && planner->mapped_paths && action != ACTION_DELETE)
        path_watch_note(planner->mapped_paths, known->record->shape, &known->cached->noted_for);
    if (state != ROW_READY || row->plan->fault)
        return state;
    const Record *record = known->record;
    int identity = row->plan->identity_field;
    if (identity != NO_FIELD && record->values[identity].kind == VALUE_NULL) {
        variant = (PlanVariant){ .lacks_identity = true, .identity_field = (guint)identity };
        state = find_plan(planner, *known, target, action, variant, row, fault);
    }
    if (state != ROW_READY || row->plan->fault || (!record->unavailable && !record->doubts))
        return state;

    const FieldRole *roles =
        record->unavailable ? shape_cache_find(planner->shapes, record->unavailable)->roles : NULL;
    if (!change_event_check(record, row->plan, roles, &variant, fault))
        return ROW_BAD;
    return find_plan(planner, *known, target, action, variant, row, fault);
}

/* After an envelope, a tombstone only repeats a delete. After flattened rows it may be the one. */
static RowPlanning plan_tombstone_without_table(const Planner *planner, Fault **fault)
{
    if (planner->options->input.event_fields)
        return ROW_READY;
    fault_set(fault, FAULT_MISSING_KEY, "the tombstone does not say from which table to delete");
    fault_hint(fault, "have Debezium send deletes as rows, and no tombstones");
    return ROW_BAD;
}

static RowPlanning convert_row(Planner *planner, const CachedShape *cached, const Record *record,
                               Arena *arena, Row *row, Fault **fault)
{
    Plan *plan = row->plan;
    if (planner->conventions && plan->target && !plan->conventions)
        convention_set_attach(planner->conventions,
                              cached->table_field >= 0 ? planner->table_name->str : NULL, plan);

    Cell *cells = plan_convert(plan, record, planner->converter, arena, fault);
    if (planner->conventions && !convention_set_check(planner->conventions, fault))
        return ROW_FATAL;
    if (!cells || !plan_normalize_keys(plan, planner->dialect, cells, arena, fault))
        return ROW_BAD;
    row->cells = cells;
    return ROW_READY;
}

static RowPlanning plan_row(Planner *planner, Batch *batch, Row *row, Fault **fault)
{
    const Record *record = row->record;
    row->fault = record->fault;
    if (record->fault || record->event == EVENT_SKIP || record->number <= planner->records_done)
        return ROW_READY;

    KnownRecord known = { record };
    RowPlanning state = ROW_READY;
    if (planner->shaping->changes_every_record)
        state = shape_record(planner, planner->target, batch, row, &known, fault);
    else
        known.cached = shape_cache_find(planner->shapes, record->shape);
    if (state != ROW_READY)
        return state;
    if (record->is_tombstone && planner->options->table_field && known.cached->table_field < 0)
        return plan_tombstone_without_table(planner, fault);
    StatementType type;
    if (!choose_type(planner, known.cached, known.record, &type, fault))
        return ROW_BAD;

    if (type != STATEMENT_SQL && planner->follows_sql)
        return ROW_NEEDS_IDLE;
    if (type != STATEMENT_SQL) {
        state = plan_change(planner, (Action)type, batch, &known, row, fault);
    } else if (planner->options->sql) {
        state = plan_template(planner, known, row, fault);
    } else {
        state = plan_sql_field(planner, known, batch, row, fault);
        planner->follows_sql = true;
    }
    if (state != ROW_READY || (row->fault = row->plan->fault))
        return state;
    return convert_row(planner, known.cached, known.record, chunk_arena(batch->chunk), row, fault);
}

static bool holds_too_many_plans(const Planner *planner)
{
    return shape_cache_is_full(planner->shapes) ||
           (planner->shapers && shaper_set_is_full(planner->shapers));
}

static void drop_stale_plans(Planner *planner)
{
    if (planner->follows_sql || holds_too_many_plans(planner)) {
        shape_cache_clear(planner->shapes);
        g_clear_pointer(&planner->shapers, shaper_set_free);
    }
    if (planner->follows_sql) {
        target_set_clear(planner->targets);
        planner->target = NULL;
        planner->follows_sql = false;
    }
}

PlannerStatus planner_plan(Planner *planner, Batch *batch, const RecordCursor *cursor, bool idle,
                           Fault **fault)
{
    if (batch->rows->len == 0)
        shape_cache_start_chunk(planner->shapes);
    planner->idle = idle;
    if (idle)
        drop_stale_plans(planner);
    converter_set_traits(planner->converter, cursor->traits);

    size_t count;
    const Record *records = chunk_records(batch->chunk, &count);
    for (size_t i = batch->rows->len; i < count; i++) {
        if (holds_too_many_plans(planner))
            return PLANNED_UNTIL_IDLE;
        Row row = { .record = &records[i] };
        Fault *failure = NULL;
        RowPlanning state = plan_row(planner, batch, &row, &failure);
        if (state == ROW_NEEDS_IDLE)
            return PLANNED_UNTIL_IDLE;
        if (state == ROW_FATAL) {
            fault_pass(fault, failure);
            return PLANNING_FAILED;
        }
        if (state == ROW_BAD) {
            row.fault = failure;
            g_ptr_array_add(batch->faults, failure);
        }
        g_array_append_val(batch->rows, row);
    }
    planner->has_planned_all = cursor->at_end;
    return PLANNED_ALL;
}
