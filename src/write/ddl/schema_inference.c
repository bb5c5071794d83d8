#include "src/write/ddl/schema_inference.h"

#include "src/write/plan/request_records.h"
#include "src/write/plan/shape_cache.h"

enum {
    CHUNK_BYTES = 256 * 1024,
    /* Input in which every record has names of its own is a mistake, and must not fill memory. */
    MOST_TABLES = 1000,
    MOST_NEW_COLUMNS = 10000,
};

typedef struct {
    const DdlContext *ddl;
    Converter *converter;
    GPtrArray *tables;
    GHashTable *tables_by_name;
    guint new_columns;
} SchemaInference;

/* What is known of one shape of record, for as long as its records go to one table. */
typedef struct {
    FieldRole *roles;
    int table_field;
    const InferredTable *inferred;
    NewColumn **columns; /* by field; NULL where the field needs none */
} ShapeColumns;

static void new_column_free(void *data)
{
    NewColumn *column = data;
    g_free(column->name);
    g_free(column);
}

static void inferred_table_free(void *data)
{
    InferredTable *inferred = data;
    name_index_free(inferred->names);
    g_ptr_array_unref(inferred->columns);
    g_clear_pointer(&inferred->existing, table_unref);
    g_free(inferred->name);
    g_free(inferred);
}

static bool may_grow(const SchemaInference *inference, const InferredTable *inferred)
{
    return inferred->existing ? inference->ddl->options->add_columns
                              : inference->ddl->options->create_table;
}

static NewColumn *add_column(SchemaInference *inference, InferredTable *inferred, const char *name)
{
    NewColumn *column = g_new0(NewColumn, 1);
    column->name = g_strdup(name);
    g_ptr_array_add(inferred->columns, column);
    name_index_add(inferred->names, column->name);
    inference->new_columns++;
    return column;
}

static InferredTable *inferred_table_new(SchemaInference *inference, const char *name,
                                         Table *existing)
{
    InferredTable *inferred = g_new(InferredTable, 1);
    *inferred =
        (InferredTable){ g_strdup(name), existing, g_ptr_array_new_with_free_func(new_column_free),
                         name_index_new() };
    for (guint i = 0; existing && i < existing->columns->len; i++)
        name_index_add(inferred->names, table_column(existing, i)->name);
    if (!may_grow(inference, inferred))
        return inferred;

    const DdlContext *ddl = inference->ddl;
    for (guint i = 0; i < ddl->stated->columns->len; i++) {
        const Column *stated = table_column(ddl->stated, i);
        if (!existing || field_map_match(&ddl->map, inferred->names, stated->name) == NAME_UNKNOWN)
            add_column(inference, inferred, stated->name)->stated = stated;
    }
    const char *rest = ddl->options->rest_column;
    if (rest && name_index_find(inferred->names, rest) == NAME_UNKNOWN) {
        NewColumn *column = add_column(inference, inferred, rest);
        type_guess_add(&column->guess, inference->converter, (Value){ "{}", 2, VALUE_OBJECT },
                       NULL);
    }
    return inferred;
}

static InferredTable *find_table(SchemaInference *inference, const char *name, Fault **fault)
{
    const DdlContext *ddl = inference->ddl;
    InferredTable *inferred = g_hash_table_lookup(inference->tables_by_name, name);
    if (inferred)
        return inferred;

    /* The catalog ignores case where it must, so a missing table is one table in any case. */
    for (guint i = 0; i < inference->tables->len; i++) {
        inferred = inference->tables->pdata[i];
        if (!inferred->existing && g_ascii_strcasecmp(inferred->name, name) == 0)
            return inferred;
    }
    if (inference->tables->len == MOST_TABLES) {
        fault_set(fault, FAULT_TOO_LARGE, "the records name more than %d tables", MOST_TABLES);
        return NULL;
    }
    g_autoptr(Fault) failure = NULL;
    TableName place = { ddl->options->catalog, ddl->options->schema, name };
    Table *existing =
        schema_cache_describe(ddl->cache, ddl->connection, &place, FRESHNESS_CHECKED, &failure);
    if (!existing && failure->code != FAULT_UNKNOWN_TABLE) {
        fault_pass(fault, g_steal_pointer(&failure));
        return NULL;
    }
    inferred = inferred_table_new(inference, name, existing);
    g_ptr_array_add(inference->tables, inferred);
    g_hash_table_insert(inference->tables_by_name, inferred->name, inferred);
    return inferred;
}

static NewColumn *column_for(SchemaInference *inference, InferredTable *inferred,
                             const Shape *shape, const char *field)
{
    const char *mapped_to;
    int position = field_map_find(&inference->ddl->map, inferred->names, field, &mapped_to);
    const char *name = mapped_to ? mapped_to : field;
    int old_count = inferred->existing ? (int)inferred->existing->columns->len : 0;
    if (position == NAME_UNKNOWN)
        return *name ? add_column(inference, inferred, name) : NULL;
    if (position == NAME_AMBIGUOUS)
        return NULL;

    NewColumn *column =
        position < old_count ? NULL : inferred->columns->pdata[position - old_count];
    const char *found = column ? column->name : table_column(inferred->existing, position)->name;
    if (g_str_equal(found, name))
        return column;
    if (column && !inference->ddl->options->translate_field_names)
        return add_column(inference, inferred, name);
    /* In a record that also has a field a_b, a field ab needs a column of its own. */
    for (guint i = 0; !mapped_to && i < shape->count; i++) {
        if (g_str_equal(shape->names[i], found))
            return add_column(inference, inferred, name);
    }
    return column;
}

