#include "src/service/router/route_finder.h"

#include "src/record/shape/shaper.h"
#include "src/write/plan/field_map.h"
#include "src/write/plan/shaping.h"

typedef struct {
    bool is_known;
    int position; /* as shape_find_field gives it */
} FieldPlace;

struct RouteFinder {
    const WriteRequest *request;
    const char *field;
    RouteTable *table;
    Shaping *shaping; /* for that field alone */

    Chunk *chunk;
    Shaper *shaper; /* NULL unless the field may be nested, or outside the record */
    GArray *places; /* of FieldPlace, by the position of a shape */
};

RouteFinder *route_finder_new(const WriteRequest *request, RouteTable *table)
{
    const WriteOptions *all = &request->options;
    WriteOptions options = { .database_field = all->database_field,
                             .script = all->script,
                             .input = all->input };
    RouteFinder *finder = g_new(RouteFinder, 1);

    *finder =
        (RouteFinder){ request, all->database_field, table, shaping_new(&options, NULL, NULL) };
    finder->places = g_array_new(false, true, sizeof(FieldPlace));
    return finder;
}

void route_finder_free(RouteFinder *finder)
{
    g_array_unref(finder->places);
    g_clear_pointer(&finder->shaper, shaper_free);
    shaping_free(finder->shaping);
    g_free(finder);
}

void route_finder_start_chunk(RouteFinder *finder, Chunk *chunk)
{
    finder->chunk = chunk;
    g_array_set_size(finder->places, 0);
    g_clear_pointer(&finder->shaper, shaper_free);
    if (finder->shaping->changes_every_record)
        finder->shaper =
            shaper_new(&finder->shaping->rules, &(ColumnGuide){ 0 }, finder->request->limits);
}

static int find_position(RouteFinder *finder, const Shape *shape)
{
    if (shape->position >= finder->places->len)
        g_array_set_size(finder->places, shape->position + 1);
    FieldPlace *place = &g_array_index(finder->places, FieldPlace, shape->position);
    if (!place->is_known) {
        g_autoptr(NameIndex) names = shape_index(shape);
        *place = (FieldPlace){ true, shape_find_field(shape, names, finder->field) };
    }
    return place->position;
}

/* A delete often has only its key, and must not take that key from the default database. */
static DatabaseRoute *find_without_field(RouteFinder *finder, const Record *record, Fault **fault)
{
    /* After an envelope, a tombstone only repeats a delete. */
    if (record->is_tombstone && finder->request->options.input.event_fields)
        return NULL;
    if (record->event != EVENT_DELETE && route_table_has_default(finder->table))
        return route_table_find_default(finder->table, fault);
    fault_set(fault, FAULT_BAD_INPUT, "the record has no field %s, which database_field names",
              QUOTED(finder->field));
    return NULL;
}

static bool check_value(const Record *record, int position, Fault **fault)
{
    if (position == NAME_AMBIGUOUS)
        return fault_set(fault, FAULT_BAD_INPUT, "the record has several fields of this name");
    ValueKind kind = record->values[position].kind;
    if (kind != VALUE_STRING && kind != VALUE_UNTYPED && kind != VALUE_NUMBER)
        return fault_set(fault, FAULT_BAD_VALUE, "the record names no database");
    if (!record->doubts || record->doubts[position] != FILLER_POSSIBLE)
        return true;
    fault_set(fault, FAULT_MISSING_KEY, "the delete may have a filler in place of its database");
    return fault_hint(fault, "have the source send whole rows, as REPLICA IDENTITY FULL does");
}

static DatabaseRoute *find_for_record(RouteFinder *finder, const Record *record, Fault **fault)
{
    if (record->fault) {
        fault_pass(fault, fault_copy(record->fault));
        return NULL;
    }
    if (record->event == EVENT_SKIP)
        return NULL;
    if (finder->shaper &&
        !(record = shaper_apply(finder->shaper, record, chunk_arena(finder->chunk), fault)))
        return NULL;

    int position = find_position(finder, record->shape);
    DatabaseRoute *route = NULL;
    if (position == NAME_UNKNOWN)
        route = find_without_field(finder, record, fault);
    else if (check_value(record, position, fault))
        route = route_table_find(finder->table, value_span(record->values[position]), fault);
    if (*fault && !(*fault)->column)
        (*fault)->column = g_strdup(finder->field);
    return route;
}

DatabaseRoute *route_finder_find(RouteFinder *finder, const Record *records, size_t count,
                                 Fault **fault)
{
    DatabaseRoute *first = find_for_record(finder, records, fault);

    for (size_t i = 1; i < count && !*fault; i++) {
        if (find_for_record(finder, &records[i], fault) != first && !*fault)
            fault_set(fault, FAULT_BAD_VALUE,
                      "the records that a script makes of one are written all or none, so they "
                      "must name one database");
    }
    return *fault ? NULL : first;
}
