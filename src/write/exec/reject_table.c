#include "src/write/exec/reject_table.h"

#include <inttypes.h>

#include "src/write/ddl/internal_table.h"
#include "src/write/exec/single_row.h"
#include "src/write/plan/target_set.h"

typedef enum {
    REJECTED_AT,
    TABLE_NAME,
    RECORD,
    LINE,
    COLUMN_NAME,
    CODE,
    MESSAGE,
    DATA,
    FIELD_COUNT,
} RejectField;

static const InternalColumn columns[FIELD_COUNT] = {
    [REJECTED_AT] = { "rejected_at", TYPE_INSTANT },
    [TABLE_NAME] = { "table_name", TYPE_TEXT, .nullable = true },
    [RECORD] = { "record", TYPE_INTEGER },
    [LINE] = { "line", TYPE_INTEGER, .nullable = true },
    [COLUMN_NAME] = { "column_name", TYPE_TEXT, .nullable = true },
    [CODE] = { "code", TYPE_TEXT, .max_chars = 64 },
    [MESSAGE] = { "message", TYPE_TEXT },
    [DATA] = { "data", TYPE_TEXT },
};

/* Each reject is written as a record, so that the columns may have any types that can hold it. */
struct RejectTable {
    Connection *connection;
    SchemaCheck *check;
    const char *default_table;
    WriteOptions options;
    TargetSet *targets;
    Plan *plan;
    Converter *converter;
    Arena *arena;
};

static Plan *plan_insert(Target *target, Fault **fault)
{
    const char *names[FIELD_COUNT];
    FieldRole roles[FIELD_COUNT];
    for (size_t i = 0; i < FIELD_COUNT; i++) {
        names[i] = columns[i].name;
        roles[i] = FIELD_OPTIONAL;
    }
    g_autoptr(Plan) plan = plan_for_table(target, ACTION_INSERT, &(Shape){ FIELD_COUNT, names },
                                          roles, (PlanVariant){ 0 }, fault);
    if (!plan || !plan->fault)
        return g_steal_pointer(&plan);
    fault_set(fault, FAULT_BAD_REQUEST, "reject_table: %s", plan->fault->message);
    return NULL;
}

static Table *find_or_create(Connection *connection, SchemaCache *cache, const char *name,
                             bool may_create, Fault **fault)
{
    const char *setting = schema_cache_settings(cache)->tenant_column;
    g_autofree char *tenant = setting ? tenant_column_name(setting) : NULL;
    InternalColumn all[FIELD_COUNT + 2] = {
        [FIELD_COUNT] = { tenant, TYPE_TEXT, (int)tenant_column_definition.type.max_chars }
    };

    memcpy(all, columns, FIELD_COUNT * sizeof *all);
    return internal_table_open(connection, cache, &(TableName){ .name = name }, all, may_create,
                               fault);
}

RejectTable *reject_table_open(Connection *connection, SchemaCache *cache,
                               const WriteOptions *options, bool may_create, SchemaCheck *check,
                               Fault **fault)
{
    const char *name = options->reject_table;
    g_autoptr(Table) described = find_or_create(connection, cache, name, may_create, fault);
    if (!described)
        return NULL;

    g_autoptr(RejectTable) table = g_new0(RejectTable, 1);
    table->connection = connection;
    table->check = check;
    table->default_table = options->table;
    table->arena = arena_new();
    options_init(write_options, &table->options);
    table->targets =
        target_set_new(connection, cache, &table->options, FRESHNESS_CACHED, NULL, NULL);
    table->converter = converter_new(&table->options.values,
                                     schema_cache_settings(cache)->database_time_zone, fault);
    if (!table->converter)
        return NULL;
    Target *target = target_set_open(table->targets, name, fault);
    if (!target || !(table->plan = plan_insert(target, fault)))
        return NULL;
    schema_check_add(check, &(TableName){ .name = name }, target->table, false);
    return g_steal_pointer(&table);
}

void reject_table_free(RejectTable *table)
{
    g_clear_pointer(&table->plan, plan_free);
    g_clear_pointer(&table->converter, converter_free);
    target_set_free(table->targets);
    arena_free(table->arena);
    g_free(table);
}

static Value value_or_null(ValueKind kind, const char *text)
{
    return text ? value_of(span_of(text), kind) : (Value){ .kind = VALUE_NULL };
}

bool reject_table_add(RejectTable *table, const Row *row, const Fault *cause, Fault **fault)
{
    if (!schema_check_table(table->check, table->plan->change.table, fault))
        return false;

    g_autoptr(GDateTime) now = g_date_time_new_now_utc();
    g_autofree char *time = g_date_time_format(now, "%FT%TZ");
    g_autofree char *record = g_strdup_printf("%" PRId64, cause->record);
    g_autofree char *line = cause->line ? g_strdup_printf("%" PRId64, cause->line) : NULL;
    g_autoptr(GString) data = g_string_new(NULL);
    record_append_json(data, record_as_read(row->record));
    const Table *target = row->plan ? row->plan->change.table : NULL;

    const Value values[FIELD_COUNT] = {
        [REJECTED_AT] = value_or_null(VALUE_STRING, time),
        [TABLE_NAME] = value_or_null(VALUE_STRING, target ? target->name : table->default_table),
        [RECORD] = value_or_null(VALUE_NUMBER, record),
        [LINE] = value_or_null(VALUE_NUMBER, line),
        [COLUMN_NAME] = value_or_null(VALUE_STRING, cause->column),
        [CODE] = value_or_null(VALUE_STRING, fault_code_name(cause->code)),
        [MESSAGE] = value_or_null(VALUE_STRING, cause->message),
        [DATA] = value_or_null(*data->str == '{' ? VALUE_OBJECT : VALUE_STRING, data->str),
    };
    arena_clear(table->arena);
    g_autoptr(Fault) failure = NULL;
    Row entry = { .plan = table->plan,
                  .cells = plan_convert(table->plan, &(Record){ .values = values },
                                        table->converter, table->arena, &failure) };
    if (entry.cells && single_row_write(table->connection, &entry, NULL, &failure))
        return true;
    fault_blame_sql(failure);
    fault_prefix(&failure, "reject_table: ");
    return fault_pass(fault, g_steal_pointer(&failure));
}
