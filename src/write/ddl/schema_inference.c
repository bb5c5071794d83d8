#include "src/write/ddl/schema_inference.h"

#include "src/value/portable.h"
#include "src/write/plan/shape_cache.h"

enum {
    CHUNK_BYTES = 256 * 1024,
    /* Input in which every record has names of its own is a mistake, and must not fill memory. */
    MOST_TABLES = 1000,
    MOST_NEW_COLUMNS = 10000,
};

struct SchemaInference {
    const DdlContext *ddl;
    Converter *converter;
    Table *stated;
    GStrv map_pairs;
    NameIndex *map_fields;
    GPtrArray *tables;
    GHashTable *tables_by_name;
    guint new_columns;
};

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

static int find_name(const SchemaInference *inference, NameIndex *index, const char *name)
{
    return inference->ddl->options->translate_field_names ? name_index_find(index, name)
                                                          : name_index_find_exact(index, name);
}

const char *schema_inference_column_name(const SchemaInference *inference, const char *field)
{
    int pair = find_name(inference, inference->map_fields, field);
    return pair >= 0 ? inference->map_pairs[2 * pair + 1] : field;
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
    for (guint i = 0; may_grow(inference, inferred) && i < inference->stated->columns->len; i++) {
        const Column *stated = table_column(inference->stated, i);
        if (!existing || find_name(inference, inferred->names, stated->name) == NAME_UNKNOWN)
            add_column(inference, inferred, stated->name)->stated = stated;
    }
    const char *rest = inference->ddl->options->rest_column;
    if (rest && may_grow(inference, inferred) &&
        name_index_find(inferred->names, rest) == NAME_UNKNOWN) {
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
    const char *name = schema_inference_column_name(inference, field);
    int old_count = inferred->existing ? (int)inferred->existing->columns->len : 0;
    int position = find_name(inference, inferred->names, name);
    if (position == NAME_UNKNOWN)
        return *name ? add_column(inference, inferred, name) : NULL;
    if (position == NAME_AMBIGUOUS)
        return NULL;

    NewColumn *column =
        position < old_count ? NULL : inferred->columns->pdata[position - old_count];
    const char *found = column ? column->name : table_column(inferred->existing, position)->name;
    /* Beside a field a_b, a field ab is another thing and not another spelling. */
    for (guint i = 0; name == field && !g_str_equal(found, name) && i < shape->count; i++) {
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

/* NULL for a record that names no table, which writing it will result. */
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
    const Table *known = named && named->existing ? named->existing : inference->stated;
    g_autoptr(GHashTable) expected = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint i = 0; i < known->columns->len; i++)
        g_hash_table_add(expected, field_name_fold(table_column(known, i)->name));

    g_autoptr(RecordCursor) cursor =
        source_open(request->source, known->columns->len > 0 ? expected : NULL, fault);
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

static bool read_options(SchemaInference *inference, Fault **fault)
{
    const DdlContext *ddl = inference->ddl;
    const WriteOptions *options = ddl->options;

    inference->map_pairs = split_pairs("map", options->map ? options->map : "", fault);
    for (char **pair = inference->map_pairs; pair && *pair; pair += 2)
        name_index_add(inference->map_fields, *pair);
    return inference->map_pairs &&
           (inference->stated =
                column_types_read(options->column_types ? options->column_types : "", fault)) &&
           (inference->converter = converter_new(
                &options->values, schema_cache_settings(ddl->cache)->database_time_zone, fault));
}

SchemaInference *schema_inference_run(const DdlContext *ddl, Fault **fault)
{
    g_autoptr(SchemaInference) inference = g_new(SchemaInference, 1);
    *inference = (SchemaInference){ ddl, .map_fields = name_index_new(),
                                    .tables = g_ptr_array_new_with_free_func(inferred_table_free),
                                    .tables_by_name = g_hash_table_new(g_str_hash, g_str_equal) };
    const InferredTable *named = NULL;
    if (!read_options(inference, fault) ||
        (ddl->options->table && !(named = find_table(inference, ddl->options->table, fault))))
        return NULL;

    bool is_settled = named && !may_grow(inference, named) && !ddl->options->table_field;
    return is_settled || read_body(inference, named, fault) ? g_steal_pointer(&inference) : NULL;
}

void schema_inference_free(SchemaInference *inference)
{
    g_hash_table_unref(inference->tables_by_name);
    g_ptr_array_unref(inference->tables);
    name_index_free(inference->map_fields);
    g_strfreev(inference->map_pairs);
    g_clear_pointer(&inference->stated, table_unref);
    converter_free(inference->converter);
    g_free(inference);
}

const GPtrArray *schema_inference_tables(const SchemaInference *inference)
{
    return inference->tables;
}
