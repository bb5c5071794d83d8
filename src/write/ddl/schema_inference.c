#include "src/write/ddl/schema_inference.h"

#include "src/value/portable.h"
#include "src/write/plan/shape_cache.h"

enum {
    CHUNK_BYTES = 256 * 1024,
    /* Input in which every record has names of its own is a mistake, and must not fill memory. */
    MOST_TABLES = 1000,
    MOST_NEW_COLUMNS = 10000,
};

struct Survey {
    const Job *job;
    Converter *converter;
    Table *stated;
    GStrv map_pairs;
    NameIndex *map_fields;
    GPtrArray *needs;
    GHashTable *needs_by_name;
    guint new_columns;
};

/* What is known of one shape of record, for as long as its records go to one table. */
typedef struct {
    FieldRole *roles;
    int table_field;
    const Need *need;
    NewColumn **columns; /* by field; NULL where the field needs none */
} Route;

static void new_column_free(void *data)
{
    NewColumn *column = data;
    g_free(column->name);
    g_free(column);
}

static void need_free(void *data)
{
    Need *need = data;
    name_index_free(need->names);
    g_ptr_array_unref(need->columns);
    g_clear_pointer(&need->existing, table_unref);
    g_free(need->name);
    g_free(need);
}

static int find_name(const Survey *survey, NameIndex *index, const char *name)
{
    return survey->job->options->translate_field_names ? name_index_find(index, name)
                                                       : name_index_find_exact(index, name);
}

const char *survey_column_name(const Survey *survey, const char *field)
{
    int pair = find_name(survey, survey->map_fields, field);
    return pair >= 0 ? survey->map_pairs[2 * pair + 1] : field;
}

static bool may_grow(const Survey *survey, const Need *need)
{
    return need->existing ? survey->job->options->add_columns : survey->job->options->create_table;
}

static NewColumn *add_column(Survey *survey, Need *need, const char *name)
{
    NewColumn *column = g_new0(NewColumn, 1);
    column->name = g_strdup(name);
    g_ptr_array_add(need->columns, column);
    name_index_add(need->names, column->name);
    survey->new_columns++;
    return column;
}

static Need *need_new(Survey *survey, const char *name, Table *existing)
{
    Need *need = g_new(Need, 1);
    *need = (Need){ g_strdup(name), existing, g_ptr_array_new_with_free_func(new_column_free),
                    name_index_new() };
    for (guint i = 0; existing && i < existing->columns->len; i++)
        name_index_add(need->names, table_column(existing, i)->name);
    for (guint i = 0; may_grow(survey, need) && i < survey->stated->columns->len; i++) {
        const Column *stated = table_column(survey->stated, i);
        if (!existing || find_name(survey, need->names, stated->name) == NAME_UNKNOWN)
            add_column(survey, need, stated->name)->stated = stated;
    }
    const char *rest = survey->job->options->rest_column;
    if (rest && may_grow(survey, need) && name_index_find(need->names, rest) == NAME_UNKNOWN) {
        NewColumn *column = add_column(survey, need, rest);
        guess_take(&column->guess, survey->converter, (Value){ "{}", 2, VALUE_OBJECT }, NULL);
    }
    return need;
}

static Need *find_need(Survey *survey, const char *name, Fault **fault)
{
    const Job *job = survey->job;
    Need *need = g_hash_table_lookup(survey->needs_by_name, name);
    if (need)
        return need;

    /* The catalog ignores case where it must, so a missing table is one table in any case. */
    for (guint i = 0; i < survey->needs->len; i++) {
        need = survey->needs->pdata[i];
        if (!need->existing && g_ascii_strcasecmp(need->name, name) == 0)
            return need;
    }
    if (survey->needs->len == MOST_TABLES) {
        fault_set(fault, FAULT_TOO_LARGE, "the records name more than %d tables", MOST_TABLES);
        return NULL;
    }
    g_autoptr(Fault) failure = NULL;
    TableName place = { job->options->catalog, job->options->schema, name };
    Table *existing =
        database_table(job->database, job->connection, &place, FRESHNESS_CHECKED, &failure);
    if (!existing && failure->code != FAULT_UNKNOWN_TABLE) {
        fault_pass(fault, g_steal_pointer(&failure));
        return NULL;
    }
    need = need_new(survey, name, existing);
    g_ptr_array_add(survey->needs, need);
    g_hash_table_insert(survey->needs_by_name, need->name, need);
    return need;
}

static NewColumn *column_for(Survey *survey, Need *need, const Shape *shape, const char *field)
{
    const char *name = survey_column_name(survey, field);
    int old_count = need->existing ? (int)need->existing->columns->len : 0;
    int position = find_name(survey, need->names, name);
    if (position == NAME_UNKNOWN)
        return *name ? add_column(survey, need, name) : NULL;
    if (position == NAME_AMBIGUOUS)
        return NULL;

    NewColumn *column = position < old_count ? NULL : need->columns->pdata[position - old_count];
    const char *found = column ? column->name : table_column(need->existing, position)->name;
    /* Beside a field a_b, a field ab is another thing and not another spelling. */
    for (guint i = 0; name == field && !g_str_equal(found, name) && i < shape->count; i++) {
        if (g_str_equal(shape->names[i], found))
            return add_column(survey, need, name);
    }
    return column;
}

static void route_fields(Survey *survey, Route *route, Need *need, const Shape *shape)
{
    route->need = need;
    for (guint i = 0; i < shape->count; i++) {
        FieldRole role = route->roles[i];
        bool wanted = may_grow(survey, need) && (role == FIELD_DATA || role == FIELD_OPTIONAL);
        route->columns[i] = wanted ? column_for(survey, need, shape, shape->names[i]) : NULL;
    }
}

