#include "src/record/shape/shaper.h"

#include <inttypes.h>

#include "src/core/json.h"
#include "src/record/input_limits.h"
#include "src/record/shape/members.h"
#include "src/record/shape/shape_table.h"

typedef struct {
    const FieldNode **nodes;
    Value *values;
    guint count;
    guint capacity;
} FieldList;

/* The fields that a path, or all those that climb, found in the envelope. */
typedef struct {
    const PathRule *rule; /* NULL for those that climb */
    FieldNode *root;
    guint climbs;
    FieldList found;
} OuterFields;

struct Shaper {
    const ShapingRules *rules;
    const InputLimits *limits;
    ColumnGuide guide;
    FieldTree *tree;
    ShapeTable *shapes;
    FieldNode *root;
    GPtrArray *set_fields; /* of FieldNode, one for each of the rules' sets */
    GArray *outer;         /* of OuterFields */
    /* What `outer` was filled from. */
    const Envelope *envelope;
    int64_t chunk_number;

    /* For the record that is being shaped. */
    Arena *arena;
    Fault *fault;
    size_t tree_bytes_before;
    FieldList fields;
    Record record;
};

static void field_list_grow(FieldList *list)
{
    list->capacity = MAX(list->capacity * 2, 16);
    list->nodes = g_renew(const FieldNode *, list->nodes, list->capacity);
    list->values = g_renew(Value, list->values, list->capacity);
}

static inline void field_list_add(FieldList *list, const FieldNode *node, Value value)
{
    if (list->count == list->capacity)
        field_list_grow(list);
    list->nodes[list->count] = node;
    list->values[list->count++] = value;
}

static void field_list_clear(FieldList *list)
{
    g_free(list->nodes);
    g_free(list->values);
}

static void add_outer_fields(Shaper *shaper, const PathRule *rule)
{
    OuterFields outer = { .climbs = rule->path->climbs };
    for (guint i = 0; outer.climbs > 0 && i < shaper->outer->len; i++) {
        if (g_array_index(shaper->outer, OuterFields, i).climbs == outer.climbs)
            return;
    }
    outer.rule = outer.climbs > 0 ? NULL : rule;
    outer.root = outer.rule ? field_tree_root_for(shaper->tree, rule)
                            : field_tree_root(shaper->tree, outer.climbs);
    g_array_append_val(shaper->outer, outer);
}

Shaper *shaper_new(const ShapingRules *rules, const ColumnGuide *guide, const InputLimits *limits)
{
    Shaper *shaper = g_new(Shaper, 1);
    *shaper = (Shaper){ rules, limits, *guide, field_tree_new(rules, guide), shape_table_new() };
    shaper->root = field_tree_root(shaper->tree, 0);
    field_list_grow(&shaper->fields);
    shaper->set_fields = g_ptr_array_new();
    for (guint i = 0; i < rules->sets->len; i++) {
        const SetRule *rule = &g_array_index(rules->sets, SetRule, i);
        g_ptr_array_add(shaper->set_fields, field_tree_set_field(shaper->tree, rule));
    }
    shaper->outer = g_array_new(false, false, sizeof(OuterFields));
    for (guint i = 0; i < rules->paths->len; i++) {
        const PathRule *rule = &g_array_index(rules->paths, PathRule, i);
        if (path_rule_looks_outside(rule))
            add_outer_fields(shaper, rule);
    }
    return shaper;
}

void shaper_free(Shaper *shaper)
{
    for (guint i = 0; i < shaper->outer->len; i++)
        field_list_clear(&g_array_index(shaper->outer, OuterFields, i).found);
    g_array_unref(shaper->outer);
    g_ptr_array_unref(shaper->set_fields);
    field_list_clear(&shaper->fields);
    shape_table_free(shaper->shapes);
    field_tree_free(shaper->tree);
    g_free(shaper);
}

size_t shaper_bytes(const Shaper *shaper)
{
    return field_tree_bytes(shaper->tree) + shape_table_bytes(shaper->shapes);
}