static void assign_columns(SchemaInference *inference, ShapeColumns *fields,
                           InferredTable *inferred, const Shape *shape)
{
    fields->inferred = inferred;
    for (guint i = 0; i < shape->count; i++) {
        FieldRole role = fields->roles[i];
        bool wanted =
            may_grow(inference, inferred) && (role == FIELD_DATA || role == FIELD_OPTIONAL);
        fields->columns[i] =
            wanted ? column_for(inference, inferred, shape, shape->names[i]) : NULL;
    }
}

/* NULL for a record that names no table, which the planner will reject. */
static char *table_of(const SchemaInference *inference, const ShapeColumns *fields,
                      const Record *record)
{
    if (fields->table_field < 0)
        return g_strdup(inference->ddl->options->table);
    Value value = record->values[fields->table_field];
    bool is_name = value.kind != VALUE_NULL && value.size > 0 &&
                   g_utf8_validate_len(value.data, value.size, NULL);
    return is_name ? g_strndup(value.data, value.size) : NULL;
}

static bool take_record(SchemaInference *inference, ShapeColumns *fields, const Record *record,
                        Arena *scratch, Fault **fault)
{
    if (!fields->inferred || fields->table_field >= 0) {
        g_autofree char *table = table_of(inference, fields, record);
        InferredTable *inferred = table ? find_table(inference, table, fault) : NULL;
        if (!inferred)
            return !table;
        if (inferred != fields->inferred)
            assign_columns(inference, fields, inferred, record->shape);
    }
    for (guint i = 0; i < record->shape->count; i++) {
        if (fields->columns[i] && !fields->columns[i]->stated)
            type_guess_add(&fields->columns[i]->guess, inference->converter, record->values[i],
                           scratch);
    }
    return inference->new_columns <= MOST_NEW_COLUMNS ||
           fault_set(fault, FAULT_TOO_LARGE, "the records need more than %d new columns",
                     MOST_NEW_COLUMNS);
}

static bool take_chunk(SchemaInference *inference, Chunk *chunk, Fault **fault)
{
    Arena *arena = chunk_arena(chunk);
    g_autofree ShapeColumns *shapes = g_new0(ShapeColumns, chunk_shape_count(chunk));
    size_t count;
    const Record *records = chunk_records(chunk, &count);

    for (size_t i = 0; i < count; i++) {
        const Record *record = &records[i];
        const Shape *shape = record->shape;
        ShapeColumns *fields = &shapes[shape->position];
        if (record->fault || record->event == EVENT_SKIP)
            continue;
        if (!fields->columns) {
            CachedShape cached = { .roles = arena_alloc(arena, shape->count * sizeof(FieldRole)) };
            cached_shape_find_roles(&cached, shape, inference->ddl->options);
            *fields =
                (ShapeColumns){ cached.roles, cached.table_field,
                                .columns = arena_alloc(arena, shape->count * sizeof(NewColumn *)) };
        }
        if (!take_record(inference, fields, record, arena, fault))
            return false;
    }
    return !inference->ddl->request->cancelled ||
           fault_set(fault, FAULT_UNAVAILABLE, "the request was cancelled");
}

static bool read_body(SchemaInference *inference, const InferredTable *named, Fault **fault)
{
    const WriteRequest *request = inference->ddl->request;
    const Table *known = named && named->existing ? named->existing : inference->ddl->stated;
    g_autoptr(GHashTable) expected =
        known->columns->len > 0 ? field_map_expected_fields(&inference->ddl->map, known) : NULL;
    g_autoptr(RecordCursor) cursor = request_records_open(request, expected, NULL, fault);
    g_autoptr(Chunk) chunk = chunk_new();
    while (cursor && !cursor->at_end) {
        g_autoptr(Fault) unreadable = NULL;
        chunk_clear(chunk);
        record_cursor_read(cursor, chunk, CHUNK_BYTES, &unreadable);
        converter_set_traits(inference->converter, cursor->traits);
        if (!take_chunk(inference, chunk, fault))
            return false;
        /* With on_error=commit, the records so far are written before the request fails. */
        if (unreadable)
            return request->options.on_error == ON_ERROR_COMMIT ||
                   fault_pass(fault, g_steal_pointer(&unreadable));
    }
    return cursor != NULL;
}

static bool infer_tables(SchemaInference *inference, Fault **fault)
{
    const WriteOptions *options = inference->ddl->options;
    const InferredTable *named = NULL;
    if (options->table && !(named = find_table(inference, options->table, fault)))
        return false;
    bool needs_nothing = named && !may_grow(inference, named) && !options->table_field;
    return needs_nothing || read_body(inference, named, fault);
}

GPtrArray *schema_inference_run(const DdlContext *ddl, Fault **fault)
{
    const char *time_zone = schema_cache_settings(ddl->cache)->database_time_zone;
    g_autoptr(Converter) converter = converter_new(&ddl->options->values, time_zone, fault);
    g_autoptr(GPtrArray) tables = g_ptr_array_new_with_free_func(inferred_table_free);
    g_autoptr(GHashTable) by_name = g_hash_table_new(g_str_hash, g_str_equal);
    if (!converter || !infer_tables(&(SchemaInference){ ddl, converter, tables, by_name }, fault))
        return NULL;
    return g_steal_pointer(&tables);
}
