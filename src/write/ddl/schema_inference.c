#include "src/write/ddl/schema_inference.h"

#include "src/record/json/exports.h"
#include "src/record/shape/shaper.h"
#include "src/write/plan/request_records.h"
#include "src/write/plan/shape_cache.h"

enum {
    CHUNK_BYTES = 256 * 1024,
    /* Input in which every record has names of its own is a mistake, and must not fill memory. */
    MOST_TABLES = 1000,
    MOST_NEW_COLUMNS = 10000,
    MOST_NESTED_KEYS = 50000,
};

typedef struct {
    const DdlContext *ddl;
    Converter *converter;
    const Shaping *shaping;
    /* From the first reading, if this is the second: the same tables, with their objects whole. */
    const GPtrArray *earlier_tables;
    GPtrArray *tables;
    GHashTable *tables_by_name;
    CensusContext census;
    guint new_columns;
    int64_t records_read;
    int64_t bad_records;
    Fault *first_bad;       /* these two are faults of bad records, or NULL */
    Fault *fatal;           /* that of the first one past max_errors */
    int64_t bad_with_code;  /* the number of the first that source_has_numeric_code, or 0 */
    WrappedRecords wrapped; /* in the first record */
} SchemaInference;

/* What is known of one shape of record, for as long as its records go to one table. */
typedef struct {
    FieldRole *roles;
    int table_field;
    InferredTable *inferred;
    NewColumn **columns; /* by field; NULL where the field needs none */
} ShapeColumns;

/* For one chunk: a shaper, and the shapes that it has given. */
typedef struct {
    const DdlContext *ddl;
    const InferredTable *earlier; /* which objects it flattens, or NULL for none */
    Shaper *shaper;               /* NULL for the records as they were read */
    GArray *shapes;               /* of ShapeColumns, by position */
} ShapeView;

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
    inferred = inferred_table_new(ddl, inference->converter, name, existing);
    inference->new_columns += inferred->columns->len;
    g_ptr_array_add(inference->tables, inferred);
    g_hash_table_insert(inference->tables_by_name, inferred->name, inferred);
    return inferred;
}

static FieldUse find_use(void *context, const FieldNode *field)
{
    const ShapeView *view = context;
    return view->earlier ? inferred_table_find_use(view->earlier, view->ddl, field) : USE_WHOLE;
}

static ShapeView *shape_view_new(const SchemaInference *inference, bool shapes,
                                 const InferredTable *earlier)
{
    const DdlContext *ddl = inference->ddl;
    ShapeView *view = g_new(ShapeView, 1);
    *view = (ShapeView){ ddl, earlier, .shapes = g_array_new(false, true, sizeof(ShapeColumns)) };
    if (shapes)
        view->shaper =
            shaper_new(&inference->shaping->rules, &(ColumnGuide){ find_use, .context = view },
                       ddl->request->limits);
    return view;
}

static void shape_view_free(ShapeView *view)
{
    g_clear_pointer(&view->shaper, shaper_free);
    g_array_unref(view->shapes);
    g_free(view);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ShapeView, shape_view_free)

/* Replaces `*record` with the view's. NULL for one that the planner will refuse. */
static ShapeColumns *view_record(ShapeView *view, const Record **record, Arena *arena)
{
    if (view->shaper && !(*record = shaper_apply(view->shaper, *record, arena, NULL)))
        return NULL;
    const Shape *shape = (*record)->shape;
    if (shape->position >= view->shapes->len)
        g_array_set_size(view->shapes, shape->position + 1);
    ShapeColumns *fields = &g_array_index(view->shapes, ShapeColumns, shape->position);
    if (!fields->columns) {
        CachedShape cached = { .roles = arena_alloc(arena, shape->count * sizeof(FieldRole)) };
        cached_shape_find_roles(&cached, shape, view->ddl->options);
        *fields =
            (ShapeColumns){ cached.roles, cached.table_field,
                            .columns = arena_alloc(arena, shape->count * sizeof(NewColumn *)) };
    }
    return fields;
}

