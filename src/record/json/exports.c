#include "src/record/json/exports.h"

#include "src/record/reader.h"
#include "src/record/shape/members.h"

enum {
    /* Enough to tell an export by, and few enough to list on the stack. */
    MEMBERS_EXAMINED = 32,
    DEEPEST_WRAPPER = 3,
};

typedef struct {
    JsonMember slots[MEMBERS_EXAMINED];
    JsonMembers members;
} LeadingMembers;

static const JsonMembers *list_leading(const JsonToken *container, LeadingMembers *leading)
{
    leading->members =
        (JsonMembers){ leading->slots, .capacity = MEMBERS_EXAMINED, .limit = MEMBERS_EXAMINED };
    json_list_members(container, &leading->members);
    return &leading->members;
}

static bool all_are(const JsonMembers *members, ValueKind kind)
{
    for (size_t i = 0; i < members->count; i++) {
        if (members->items[i].value.kind != kind)
            return false;
    }
    return true;
}

/* Whether the names are row numbers, or times as counts, which is what most indexes hold. */
static bool is_index(const JsonMembers *members)
{
    int64_t number;
    for (size_t i = 0; i < members->count; i++) {
        if (!json_integer(members->items[i].name, &number))
            return false;
    }
    return members->count > 0;
}

static bool have_same_names(const JsonMembers *a, const JsonMembers *b)
{
    for (size_t i = 0; a->count == b->count && i < a->count; i++) {
        if (!span_equal(a->items[i].name.text, b->items[i].name.text))
            return false;
    }
    return a->count == b->count;
}

static bool starts_with_digit(const JsonToken *object)
{
    const char *name = json_skip_space(object->text.data + 1);
    return *name == '"' && g_ascii_isdigit(name[1]);
}

/* pandas' name for a form in which each member is a column, or a row; or NULL. */
static const char *find_nested_orient(const JsonMembers *members)
{
    const JsonToken *first_value = &members->items[0].value;
    bool lists_rows = is_index(members);
    if (!lists_rows && !starts_with_digit(first_value))
        return NULL;

    LeadingMembers first, other;
    list_leading(first_value, &first);
    for (size_t i = 1; i < members->count; i++) {
        if (!have_same_names(&first.members, list_leading(&members->items[i].value, &other)))
            return NULL;
    }
    if (is_index(&first.members))
        return "columns";
    return lists_rows && first.members.count > 0 ? "index" : NULL;
}

static const char *find_orient(const JsonMembers *members)
{
    if (members->count < 2)
        return NULL;
    if (all_are(members, VALUE_OBJECT))
        return find_nested_orient(members);
    if (!all_are(members, VALUE_ARRAY))
        return NULL;
    size_t others = json_member(members, "index").text.data ? 1 : 0;
    bool is_split = members->count == 2 + others && json_member(members, "columns").text.data &&
                    json_member(members, "data").text.data;
    return is_split ? "split" : NULL;
}

bool json_check_not_dataframe(const JsonMembers *members, Fault **fault)
{
    const char *orient = find_orient(members);
    if (!orient)
        return true;
    fault_set(fault, FAULT_BAD_INPUT,
              "the object is a whole table, as pandas writes one with orient=\"%s\"", orient);
    return fault_hint(fault, "write it with to_json(orient=\"records\"), or set data_path=/ if it "
                             "is one record");
}

static bool names_results(const JsonToken *name)
{
    static const char *const names[] = {
        "data", "features", "hits", "records", "results", "rows", "value",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        if (json_is_string(name, names[i]))
            return true;
    }
    return false;
}

static void append_step(GString *pointer, const JsonToken *name)
{
    g_autoptr(Arena) arena = arena_new();
    json_pointer_append(pointer, member_name(name, arena));
}

static const JsonMember *largest_member(const JsonMembers *members)
{
    const JsonMember *largest = NULL;
    for (const JsonMember *each = members->items; each < members->items + members->count; each++) {
        if (!largest || each->value.text.size > largest->value.text.size)
            largest = each;
    }
    return largest;
}

/* A wrapper's records are most of it, so the search follows the largest member. */
static WrappedRecords find_in(JsonToken value)
{
    g_autoptr(GString) pointer = g_string_new(NULL);
    bool stands_alone = true;

    for (int depth = 0; depth < DEEPEST_WRAPPER && value.kind == VALUE_OBJECT; depth++) {
        LeadingMembers leading;
        const JsonMember *member = largest_member(list_leading(&value, &leading));
        if (!member)
            break;
        value = member->value;
        stands_alone &= leading.members.count == 1;
        append_step(pointer, &member->name);
        if (value.kind == VALUE_ARRAY && *json_skip_space(value.text.data + 1) == '{')
            return (WrappedRecords){ g_strdup(pointer->str),
                                     stands_alone || names_results(&member->name) };
    }
    return (WrappedRecords){ 0 };
}

WrappedRecords json_find_wrapped_records(const Record *record, const InputOptions *options)
{
    bool is_json = g_strcmp0(format_canonical_name(options->format), "json") == 0;
    if (!is_json || options->data_path || record->fault || record->source.size == 0)
        return (WrappedRecords){ 0 };

    JsonCursor cursor = json_cursor(record->source, JSON_MAX_DEPTH);
    JsonToken whole;
    return json_scan(&cursor, &whole, NULL) ? find_in(whole) : (WrappedRecords){ 0 };
}
