#include "src/write/plan/convention_set.h"

#include "src/write/plan/shape_cache.h"

enum {
    CHUNK_BYTES = 128 * 1024,
    /* Input in which every record has names of its own must not fill memory. */
    MOST_BYTES = 8 * 1024 * 1024,
};

struct ConventionSet {
    LookAhead look_ahead;
    LookAheadOpener *open;
    void *context;
    const WriteRequest *request;
    GHashTable *by_name; /* of Convention, by table and field */
    size_t bytes;

    RecordCursor *cursor;
    Chunk *chunk;
    bool has_ended;
    Fault *fault;
};

/* The conventions of a shape's fields, for as long as its records go to one table. */
typedef struct {
    int table_field;
    Span table;
    Convention **by_field;
} ShapeConventions;

/* NULL once the set is full, so that the field's values are read each by itself. */
static Convention *find_convention(ConventionSet *set, Span table, const char *field)
{
    g_autofree char *name =
        table.size ? g_strdup_printf("%.*s\n%s", (int)table.size, table.data, field) : NULL;
    Convention *convention = g_hash_table_lookup(set->by_name, name ? name : field);
    if (convention || set->bytes > MOST_BYTES)
        return convention;

    convention = g_new(Convention, 1);
    *convention = (Convention){ .look_ahead = &set->look_ahead };
    set->bytes += sizeof *convention + table.size + strlen(field);
    g_hash_table_insert(set->by_name, g_strdup(name ? name : field), convention);
    return convention;
}

static void start_shape(const ConventionSet *set, ShapeConventions *known, const Shape *shape)
{
    const char *table_field = set->request->options.table_field;
    g_autoptr(NameIndex) names = table_field ? shape_index(shape) : NULL;

    known->table_field = names ? name_index_find(names, table_field) : NAME_UNKNOWN;
    known->by_field = arena_alloc(chunk_arena(set->chunk), shape->count * sizeof(Convention *));
}

static void observe_record(ConventionSet *set, ShapeConventions *known, const Record *record)
{
    const Shape *shape = record->shape;
    bool is_new = !known->by_field;
    if (is_new)
        start_shape(set, known, shape);

    Span table =
        known->table_field >= 0 ? value_span(record->values[known->table_field]) : span_of("");
    if (is_new || !span_equal(table, known->table)) {
        known->table = table;
        for (guint i = 0; i < shape->count; i++)
            known->by_field[i] = find_convention(set, table, shape->names[i]);
    }
    for (guint i = 0; i < shape->count; i++) {
        if (known->by_field[i])
            convention_observe(known->by_field[i], record->values[i], record,
                               chunk_arena(set->chunk));
    }
}

/* False once there is no more to read, with or without a fault. */
static bool observe_chunk(ConventionSet *set, Fault **fault)
{
    if (set->request->cancelled)
        return fault_set(fault, FAULT_UNAVAILABLE, "the request was cancelled");
    if (!set->cursor && !(set->cursor = set->open(set->context, set->request, fault)))
        return false;
    if (!set->chunk)
        set->chunk = chunk_new();
    chunk_clear(set->chunk);
    bool is_readable = record_cursor_read(set->cursor, set->chunk, CHUNK_BYTES, fault);

    g_autofree ShapeConventions *shapes = g_new0(ShapeConventions, chunk_shape_count(set->chunk));
    size_t count;
    const Record *records = chunk_records(set->chunk, &count);
    for (size_t i = 0; i < count; i++) {
        if (!records[i].fault && records[i].event != EVENT_SKIP)
            observe_record(set, &shapes[records[i].shape->position], &records[i]);
    }
    return is_readable && !set->cursor->at_end;
}

static gboolean has_decimal_commas(void *name G_GNUC_UNUSED, void *convention,
                                   void *data G_GNUC_UNUSED)
{
    return convention_has_decimal_commas(convention);
}

static bool advance(LookAhead *look_ahead)
{
    ConventionSet *set = (ConventionSet *)look_ahead;
    if (set->has_ended)
        return false;
    if (observe_chunk(set, &set->fault))
        return true;

    /* The first reading reports bad input when it gets there. */
    if (set->fault && fault_blame(set->fault) != BLAME_CIRCUMSTANCE)
        fault_clear(&set->fault);
    set->has_ended = true;
    look_ahead->saw_decimal_commas = g_hash_table_find(set->by_name, has_decimal_commas, NULL);
    convention_set_rewind(set);
    return false;
}

ConventionSet *convention_set_new(LookAheadOpener *open, void *context, bool skips_records)
{
    ConventionSet *set = g_new(ConventionSet, 1);
    *set = (ConventionSet){ { advance, skips_records }, open, context };
    set->by_name = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    return set;
}

void convention_set_free(ConventionSet *set)
{
    convention_set_rewind(set);
    g_hash_table_unref(set->by_name);
    fault_free(set->fault);
    g_free(set);
}

void convention_set_start(ConventionSet *set, const WriteRequest *request)
{
    convention_set_rewind(set);
    set->request = request;
    set->has_ended = false;
    set->look_ahead = (LookAhead){ advance, set->look_ahead.has_skipped };

    GHashTableIter each;
    g_hash_table_iter_init(&each, set->by_name);
    for (void *convention; g_hash_table_iter_next(&each, NULL, &convention);)
        *(Convention *)convention = (Convention){ .look_ahead = &set->look_ahead };
}

void convention_set_attach(ConventionSet *set, const char *table, Plan *plan)
{
    plan->conventions = g_new0(Convention *, plan->fields->len);
    for (guint i = 0; i < plan->fields->len; i++) {
        if (type_has_convention(&plan->change.columns[i]->type))
            plan->conventions[i] =
                find_convention(set, span_of(table ? table : ""), plan->names->pdata[i]);
    }
}

void convention_set_rewind(ConventionSet *set)
{
    g_clear_pointer(&set->cursor, record_cursor_close);
    g_clear_pointer(&set->chunk, chunk_free);
}

bool convention_set_check(ConventionSet *set, Fault **fault)
{
    if (!set->fault)
        return true;
    fault_clear(fault);
    return fault_pass(fault, g_steal_pointer(&set->fault));
}

bool convention_set_read_points_as_groups(const ConventionSet *set)
{
    return set->look_ahead.read_points_as_groups;
}
