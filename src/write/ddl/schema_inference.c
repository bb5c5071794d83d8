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
    int64_t records_read;
    int64_t bad_records;
    Fault *first_bad;      /* these two are faults of bad records, or NULL */
    Fault *fatal;          /* that of the first one past max_errors */
    int64_t bad_with_code; /* the number of the first that source_has_numeric_code, or 0 */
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
        return add_column(inference, inferred, name);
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

static void take_bad_record(SchemaInference *inference, const Record *record)
{
    const WriteOptions *options = inference->ddl->options;
    if (!inference->bad_with_code && source_has_numeric_code(record->source))
        inference->bad_with_code = record->number;
    if (record->number <= options->skip)
        return;
    if (!inference->first_bad)
        inference->first_bad = fault_copy(record->fault);
    if (inference->bad_records++ == options->max_errors)
        inference->fatal = fault_copy(record->fault);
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
        if (record->fault)
            take_bad_record(inference, record);
        if (record->fault || record->event == EVENT_SKIP)
            continue;
        inference->records_read++;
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
        if (inference->fatal && request->options.on_error != ON_ERROR_COMMIT)
            return true;
        /* With on_error=commit, the records so far are written before the request fails. */
        if (unreadable && request->options.on_error == ON_ERROR_COMMIT && inference->records_read)
            return true;
        if (unreadable)
            return fault_pass(fault, g_steal_pointer(&unreadable));
    }
    return cursor != NULL;
}

static bool fail_for_no_columns(SchemaInference *inference, const InferredTable *named,
                                Fault **fault)
{
    if (inference->first_bad)
        return fault_pass(fault, g_steal_pointer(&inference->first_bad));
    if (inference->records_read > 0)
        fault_set(fault, FAULT_UNKNOWN_TABLE, "no record has a field to make table %s from",
                  QUOTED(named->name));
    else
        fault_set(fault, FAULT_UNKNOWN_TABLE, "there is no record to make table %s from",
                  QUOTED(named->name));
    return fault_hint(fault, "column_types can state its columns");
}

/* A reject is sent again once it is mended, and 00501 must not then become 501. */
static void doubt_new_columns(const SchemaInference *inference)
{
    for (guint i = 0; i < inference->tables->len; i++) {
        const InferredTable *inferred = inference->tables->pdata[i];
        for (guint k = 0; k < inferred->columns->len; k++) {
            NewColumn *column = inferred->columns->pdata[k];
            column->guess.doubted_by = inference->bad_with_code;
        }
    }
}

static bool infer_tables(SchemaInference *inference, Fault **fault)
{
    const WriteOptions *options = inference->ddl->options;
    const InferredTable *named = NULL;
    if (options->table && !(named = find_table(inference, options->table, fault)))
        return false;
    bool needs_nothing = named && !may_grow(inference, named) && !options->table_field;
    if (needs_nothing)
        return true;
    if (!read_body(inference, named, fault))
        return false;

    if (inference->fatal && inference->new_columns > 0 && options->on_error != ON_ERROR_COMMIT)
        return fault_pass(fault, g_steal_pointer(&inference->fatal));
    bool must_create = named && !named->existing && options->create_table && !options->table_field;
    if (must_create && named->columns->len == 0)
        return fail_for_no_columns(inference, named, fault);
    doubt_new_columns(inference);
    return true;
}

GPtrArray *schema_inference_run(const DdlContext *ddl, Fault **fault)
{
    const char *time_zone = schema_cache_settings(ddl->cache)->database_time_zone;
    g_autoptr(Converter) converter = converter_new(&ddl->options->values, time_zone, fault);
    g_autoptr(GPtrArray) tables = g_ptr_array_new_with_free_func(inferred_table_free);
    g_autoptr(GHashTable) by_name = g_hash_table_new(g_str_hash, g_str_equal);
    SchemaInference inference = { ddl, converter, tables, by_name };
    bool inferred = converter && infer_tables(&inference, fault);
    fault_clear(&inference.first_bad);
    fault_clear(&inference.fatal);
    return inferred ? g_steal_pointer(&tables) : NULL;
}
