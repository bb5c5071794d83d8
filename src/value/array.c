/* Array columns, from a JSON array or from text in either spelling. */
#include "src/value/array.h"

#include "pool/driver/dialect_postgres.h"
#include "src/core/json_scan.h"
#include "src/value/conversion.h"

enum {
    MAX_DIMENSIONS = 6
};

static void skip_blanks(Cursor *cursor)
{
    while (cursor_take_any(cursor, " \t\r\n"))
        continue;
}

static ArrayToken take_element(Cursor *cursor, GString *element)
{
    bool quoted = cursor_take(cursor, '"');
    size_t kept = 0; /* spaces at the end count only where quoted or escaped */
    bool literal = quoted;

    g_string_truncate(element, 0);
    while (!cursor_done(cursor) && (quoted ? *cursor->at != '"' : !strchr(",{}\"", *cursor->at))) {
        bool escaped = cursor_take(cursor, '\\');
        if (cursor_done(cursor))
            return ARRAY_MALFORMED;
        g_string_append_c(element, *cursor->at++);
        literal |= escaped;
        if (quoted || escaped || !g_ascii_isspace(cursor->at[-1]))
            kept = element->len;
    }
    g_string_truncate(element, kept);
    if (quoted ? !cursor_take(cursor, '"') : kept == 0)
        return ARRAY_MALFORMED;
    return !literal && text_is((Span){ element->str, kept }, "null") ? ARRAY_NULL : ARRAY_ELEMENT;
}

static ArrayToken take_token(ArrayScanner *scanner, GString *element)
{
    Cursor *cursor = &scanner->cursor;

    skip_blanks(cursor);
    if (scanner->previous == ARRAY_START)
        return cursor_take(cursor, '{') ? ARRAY_OPEN : ARRAY_MALFORMED;
    if (scanner->depth == 0)
        return cursor_done(cursor) ? ARRAY_END : ARRAY_MALFORMED;
    if (cursor_take(cursor, '}'))
        return ARRAY_CLOSE;
    if (scanner->previous != ARRAY_OPEN && !cursor_take(cursor, ','))
        return ARRAY_MALFORMED;
    skip_blanks(cursor);
    return cursor_take(cursor, '{') ? ARRAY_OPEN : take_element(cursor, element);
}

ArrayToken array_next(ArrayScanner *scanner, GString *element)
{
    ArrayToken token = take_token(scanner, element);

    scanner->depth += (token == ARRAY_OPEN) - (token == ARRAY_CLOSE);
    scanner->previous = token;
    return token;
}

typedef struct {
    const Conversion *conversion;
    ElementConverter *convert_element;
    GString *array;
} ArrayBuilder;

static void add_separator(GString *array)
{
    if (array->len > 0 && array->str[array->len - 1] != '{')
        g_string_append_c(array, ',');
}

static void add_open(GString *array)
{
    add_separator(array);
    g_string_append_c(array, '{');
}

static void add_cell(GString *array, Cell cell)
{
    add_separator(array);
    if (!cell.data) {
        g_string_append(array, "NULL");
    } else if (cell.kind == TYPE_BINARY) {
        hex_append(g_string_append(array, "\"\\\\x"), cell_span(cell));
        g_string_append_c(array, '"');
    } else {
        postgres_append_quoted(array, cell_span(cell));
    }
}

static bool add_value(ArrayBuilder *builder, ValueKind kind, Span text)
{
    const Conversion *whole = builder->conversion;
    Cell cell;

    if (!builder->convert_element(whole->converter, whole->type->element, value_of(text, kind),
                                  whole->arena, &cell, whole->fault))
        return fault_prefix(whole->fault, "in the array, ");
    add_cell(builder->array, cell);
    return true;
}

static bool read_literal(ArrayBuilder *builder, Span text)
{
    ArrayScanner scanner = array_scanner(text);
    g_autoptr(GString) element = g_string_new(NULL);

    for (ArrayToken token; (token = array_next(&scanner, element)) != ARRAY_END;) {
        if (token == ARRAY_MALFORMED)
            return conversion_refuse(builder->conversion, "is not an array");
        if (scanner.depth > MAX_DIMENSIONS)
            return conversion_refuse(builder->conversion, "has more than %d dimensions",
                                     MAX_DIMENSIONS);
        if (token == ARRAY_OPEN)
            add_open(builder->array);
        else if (token == ARRAY_CLOSE)
            g_string_append_c(builder->array, '}');
        else if (!add_value(builder, token == ARRAY_NULL ? VALUE_NULL : VALUE_UNTYPED,
                            (Span){ element->str, element->len }))
            return false;
    }
    return true;
}

/* An element can itself be an array, by way of a domain. */
static bool takes_arrays(const Type *element)
{
    return element->kind == TYPE_JSON || element->kind == TYPE_ARRAY;
}

static bool add_json_array(ArrayBuilder *builder, const JsonToken *array, int dimension)
{
    const Conversion *whole = builder->conversion;
    JsonCursor elements = json_elements(array);
    JsonToken element;

    if (dimension > MAX_DIMENSIONS)
        return conversion_refuse(whole, "has more than %d dimensions", MAX_DIMENSIONS);
    add_open(builder->array);
    while (json_next_element(&elements, &element)) {
        bool is_dimension = element.kind == VALUE_ARRAY && !takes_arrays(whole->type->element);
        Span text;
        if (!conversion_unescape(whole, &element, &text))
            return false;
        if (is_dimension ? !add_json_array(builder, &element, dimension + 1)
                         : !add_value(builder, element.kind, text))
            return false;
    }
    g_string_append_c(builder->array, '}');
    return true;
}

static bool read_json(ArrayBuilder *builder, Span text)
{
    JsonToken array;

    if (!json_parse(arena_copy(builder->conversion->arena, text), JSON_MAX_DEPTH, &array, NULL))
        return conversion_refuse(builder->conversion, "is not an array");
    return add_json_array(builder, &array, 1);
}

/* Takes the [0:1]= that PostgreSQL puts before an array whose subscripts do not start at 1. */
static Span take_bounds(Cursor *cursor)
{
    Cursor ahead = *cursor;

    while (cursor_take_any(&ahead, "[]:-0123456789"))
        continue;
    Span bounds = { cursor->at, cursor_take(&ahead, '=') ? (size_t)(ahead.at - cursor->at) : 0 };
    cursor->at += bounds.size;
    return bounds;
}

bool convert_array(const Conversion *conversion, ElementConverter *convert_element)
{
    Cursor cursor = cursor_over(conversion_text(conversion));
    g_autoptr(GString) array = g_string_new(NULL);
    ArrayBuilder builder = { conversion, convert_element, array };

    if (conversion->value.kind == VALUE_OBJECT || conversion->value.kind == VALUE_BYTES)
        return conversion_refuse(conversion, "is not an array");

    Span bounds = take_bounds(&cursor);
    if (cursor_peek(&cursor) == '[' ? !read_json(&builder, cursor_rest(&cursor))
                                    : !read_literal(&builder, cursor_rest(&cursor)))
        return false;
    g_string_prepend_len(array, bounds.data, (gssize)bounds.size);
    return conversion_set_copy(conversion, array);
}
