#include "src/write/plan/convention_set.h"

#include "src/record/shape/shaper.h"

enum {
    CHUNK_BYTES = 128 * 1024,
    /* Input in which every record has names of its own must not fill memory. */
    MOST_BYTES = 8 * 1024 * 1024,
};

struct ConventionSet {
    LookAhead look_ahead;
    LookAheadOpener *open;
    void *context;
    const Shaping *shaping;
    bool skips_records;
    const WriteRequest *request;
    GHashTable *by_name; /* of Convention or NULL, by table and field */
    size_t bytes;

    RecordCursor *cursor;
    Chunk *chunk;
    bool has_ended;
    Fault *fault;

    ExampleVisitor *visit; /* NULL unless examples are wanted */
    void *visit_context;
};

/* The conventions of a shape's fields, for as long as its records go to one table. */
typedef struct {
    int table_field;
    Span table;
    Convention **by_field;
} ShapeConventions;

/* NULL for a field that needs none, and once the set is full: its values are each read alone. */
static Convention *find_convention(ConventionSet *set, Span table, const char *field,
                                   bool may_need_one)
{
    g_autofree char *qualified =
        table.size ? g_strdup_printf("%.*s\n%s", (int)table.size, table.data, field) : NULL;
    const char *name = qualified ? qualified : field;
    void *known = NULL;
    if (g_hash_table_lookup_extended(set->by_name, name, NULL, &known) || set->bytes > MOST_BYTES)
        return may_need_one ? known : NULL;

    Convention *convention = may_need_one ? g_new(Convention, 1) : NULL;
    if (convention)
        *convention = (Convention){ .look_ahead = &set->look_ahead };
    set->bytes += sizeof *convention + strlen(name);
    g_hash_table_insert(set->by_name, g_strdup(name), convention);
    return convention;
}

static void start_shape(const ConventionSet *set, ShapeConventions *known, const Shape *shape)
{
    const char *table_field = set->request->options.table_field;
    g_autoptr(NameIndex) names = table_field ? shape_index(shape) : NULL;

    known->table_field = names ? shape_find_field(shape, names, table_field) : NAME_UNKNOWN;
    known->by_field = arena_alloc(chunk_arena(set->chunk), shape->count * sizeof(Convention *));
}

/* Returns whether the value is an example, if those are wanted. */
static bool observe_value(ConventionSet *set, Convention *convention, Value value,
                          const Record *record)
{
    char before[sizeof *convention];

    if (set->visit)
        memcpy(before, convention, sizeof before);
    convention_observe(convention, value, record, chunk_arena(set->chunk));
    return set->visit && memcmp(before, (const char *)convention, sizeof before) != 0;
}

static bool observe_record(ConventionSet *set, ShapeConventions *known, const Record *record)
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
            known->by_field[i] = find_convention(set, table, shape->names[i], true);
    }
    bool is_example = false;
    for (guint i = 0; i < shape->count; i++) {
        if (known->by_field[i])
            is_example |= observe_value(set, known->by_field[i], record->values[i], record);
    }
    return is_example;
}

static void close_cursor(ConventionSet *set)
{
    g_clear_pointer(&set->cursor, record_cursor_close);
    g_clear_pointer(&set->chunk, chunk_free);
}

/* One reading serves all tables, and any of them may have columns for an object's members. */
static FieldUse split_every_object(void *context G_GNUC_UNUSED,
                                   const FieldNode *field G_GNUC_UNUSED)
{
    return USE_MEMBERS;
}

static bool has_object(const Record *record)
{
    for (guint i = 0; i < record->shape->count; i++) {
        if (record->values[i].kind == VALUE_OBJECT)
            return true;
    }
    return false;
}

static ShapeConventions *known_shape(GArray *shapes, const Shape *shape)
{
    if (shape->position >= shapes->len)
        g_array_set_size(shapes, shape->position + 1);
    return &g_array_index(shapes, ShapeConventions, shape->position);
}