/* A nested field's name repeats its parents', so a small record could fill memory with names. */
static bool check_new_names(Shaper *shaper)
{
    enum {
        MOST_NEW_BYTES = 16 * MAX_NAMES_SIZE
    };
    return field_tree_bytes(shaper->tree) - shaper->tree_bytes_before <= MOST_NEW_BYTES ||
           fault_set(&shaper->fault, FAULT_TOO_LARGE,
                     "a record's nested fields are too many, or their names too long");
}

static FieldNode *look_up_member(Shaper *shaper, FieldNode *object, Span key)
{
    if (!memchr(key.data, '\0', key.size))
        return check_new_names(shaper) ? field_tree_member(shaper->tree, object, key) : NULL;
    if (object->splits)
        fault_set(&shaper->fault, FAULT_BAD_INPUT, "the field name %s holds a NUL",
                  excerpt(key).text);
    return NULL;
}

/* `*guess` is the member that came at this place in the record before, and is moved on. */
static inline FieldNode *find_member(Shaper *shaper, FieldNode *object, Span key,
                                     FieldNode ***guess)
{
    FieldNode *member = **guess;
    if (!member || !span_equal(member->key, key))
        member = look_up_member(shaper, object, key);
    if (member) {
        **guess = member;
        *guess = &member->next_member;
    }
    return member;
}

/* The node of the walk's current member, or NULL if nothing asks for it. */
static inline FieldNode *find_child(Shaper *shaper, FieldNode *parent, MemberWalk *walk,
                                    FieldNode ***guess)
{
    if (walk->is_array && !(parent->has_pairs && member_walk_open_pair(walk)))
        return check_new_names(shaper) ? field_tree_element(shaper->tree, parent, walk->position)
                                       : NULL;
    Span key = json_text(&walk->name, shaper->arena, &shaper->fault);
    return shaper->fault ? NULL : find_member(shaper, parent, key, guess);
}

static void append_range(GString *json, const char *start, const char *end)
{
    g_string_append_len(json, start, end - start);
}

static void append_without_dropped(Shaper *shaper, FieldNode *field, Value value, GString *json)
{
    FieldNode **guess = &field->first_member;
    MemberWalk walk = member_walk(value);
    g_string_append_c(json, walk.is_array ? '[' : '{');
    while (!shaper->fault && member_walk_next(&walk)) {
        FieldNode *child = find_child(shaper, field, &walk, &guess);
        if (child && child->is_dropped)
            continue;
        json_append_separator(json);
        const char *rest = walk.start;
        Value inner = value_as_written(&walk.value);
        if (child && child->drops_inside && value_is_nested(inner)) {
            append_range(json, walk.start, inner.data);
            append_without_dropped(shaper, child, inner, json);
            rest = inner.data + inner.size;
        }
        append_range(json, rest, walk.cursor.at);
    }
    g_string_append_c(json, walk.is_array ? ']' : '}');
}

static Value without_dropped(Shaper *shaper, FieldNode *field, Value value)
{
    if (!field->drops_inside || !value_is_nested(value))
        return value;
    g_autoptr(GString) json = g_string_sized_new(value.size);
    append_without_dropped(shaper, field, value, json);
    return value_copy_json(json, value.kind, shaper->arena);
}

static void add_null(Shaper *shaper, FieldNode *field, FieldList *list)
{
    const GPtrArray *nulls = field_tree_nulls(shaper->tree, field);
    if (field->is_shown && !(field->splits && nulls->len > 0))
        field_list_add(list, field, (Value){ .kind = VALUE_NULL });
    for (guint i = 0; i < nulls->len; i++)
        field_list_add(list, nulls->pdata[i], (Value){ .kind = VALUE_NULL });
}

static const char *add_members(Shaper *shaper, FieldNode *field, Value value, FieldList *list);

/* `text` starts with the field's value, which is an object or array. */
static inline bool is_flattened(const FieldNode *field, const char *text)
{
    char first = *json_skip_space(text + 1);
    if (!field->splits || first == '}' || first == ']')
        return false;
    return field->reads_inside || (*text == '{' && !object_is_wrapped_scalar(text));
}

