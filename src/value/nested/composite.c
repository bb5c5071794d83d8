/* PostgreSQL's composites, from a JSON object or (1,"a b",). Each field is read by its type. */
#include "pool/driver/dialect_postgres.h"
#include "src/value/conversion.h"
#include "src/value/cursor.h"

/* By the exact name, or else as a record's field finds its column. -1 if there is none. */
static int find_field(char **labels, Span name)
{
    for (int i = 0; labels[i]; i++) {
        if (span_equal(name, span_of(labels[i])))
            return i;
    }

    g_autofree char *given = g_strndup(name.data, name.size);
    g_autofree char *wanted = field_name_fold(given);
    int found = -1;
    int matches = 0;
    for (int i = 0; labels[i]; i++) {
        g_autofree char *label = field_name_fold(labels[i]);
        if (g_str_equal(label, wanted)) {
            found = i;
            matches++;
        }
    }
    return matches == 1 ? found : -1;
}

static bool read_object(const Conversion *conversion, const JsonToken *object, Value *values)
{
    char **labels = conversion->type->labels;
    g_auto(JsonMembers) members = { 0 };

    json_list_members(object, &members);
    for (size_t i = 0; i < members.count; i++) {
        const JsonMember *member = &members.items[i];
        Span name, text;
        if (member->value.kind == VALUE_NULL)
            continue;
        if (!conversion_unescape(conversion, &member->name, &name) ||
            !conversion_unescape(conversion, &member->value, &text))
            return false;

        int field = find_field(labels, name);
        if (field < 0) {
            g_autofree char *list = g_strjoinv(", ", labels);
            conversion_refuse(conversion, "has %s, which is no field of the column's type",
                              excerpt(name).text);
            return fault_hint(conversion->fault, "its fields are %s", list);
        }
        if (values[field].kind != VALUE_NULL)
            return conversion_refuse(conversion, "gives the field %s twice", QUOTED(labels[field]));
        values[field] = value_of(text, member->value.kind);
    }
    return true;
}

/* Takes what comes before the next comma or bracket outside quotes. Nothing at all is NULL. */
static Value take_field(Cursor *cursor, Arena *arena)
{
    g_autoptr(GString) text = g_string_new(NULL);
    const char *start = cursor->at;
    bool is_quoted = false;

    while (!cursor_done(cursor) && (is_quoted || (*cursor->at != ',' && *cursor->at != ')'))) {
        char next = *cursor->at++;
        if (next == '\\' && !cursor_done(cursor))
            g_string_append_c(text, *cursor->at++);
        else if (next != '"' || (is_quoted && cursor_take(cursor, '"')))
            g_string_append_c(text, next);
        else
            is_quoted = !is_quoted;
    }
    return (Value){ arena_copy(arena, (Span){ text->str, text->len }).data, (uint32_t)text->len,
                    cursor->at == start ? VALUE_NULL : VALUE_UNTYPED };
}

static bool read_literal(const Conversion *conversion, guint count, Value *values)
{
    Cursor cursor = cursor_over(conversion_text(conversion));
    bool fits = utf8_is_valid(cursor_rest(&cursor)) && cursor_take(&cursor, '(');

    for (guint i = 0; fits && i < count; i++) {
        fits = i == 0 || cursor_take(&cursor, ',');
        values[i] = take_field(&cursor, conversion->arena);
    }
    if (fits && cursor_take(&cursor, ')') && cursor_done(&cursor))
        return true;
    conversion_refuse(conversion, "is not a row with as many fields as its type, %u", count);
    return fault_hint(conversion->fault, "send a JSON object, or text such as (1,\"a b\")");
}

static bool append_field(const Conversion *whole, ElementConverter *convert_element, guint field,
                         Value value, GString *row)
{
    const Type *type = &whole->type->fields[field];
    Cell cell;

    if (!convert_element(whole->converter, type, value, whole->arena, &cell, whole->fault))
        return fault_prefix(whole->fault, "in the field %s, ", QUOTED(whole->type->labels[field]));
    g_string_append(row, field ? "," : "");
    if (cell.data) {
        g_autoptr(GString) text = g_string_new(NULL);
        postgres_append_cell(text, type, cell);
        postgres_append_quoted(row, (Span){ text->str, text->len });
    }
    return true;
}

bool convert_composite(const Conversion *conversion, ElementConverter *convert_element)
{
    guint count = g_strv_length(conversion->type->labels);
    g_autofree Value *values = g_new0(Value, count);
    g_autoptr(GString) row = g_string_new("(");
    JsonToken object;

    if (conversion_parse_json(conversion, VALUE_OBJECT, &object)
            ? !read_object(conversion, &object, values)
            : !read_literal(conversion, count, values))
        return false;
    for (guint i = 0; i < count; i++) {
        if (!append_field(conversion, convert_element, i, values[i], row))
            return false;
    }
    return conversion_set_copy(conversion, g_string_append_c(row, ')'));
}