/* `views` has those made so far, by table. Both readings meet the tables in the same order. */
static ShapeView *flattening_view(const SchemaInference *inference, GHashTable *views,
                                  InferredTable *inferred)
{
    ShapeView *view = g_hash_table_lookup(views, inferred);
    if (view)
        return view;
    guint position;
    g_ptr_array_find(inference->tables, inferred, &position);
    const GPtrArray *earlier = inference->earlier_tables;
    view =
        shape_view_new(inference, true, position < earlier->len ? earlier->pdata[position] : NULL);
    g_hash_table_insert(views, inferred, view);
    return view;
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

static void take_declared_types(const SchemaInference *inference, NewColumn *const *columns,
                                const Shape *shape)
{
    for (guint i = 0; inference->census.declared_types && i < shape->count; i++) {
        if (!columns[i])
            continue;
        const FieldNode *node = shape_node(shape, i);
        const char *path = node ? node->name : shape->names[i];
        const DeclaredField *declared = NULL;
        if (shape_origin(shape, i) != ORIGIN_SET) {
            declared = g_hash_table_lookup(inference->census.declared_types, path);
            object_census_declare(&columns[i]->census, path, &inference->census);
        }
        declared_guess_add_field(&columns[i]->declared, declared);
    }
}

static void take_values(SchemaInference *inference, InferredTable *inferred, ShapeColumns *fields,
                        const Record *record, Arena *scratch)
{
    if (fields->inferred != inferred) {
        guint count_before = inferred->columns->len;
        inferred_table_assign(inferred, inference->ddl, record->shape, fields->roles,
                              fields->columns);
        inference->new_columns += inferred->columns->len - count_before;
        fields->inferred = inferred;
        take_declared_types(inference, fields->columns, record->shape);
    }
    for (guint i = 0; i < record->shape->count; i++) {
        NewColumn *column = fields->columns[i];
        if (!column || column->stated)
            continue;
        Value value = record->values[i];
        declared_guess_add(&column->declared, inference->converter, value, scratch);
        type_guess_add(&column->guess, inference->converter, value, scratch);
        if (inference->earlier_tables)
            continue;
        const FieldNode *node = shape_node(record->shape, i);
        /* A flat format's null stands for no object, and an option's value is not taken apart. */
        if (inference->shaping->rules.nested == NESTED_NONE ||
            (node && (node->set || node->is_read)))
            column->census.has_other_values = true;
        else
            object_census_add(&column->census, value, &inference->census, scratch);
    }
}

static bool take_record(SchemaInference *inference, ShapeView *whole, GHashTable *views,
                        const Record *as_read, Arena *scratch, Fault **fault)
{
    const Record *record = as_read;
    ShapeColumns *fields = view_record(whole, &record, scratch);
    if (!fields)
        return true;
    InferredTable *inferred = fields->table_field < 0 ? fields->inferred : NULL;
    if (!inferred) {
        g_autofree char *table = table_of(inference, fields, record);
        if (!table || !(inferred = find_table(inference, table, fault)))
            return !table;
    }
    if (!inferred_table_may_grow(inferred, inference->ddl->options))
        return true;

    if (inference->earlier_tables) {
        fields->inferred = inferred;
        record = as_read;
        fields = view_record(flattening_view(inference, views, inferred), &record, scratch);
    }
    if (fields)
        take_values(inference, inferred, fields, record, scratch);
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

/* Whoever says how to shape the records knows what they are. */
static bool may_be_wrapper(const WriteOptions *options)
{
    bool is_shaped = options->map || options->drop || options->script || options->column_types ||
                     options->rest_column || options->record_column;
    return !is_shaped && !options->input.stream;
}

static bool take_chunk(SchemaInference *inference, Chunk *chunk, Fault **fault)
{
    Arena *arena = chunk_arena(chunk);
    g_autoptr(ShapeView) whole =
        shape_view_new(inference, inference->shaping->changes_every_record, NULL);
    g_autoptr(GHashTable) views =
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)shape_view_free);
    size_t count;
    const Record *records = chunk_records(chunk, &count);

    for (size_t i = 0; i < count; i++) {
        const Record *record = &records[i];
        if (record->fault)
            take_bad_record(inference, record);
        if (record->fault || record->event == EVENT_SKIP)
            continue;
        if (inference->records_read++ == 0 && may_be_wrapper(inference->ddl->options))
            inference->wrapped = json_find_wrapped_records(record, &inference->ddl->options->input);
        if (!take_record(inference, whole, views, record, arena, fault))
            return false;
    }
    return write_request_check_not_cancelled(inference->ddl->request, fault);
}