static void add_parent(Shaper *shaper, FieldNode *field, Value value, FieldList *list)
{
    if (value.kind == VALUE_NULL) {
        add_null(shaper, field, list);
        return;
    }
    bool is_nested = value_is_nested(value);
    bool is_split = is_nested && is_flattened(field, value.data);
    bool is_searched = is_nested && field->reads_inside;
    /* Where paths would split it, an empty one has nothing for them, and nothing to lose. */
    if (field->is_shown && !is_split && !(field->splits && is_searched))
        field_list_add(list, field, without_dropped(shaper, field, value));
    if (is_split || is_searched)
        add_members(shaper, field, value, list);
}

static inline void add_field(Shaper *shaper, FieldNode *field, Value value, FieldList *list)
{
    if (field->splits || field->route_count > 0)
        add_parent(shaper, field, value, list);
    else if (field->is_shown)
        field_list_add(list, field, value);
}

static inline void add_token(Shaper *shaper, FieldNode *field, const JsonToken *token,
                             FieldList *list)
{
    if (!field || !(field->is_shown || field->reads_inside))
        return;
    Value value = value_of_token(token, shaper->arena, &shaper->fault);
    if (value.kind == VALUE_STRING && shaper->rules->nested == NESTED_UNTYPED)
        value.kind = VALUE_UNTYPED;
    add_field(shaper, field, value, list);
    if (list->count == list->capacity)
        check_field_count(list->count, shaper->limits, &shaper->fault);
}

/* Returns the value's end. Its size may be overstated, so that no level is scanned twice. */
static const char *add_members(Shaper *shaper, FieldNode *field, Value value, FieldList *list)
{
    FieldNode **guess = &field->first_member;
    MemberWalk walk = member_walk(value);
    JsonCursor *cursor = &walk.cursor;
    while (walk.is_array && !shaper->fault && member_walk_next(&walk))
        add_token(shaper, find_child(shaper, field, &walk, &guess), &walk.value, list);

    while (!walk.is_array && !shaper->fault && member_walk_enter(&walk)) {
        FieldNode *member = find_child(shaper, field, &walk, &guess);
        if (member && *cursor->at == '{' && is_flattened(member, cursor->at)) {
            Value rest = { cursor->at, (uint32_t)(cursor->end - cursor->at), VALUE_OBJECT };
            cursor->at = add_members(shaper, member, rest, list);
        } else if (json_scan(cursor, &walk.value, NULL)) {
            add_token(shaper, member, &walk.value, list);
        } else {
            json_syntax_fault(cursor, &shaper->fault);
        }
    }
    return cursor->at;
}

static void add_own_fields(Shaper *shaper, const Record *record, GArray *doubts)
{
    FieldNode **guess = &shaper->root->first_member;
    for (guint i = 0; i < record->shape->count && !shaper->fault; i++) {
        FieldNode *field =
            find_member(shaper, shaper->root, span_of(record->shape->names[i]), &guess);
        if (field)
            add_field(shaper, field, record->values[i], &shaper->fields);
        while (doubts && doubts->len < shaper->fields.count)
            g_array_append_vals(doubts, &record->doubts[i], 1);
    }
}

/* Takes the nearest object that has what a steering path names. */
static void find_outer_fields(Shaper *shaper, const Envelope *envelope, OuterFields *outer)
{
    outer->found.count = 0;
    for (guint climbs = 1; climbs <= envelope->count && outer->found.count == 0; climbs++) {
        Span text = envelope->objects[envelope->count - climbs];
        Value object = { text.data, (uint32_t)text.size, VALUE_OBJECT };
        if (text.size > 0 && (outer->rule || climbs == outer->climbs))
            add_members(shaper, outer->root, object, &outer->found);
    }
}

static bool has_own_field(const Shaper *shaper, const PathRule *rule)
{
    for (guint i = 0; i < shaper->fields.count; i++) {
        if (shaper->fields.nodes[i]->steers == rule)
            return true;
    }
    return false;
}