static void observe_records(ConventionSet *set)
{
    const Shaping *shaping = set->shaping;
    g_autoptr(Shaper) shaper =
        shaper_new(&shaping->rules, &(ColumnGuide){ split_every_object }, set->request->limits);
    g_autoptr(GArray) plain_shapes = g_array_new(false, true, sizeof(ShapeConventions));
    g_autoptr(GArray) shaped_shapes = g_array_new(false, true, sizeof(ShapeConventions));
    size_t count;
    const Record *records = chunk_records(set->chunk, &count);
    for (const Record *record = records; record < records + count; record++) {
        if (record->fault || record->event == EVENT_SKIP)
            continue;
        const Record *shaped = shaping->changes_every_record || has_object(record)
                                   ? shaper_apply(shaper, record, chunk_arena(set->chunk), NULL)
                                   : NULL;
        bool is_example =
            shaped ? observe_record(set, known_shape(shaped_shapes, shaped->shape), shaped)
                   : observe_record(set, known_shape(plain_shapes, record->shape), record);
        if (is_example)
            set->visit(set->visit_context, record);
    }
}

static RecordCursor *open_cursor(const ConventionSet *set, Fault **fault)
{
    const RecordSource *source = set->request->source;
    return source_is_part(source) ? source_open_examples(source, fault)
                                  : set->open(set->context, set->request, fault);
}

/* False once there is no more to read, with or without a fault. */
static bool observe_chunk(ConventionSet *set, Fault **fault)
{
    if (!write_request_check_not_cancelled(set->request, fault))
        return false;
    if (!set->cursor && !(set->cursor = open_cursor(set, fault)))
        return false;
    if (!set->chunk)
        set->chunk = chunk_new();
    chunk_clear(set->chunk);
    bool is_readable = record_cursor_read(set->cursor, set->chunk, CHUNK_BYTES, fault);
    observe_records(set);
    return is_readable && !set->cursor->at_end;
}

static gboolean has_decimal_commas(void *name G_GNUC_UNUSED, void *convention,
                                   void *data G_GNUC_UNUSED)
{
    return convention && convention_has_decimal_commas(convention);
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
    close_cursor(set);
    return false;
}

ConventionSet *convention_set_new(LookAheadOpener *open, void *context, const Shaping *shaping,
                                  bool skips_records)
{
    ConventionSet *set = g_new(ConventionSet, 1);
    *set = (ConventionSet){ { advance }, open, context, shaping, skips_records };
    set->by_name = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    return set;
}

void convention_set_free(ConventionSet *set)
{
    close_cursor(set);
    g_hash_table_unref(set->by_name);
    fault_free(set->fault);
    g_free(set);
}

void convention_set_start(ConventionSet *set, const WriteRequest *request)
{
    close_cursor(set);
    set->request = request;
    set->has_ended = false;
    set->look_ahead = (LookAhead){ advance, set->skips_records || source_is_part(request->source) };

    GHashTableIter each;
    g_hash_table_iter_init(&each, set->by_name);
    for (void *convention; g_hash_table_iter_next(&each, NULL, &convention);) {
        if (convention)
            *(Convention *)convention = (Convention){ .look_ahead = &set->look_ahead };
    }
}

void convention_set_attach(ConventionSet *set, const char *table, Plan *plan)
{
    plan->conventions = g_new0(Convention *, plan->fields->len);
    for (guint i = 0; i < plan->fields->len; i++) {
        bool needs_one = type_has_convention(&plan->change.columns[i]->type);
        plan->conventions[i] =
            find_convention(set, span_of(table ? table : ""), plan->names->pdata[i], needs_one);
    }
}

bool convention_set_visit_examples(ConventionSet *set, ExampleVisitor *visit, void *context)
{
    set->visit = visit;
    set->visit_context = context;
    return advance(&set->look_ahead);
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
