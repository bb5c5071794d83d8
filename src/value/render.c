#include "src/value/render.h"

#include "src/core/calendar.h"
#include "src/core/json.h"
#include "src/core/json_scan.h"
#include "src/value/array.h"
#include "src/value/number.h"

static void append(GString *text, Span more)
{
    g_string_append_len(text, more.data, (gssize)more.size);
}

static void render_binary(GString *text, Span bytes, BinaryFormat format)
{
    if (format == BINARY_BASE64) {
        base64_append(text, bytes);
    } else if (format == BINARY_UTF8 && g_utf8_validate_len(bytes.data, bytes.size, NULL) &&
               !hex_is_escaped(bytes)) {
        append(text, bytes);
    } else {
        g_string_append(text, format == BINARY_UTF8 ? "\\x" : "");
        hex_append(text, bytes);
    }
}

static void render_timestamp(GString *text, Cell cell)
{
    size_t start = text->len;

    append(text, cell_span(cell));
    /* Infinities, and whatever else an engine may hold, stay as they are. */
    if (cell.size <= DATE_LENGTH || cell.data[DATE_LENGTH] != ' ' ||
        !is_digit(cell.data[cell.size - 1]))
        return;
    text->str[start + DATE_LENGTH] = 'T';
    if (cell.kind == TYPE_INSTANT)
        g_string_append_c(text, 'Z');
}

static bool is_json_number(Span text)
{
    PlainNumber plain;
    return number_is_plain(text, &plain) ||
           (text.size > 0 && is_digit(text.data[text.size - 1]) && json_is_valid(text));
}

/* Unless quoted, JSON's null would be read back as SQL's NULL, and the string "[1]" as an array. */
static bool document_needs_quotes(Span json)
{
    Cursor cursor = cursor_over(json);

    cursor_take_spaces(&cursor);
    if (!cursor_take(&cursor, '"'))
        return cursor_peek(&cursor) == 'n';
    return cursor_take_space(&cursor) || cursor_take_any(&cursor, "{[\\") ||
           cursor_take_text(&cursor, "nu") || cursor_take_text(&cursor, "n\\");
}

static void render_document(GString *json, Span document)
{
    size_t start = json->len;

    if (!json_is_valid(document) || document_needs_quotes(document)) {
        json_append_string(json, document);
        return;
    }
    append(json, document);
    /* A row stays on one line. */
    g_strdelimit(json->str + start, "\r\n", ' ');
}

static void render_element(GString *json, const Type *type, GString *text, BinaryFormat format)
{
    Cell cell = { text->str, (uint32_t)text->len, type->kind };
    g_autoptr(Arena) arena = NULL;
    Span bytes;

    if (type->kind == TYPE_BINARY && hex_is_escaped(cell_span(cell))) {
        arena = arena_new();
        hex_decode((Span){ text->str + 2, text->len - 2 }, arena, &bytes);
        cell = (Cell){ bytes.data, (uint32_t)bytes.size, TYPE_BINARY };
    }
    render_json(json, type, cell, format);
}

/* False, with nothing appended, if the array has no JSON form. */
static bool render_array(GString *json, const Type *type, Cell cell, BinaryFormat format)
{
    if (!type || !type->element)
        return false;
    const Type *element = type->element;
    size_t start = json->len;
    ArrayScanner scanner = array_scanner(cell_span(cell));
    g_autoptr(GString) text = g_string_new(NULL);

    for (ArrayToken token; (token = array_next(&scanner, text)) != ARRAY_END;) {
        if (token == ARRAY_MALFORMED || (scanner.depth > 1 && element->kind == TYPE_JSON)) {
            g_string_truncate(json, start);
            return false;
        }
        if (token != ARRAY_CLOSE && scanner.depth > (token == ARRAY_OPEN))
            json_append_separator(json);
        if (token == ARRAY_ELEMENT)
            render_element(json, element, text, format);
        else
            g_string_append(json, token == ARRAY_OPEN ? "[" : token == ARRAY_CLOSE ? "]" : "null");
    }
    return true;
}

void render_text(GString *text, const Type *type, Cell cell, BinaryFormat binary_format)
{
    Span span = cell_span(cell);

    if (cell.kind == TYPE_BOOLEAN && cell.size == 1 && (*cell.data == '0' || *cell.data == '1'))
        g_string_append(text, *cell.data == '1' ? "true" : "false");
    else if (cell.kind == TYPE_BINARY)
        render_binary(text, span, binary_format);
    else if (cell.kind == TYPE_TIMESTAMP || cell.kind == TYPE_INSTANT)
        render_timestamp(text, cell);
    else if (cell.kind != TYPE_ARRAY || !render_array(text, type, cell, binary_format))
        append(text, span);
}

static void render_quoted(GString *json, const Type *type, Cell cell, BinaryFormat binary_format)
{
    size_t start = g_string_append_c(json, '"')->len;

    render_text(json, type, cell, binary_format);
    Span text = { json->str + start, json->len - start };
    if (json_is_plain(text)) {
        g_string_append_c(json, '"');
        return;
    }
    g_autofree char *copy = g_memdup2(text.data, text.size);
    json_append_string(g_string_truncate(json, start - 1), (Span){ copy, text.size });
}

void render_json(GString *json, const Type *type, Cell cell, BinaryFormat binary_format)
{
    Span span = cell_span(cell);

    switch (cell.data ? cell.kind : TYPE_ANY) {
    case TYPE_BOOLEAN:
    case TYPE_INTEGER:
    case TYPE_DECIMAL:
    case TYPE_FLOAT:
        if (!is_json_number(span))
            break;
        render_text(json, type, cell, binary_format);
        return;
    case TYPE_BINARY:
    case TYPE_TIMESTAMP:
    case TYPE_INSTANT:
        render_quoted(json, type, cell, binary_format);
        return;
    case TYPE_JSON:
        render_document(json, span);
        return;
    case TYPE_ARRAY:
        if (render_array(json, type, cell, binary_format))
            return;
        break;
    default:
        break;
    }
    if (cell.data)
        json_append_string(json, span);
    else
        g_string_append(json, "null");
}