static void add_envelope_fields(Shaper *shaper, const Envelope *envelope)
{
    bool is_new = envelope != shaper->envelope || envelope->chunk_number != shaper->chunk_number;
    for (guint i = 0; i < shaper->outer->len; i++) {
        OuterFields *outer = &g_array_index(shaper->outer, OuterFields, i);
        if (is_new)
            find_outer_fields(shaper, envelope, outer);
        if (outer->rule && has_own_field(shaper, outer->rule))
            continue;
        for (guint j = 0; j < outer->found.count; j++)
            field_list_add(&shaper->fields, outer->found.nodes[j], outer->found.values[j]);
    }
    shaper->envelope = shaper->fault ? NULL : envelope;
    shaper->chunk_number = envelope->chunk_number;
}

static Value whole_record(Shaper *shaper, const Record *record)
{
    g_autoptr(GString) json = g_string_sized_new(record->source.size);
    FieldNode **guess = &shaper->root->first_member;
    g_string_append_c(json, '{');
    for (guint i = 0; i < record->shape->count && !shaper->fault; i++) {
        const char *name = record->shape->names[i];
        FieldNode *field = find_member(shaper, shaper->root, span_of(name), &guess);
        if (!field || field->is_dropped)
            continue;
        json_add_key(json, name);
        value_append_json(json, without_dropped(shaper, field, record->values[i]));
    }
    g_string_append_c(json, '}');
    return value_copy_json(json, VALUE_OBJECT, shaper->arena);
}

static Value value_to_set(Shaper *shaper, const SetRule *rule, const Record *record)
{
    if (rule->source == SET_TO_RECORD)
        return whole_record(shaper, record);
    if (rule->source == SET_TO_NOW && shaper->guide.fit_instant)
        return shaper->guide.fit_instant(shaper->guide.context, rule->column, rule->value,
                                         shaper->arena);
    if (rule->source != SET_TO_LINE)
        return rule->value;
    Span line = arena_printf(shaper->arena, "%" PRId64,
                             record->line ? record->line : record_number_in_body(record));
    return value_of(line, VALUE_NUMBER);
}

/* `own` has the risks of the fields that come from the row. */
static const FillerRisk *complete_doubts(const Shaper *shaper, const GArray *own)
{
    FillerRisk *doubts = arena_alloc(shaper->arena, shaper->fields.count * sizeof *doubts);
    for (guint i = 0; i < shaper->fields.count; i++)
        doubts[i] = i < own->len ? g_array_index(own, FillerRisk, i) : FILLER_NOT_OF_ROW;
    return doubts;
}

const Record *shaper_apply(Shaper *shaper, const Record *record, Arena *arena, Fault **fault)
{
    FieldList *fields = &shaper->fields;
    g_autoptr(GArray) doubts =
        record->doubts ? g_array_new(false, false, sizeof(FillerRisk)) : NULL;
    shaper->arena = arena;
    shaper->tree_bytes_before = field_tree_bytes(shaper->tree);
    fields->count = 0;

    add_own_fields(shaper, record, doubts);
    if (record->envelope)
        add_envelope_fields(shaper, record->envelope);
    for (guint i = 0; i < shaper->set_fields->len; i++) {
        const SetRule *rule = &g_array_index(shaper->rules->sets, SetRule, i);
        field_list_add(fields, shaper->set_fields->pdata[i], value_to_set(shaper, rule, record));
    }

    const Shape *shape = NULL;
    if (!shaper->fault && check_field_count(fields->count, shaper->limits, &shaper->fault))
        shape = shape_table_find(shaper->shapes, fields->nodes, fields->count, &shaper->fault);
    if (!shape) {
        fault_pass(fault, g_steal_pointer(&shaper->fault));
        return NULL;
    }
    shaper->record = *record;
    shaper->record.shape = shape;
    shaper->record.values = fields->values;
    shaper->record.doubts = doubts ? complete_doubts(shaper, doubts) : NULL;
    return &shaper->record;
}
