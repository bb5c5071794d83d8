#include "src/write/sql/statement_json.h"

#include "src/core/json_scan.h"

typedef enum {
    MEMBER_SQL,
    MEMBER_ARGS,
    MEMBER_TYPES,
    MEMBER_FORMATS,
    MEMBER_COUNT
} StatementMember;

static const char *const member_names[] = { "sql", "args", "types", "formats" };

static bool take_member(const JsonMember *member, JsonToken *values, Fault **fault)
{
    StatementMember which = MEMBER_SQL;
    while (which < MEMBER_COUNT && !json_is_string(&member->name, member_names[which]))
        which++;

    if (which == MEMBER_COUNT) {
        fault_set(fault, FAULT_BAD_REQUEST, "the body has an unknown member %s",
                  excerpt(member->name.text).text);
        return fault_hint(fault, "its members are sql, args, types and formats");
    }
    if (values[which].text.data)
        return fault_set(fault, FAULT_BAD_REQUEST, "the body has %s twice", member_names[which]);
    values[which] = member->value;
    return which == MEMBER_SQL || member->value.kind == VALUE_ARRAY ||
           member->value.kind == VALUE_NULL ||
           fault_set(fault, FAULT_BAD_REQUEST, "%s must be an array", member_names[which]);
}

static bool find_members(Span text, JsonToken *values, Fault **fault)
{
    JsonToken whole;
    if (!json_parse(text, JSON_MAX_DEPTH, &whole, fault))
        return false;

    g_auto(JsonMembers) members = { .limit = MEMBER_COUNT + 1 };
    if (whole.kind == VALUE_OBJECT)
        json_list_members(&whole, &members);
    for (size_t i = 0; i < members.count; i++) {
        if (!take_member(&members.items[i], values, fault))
            return false;
    }
    if (values[MEMBER_SQL].kind == VALUE_STRING)
        return true;
    fault_set(fault, FAULT_BAD_REQUEST, "the body is not an object with the statement in sql");
    return fault_hint(fault, "send {\"sql\": \"...\", \"args\": [...]}");
}

static bool decode(const JsonToken *token, Arena *arena, Span *text, Fault **fault)
{
    Fault *failure = NULL;
    *text = json_text(token, arena, &failure);
    return !failure || fault_pass(fault, failure);
}

static bool read_values(StatementBody *body, const JsonToken *array, Fault **fault)
{
    JsonCursor elements = json_elements(array);

    for (JsonToken element; json_next_element(&elements, &element);) {
        if (body->arguments->len == MOST_PARAMETERS)
            return fault_set(fault, FAULT_TOO_LARGE, "args has more than %d values",
                             MOST_PARAMETERS);
        Span text;
        if (!decode(&element, body->arena, &text, fault))
            return fault_prefix(fault, "argument %u: ", body->arguments->len + 1);
        /* A string means what it does in sql.args. */
        ValueKind kind = element.kind == VALUE_STRING ? VALUE_UNTYPED : element.kind;
        StatementArgument argument = { { text.data, (uint32_t)text.size, kind } };
        g_array_append_val(body->arguments, argument);
    }
    return true;
}

static bool read_label(const JsonToken *element, Arena *arena, const char **label, Fault **fault)
{
    Span text;
    if (element->kind == VALUE_NULL)
        return true;
    if (!decode(element, arena, &text, fault))
        return false;
    *label = arena_copy(arena, text).data;
    bool is_label = element->kind == VALUE_STRING || element->kind == VALUE_NUMBER;
    return (is_label && strlen(*label) == text.size) ||
           fault_set(fault, FAULT_BAD_REQUEST, "%s is no type or format",
                     excerpt(element->text).text);
}

/* Types or formats. A list of another length would give some to the wrong arguments. */
static bool read_labels(StatementBody *body, const JsonToken *values, StatementMember which,
                        Fault **fault)
{
    JsonCursor elements = json_elements(&values[which]);
    JsonToken element;
    guint count = 0;

    if (values[which].kind == VALUE_NULL)
        return true;
    for (; count < body->arguments->len && json_next_element(&elements, &element); count++) {
        StatementArgument *argument = &g_array_index(body->arguments, StatementArgument, count);
        const char **label = which == MEMBER_TYPES ? &argument->type : &argument->format;
        if (!read_label(&element, body->arena, label, fault))
            return fault_prefix(fault, "argument %u: ", count + 1);
    }
    if (count == body->arguments->len && !json_next_element(&elements, &element))
        return true;
    fault_set(fault, FAULT_BAD_REQUEST, "%s is not as long as args", member_names[which]);
    return fault_hint(fault, "give null for an argument that has none");
}

/* Without its type, base64 would be stored as the text that spells it. */
static bool check_formats_have_types(const GArray *arguments, Fault **fault)
{
    for (guint i = 0; i < arguments->len; i++) {
        const StatementArgument *argument = &g_array_index(arguments, StatementArgument, i);
        if (argument->format && !argument->type)
            return fault_set(fault, FAULT_BAD_REQUEST, "argument %u has a format and no type",
                             i + 1);
    }
    return true;
}

bool statement_json_read(StatementBody *body, Span text, Fault **fault)
{
    JsonToken values[MEMBER_COUNT] = { 0 };

    if (!find_members(text, values, fault) ||
        !decode(&values[MEMBER_SQL], body->arena, &body->sql, fault))
        return false;
    if (!read_values(body, &values[MEMBER_ARGS], fault))
        return false;
    return read_labels(body, values, MEMBER_TYPES, fault) &&
           read_labels(body, values, MEMBER_FORMATS, fault) &&
           check_formats_have_types(body->arguments, fault);
}
