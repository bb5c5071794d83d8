#include "pool/driver/postgres_literal.h"

/* What puts an instant that ends in this character in UTC. An infinity needs nothing. */
static const char *utc_suffix(char last)
{
    return g_ascii_isdigit(last) ? "+00" : last == 'C' ? " +00" : "";
}

/* An instant holds a space, so it is quoted, and a quote after a digit or BC is its end. */
static void append_instants(GString *text, Cell array)
{
    for (uint32_t i = 0; i < array.size; i++) {
        if (i > 0 && array.data[i] == '"')
            g_string_append(text, utc_suffix(array.data[i - 1]));
        g_string_append_c(text, array.data[i]);
    }
}

void postgres_append_cell(GString *text, const Type *type, Cell cell)
{
    if (cell.kind == TYPE_BINARY) {
        hex_append(g_string_append(text, "\\x"), cell_span(cell));
    } else if (cell.kind == TYPE_BOOLEAN) {
        g_string_append(text, cell.data[0] == '1' ? "true" : "false");
    } else if (cell.kind == TYPE_ARRAY && type && type->element &&
               type->element->kind == TYPE_INSTANT) {
        append_instants(text, cell);
    } else {
        g_string_append_len(text, cell.data, cell.size);
        if (cell.kind == TYPE_INSTANT)
            g_string_append(text, utc_suffix(cell.data[cell.size - 1]));
    }
}

void postgres_append_quoted(GString *literal, Span text)
{
    g_string_append_c(literal, '"');
    for (size_t i = 0; i < text.size; i++) {
        if (text.data[i] == '"' || text.data[i] == '\\')
            g_string_append_c(literal, '\\');
        g_string_append_c(literal, text.data[i]);
    }
    g_string_append_c(literal, '"');
}