static bool read_body(SchemaInference *inference, const InferredTable *named, Fault **fault)
{
    const WriteRequest *request = inference->ddl->request;
    const Table *known = named && named->existing ? named->existing : inference->ddl->stated;
    g_autoptr(GHashTable) expected =
        known->columns->len > 0 ? field_map_expected_fields(&inference->ddl->map, known) : NULL;
    g_autoptr(RecordCursor) cursor =
        request_records_open(request, inference->shaping, expected, fault);
    g_autoptr(Chunk) chunk = chunk_new();
    while (cursor && !cursor->at_end) {
        g_autoptr(Fault) unreadable = NULL;
        chunk_clear(chunk);
        record_cursor_read(cursor, chunk, CHUNK_BYTES, &unreadable);
        converter_set_traits(inference->converter, cursor->traits);
        inference->census.declared_types = cursor->traits->declared_types;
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

/* A table of one row, with all the data in one cell, is seldom what was meant. */
static bool check_not_wrapper(SchemaInference *inference, InferredTable *named, Fault **fault)
{
    WrappedRecords *wrapped = &inference->wrapped;
    if (inference->records_read > 1 || !wrapped->pointer)
        return true;
    if (!wrapped->is_certain) {
        named->likely_data_path = g_steal_pointer(&wrapped->pointer);
        return true;
    }
    fault_set(fault, FAULT_BAD_INPUT, "the input is one object around an array of records");
    return fault_hint(fault, "set data_path=%s for a row of each, or data_path=/ for one row",
                      wrapped->pointer);
}

static bool infer_tables(SchemaInference *inference, Fault **fault)
{
    const WriteOptions *options = inference->ddl->options;
    InferredTable *named = NULL;
    if (options->table && !(named = find_table(inference, options->table, fault)))
        return false;
    bool needs_nothing = named && !inferred_table_may_grow(named, options) && !options->table_field;
    if (needs_nothing)
        return true;
    if (!read_body(inference, named, fault))
        return false;

    if (inference->fatal && inference->new_columns > 0 && options->on_error != ON_ERROR_COMMIT)
        return fault_pass(fault, g_steal_pointer(&inference->fatal));
    bool must_create = named && !named->existing && options->create_table && !options->table_field;
    if (must_create && !inferred_table_lacks_columns(named))
        return fail_for_no_columns(inference, named, fault);
    doubt_new_columns(inference);
    return !must_create || check_not_wrapper(inference, named, fault);
}

static GPtrArray *read_tables(const DdlContext *ddl, const Shaping *shaping,
                              const GPtrArray *earlier_tables, Fault **fault)
{
    const char *time_zone = schema_cache_settings(ddl->cache)->database_time_zone;
    g_autoptr(Converter) converter = converter_new(&ddl->options->values, time_zone, fault);
    g_autoptr(GPtrArray) tables =
        g_ptr_array_new_with_free_func((GDestroyNotify)inferred_table_free);
    g_autoptr(GHashTable) by_name = g_hash_table_new(g_str_hash, g_str_equal);
    SchemaInference inference = {
        ddl, converter, shaping, earlier_tables, tables, by_name, { .room = MOST_NESTED_KEYS }
    };
    bool inferred = converter && infer_tables(&inference, fault);
    fault_clear(&inference.first_bad);
    fault_clear(&inference.fatal);
    g_free(inference.wrapped.pointer);
    return inferred ? g_steal_pointer(&tables) : NULL;
}

/* Whether an object is flattened depends on all its values, so its members take a second reading.
 */
GPtrArray *schema_inference_run(const DdlContext *ddl, Fault **fault)
{
    g_autoptr(Shaping) shaping = shaping_new(ddl->options, NULL, fault);
    if (!shaping)
        return NULL;
    shaping_start(shaping, ddl->request);
    g_autoptr(GPtrArray) tables = read_tables(ddl, shaping, NULL, fault);
    for (guint i = 0; tables && i < tables->len; i++) {
        if (inferred_table_flattens_any(tables->pdata[i]))
            return read_tables(ddl, shaping, tables, fault);
    }
    return g_steal_pointer(&tables);
}