/* NULL for a record that names no table, which writing it will report. */
static char *table_of(const Survey *survey, const Route *route, const Record *record)
{
    if (route->table_field < 0)
        return g_strdup(survey->job->options->table);
    Value value = record->values[route->table_field];
    bool is_name = value.kind != VALUE_NULL && value.size > 0 &&
                   g_utf8_validate_len(value.data, value.size, NULL);
    return is_name ? g_strndup(value.data, value.size) : NULL;
}

static bool take_record(Survey *survey, Route *route, const Record *record, Arena *scratch,
                        Fault **fault)
{
    if (!route->need || route->table_field >= 0) {
        g_autofree char *table = table_of(survey, route, record);
        Need *need = table ? find_need(survey, table, fault) : NULL;
        if (!need)
            return !table;
        if (need != route->need)
            route_fields(survey, route, need, record->shape);
    }
    for (guint i = 0; i < record->shape->count; i++) {
        if (route->columns[i] && !route->columns[i]->stated)
            guess_take(&route->columns[i]->guess, survey->converter, record->values[i], scratch);
    }
    return survey->new_columns <= MOST_NEW_COLUMNS ||
           fault_set(fault, FAULT_TOO_LARGE, "the records need more than %d new columns",
                     MOST_NEW_COLUMNS);
}

static bool take_chunk(Survey *survey, Chunk *chunk, Fault **fault)
{
    Arena *arena = chunk_arena(chunk);
    g_autofree Route *routes = g_new0(Route, chunk_shape_count(chunk));
    size_t count;
    const Record *records = chunk_records(chunk, &count);

    for (size_t i = 0; i < count; i++) {
        const Record *record = &records[i];
        const Shape *shape = record->shape;
        Route *route = &routes[shape->position];
        if (record->fault || record->event == EVENT_NOTHING)
            continue;
        if (!route->columns) {
            Layout layout = { .roles = arena_alloc(arena, shape->count * sizeof(FieldRole)) };
            layout_find_roles(&layout, shape, survey->job->options);
            *route = (Route){ layout.roles, layout.table_field,
                              .columns = arena_alloc(arena, shape->count * sizeof(NewColumn *)) };
        }
        if (!take_record(survey, route, record, arena, fault))
            return false;
    }
    return !survey->job->request->cancelled ||
           fault_set(fault, FAULT_UNAVAILABLE, "the request was cancelled");
}

static bool read_body(Survey *survey, const Need *named, Fault **fault)
{
    const WriteRequest *request = survey->job->request;
    const Table *known = named && named->existing ? named->existing : survey->stated;
    g_autoptr(GHashTable) expected = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint i = 0; i < known->columns->len; i++)
        g_hash_table_add(expected, field_name_fold(table_column(known, i)->name));

    Input input = { request->body, request->gzip, &request->options.input, request->limits,
                    known->columns->len > 0 ? expected : NULL };
    g_autoptr(Reader) reader = reader_new(&input, fault);
    g_autoptr(Chunk) chunk = chunk_new();
    while (reader && !reader_at_end(reader)) {
        g_autoptr(Fault) unreadable = NULL;
        chunk_clear(chunk);
        reader_read(reader, chunk, CHUNK_BYTES, &unreadable);
        converter_adopt_traits(survey->converter, reader_traits(reader));
        if (!take_chunk(survey, chunk, fault))
            return false;
        /* With on_error=commit, the records so far are written before the request fails. */
        if (unreadable)
            return request->options.on_error == ON_ERROR_COMMIT ||
                   fault_pass(fault, g_steal_pointer(&unreadable));
    }
    return reader != NULL;
}

static bool read_options(Survey *survey, Fault **fault)
{
    const Job *job = survey->job;
    const WriteOptions *options = job->options;

    survey->map_pairs = split_pairs("map", options->map ? options->map : "", fault);
    for (char **pair = survey->map_pairs; pair && *pair; pair += 2)
        name_index_add(survey->map_fields, *pair);
    return survey->map_pairs &&
           (survey->stated =
                column_types_read(options->column_types ? options->column_types : "", fault)) &&
           (survey->converter = converter_new(
                &options->values, database_settings(job->database)->database_time_zone, fault));
}

Survey *survey_take(const Job *job, Fault **fault)
{
    g_autoptr(Survey) survey = g_new(Survey, 1);
    *survey = (Survey){ job, .map_fields = name_index_new(),
                        .needs = g_ptr_array_new_with_free_func(need_free),
                        .needs_by_name = g_hash_table_new(g_str_hash, g_str_equal) };
    const Need *named = NULL;
    if (!read_options(survey, fault) ||
        (job->options->table && !(named = find_need(survey, job->options->table, fault))))
        return NULL;

    bool is_settled = named && !may_grow(survey, named) && !job->options->table_field;
    return is_settled || read_body(survey, named, fault) ? g_steal_pointer(&survey) : NULL;
}

void survey_free(Survey *survey)
{
    g_hash_table_unref(survey->needs_by_name);
    g_ptr_array_unref(survey->needs);
    name_index_free(survey->map_fields);
    g_strfreev(survey->map_pairs);
    g_clear_pointer(&survey->stated, table_unref);
    converter_free(survey->converter);
    g_free(survey);
}

const GPtrArray *survey_needs(const Survey *survey)
{
    return survey->needs;
}
