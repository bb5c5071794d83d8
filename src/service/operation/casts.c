#include "src/service/operation/casts.h"

#include <float.h>
#include <inttypes.h>

#include "src/core/json_scan.h"
#include "src/value/cursor.h"
#include "src/value/number.h"
#include "src/value/render.h"
#include "src/write/plan/target.h"

typedef struct Cast Cast;

/* Changes the cell, which is not NULL. Returns why it cannot, or NULL. */
typedef const char *CastFunction(Cast *cast, Cell *cell);

struct Cast {
    CastFunction *apply;
    guint position;
    char *column;
    guint width;   /* of an integer in bits, or of the target in bytes */
    GString *text; /* holds the cell */
    Arena *arena;
};

struct Casts {
    GArray *casts;
    guint count;
    Cell *cells;
};

static const char *set_cell_to_text(const Cast *cast, TypeKind kind, Cell *cell)
{
    *cell = (Cell){ cast->text->str, (uint32_t)cast->text->len, kind };
    return NULL;
}

static const char *to_bits(Cast *cast, Cell *cell)
{
    guint64 number;

    g_string_append_len(cast->text, cell->data, cell->size);
    if (!g_ascii_string_to_unsigned(cast->text->str, 10, 0, G_MAXUINT64, &number, NULL))
        return "is not an unsigned integer";
    g_string_truncate(cast->text, 0);
    for (; number > 0 || cast->text->len < cast->width; number >>= 1)
        g_string_prepend_c(cast->text, number & 1 ? '1' : '0');
    return set_cell_to_text(cast, TYPE_TEXT, cell);
}

static const char *to_integer(Cast *cast, Cell *cell)
{
    guint64 number;

    g_string_append_len(cast->text, cell->data, cell->size);
    if (!g_ascii_string_to_unsigned(cast->text->str, 2, 0, G_MAXUINT64, &number, NULL))
        return "is not a string of 1 to 64 bits";
    g_string_printf(cast->text, "%" PRIu64, (uint64_t)number);
    return set_cell_to_text(cast, TYPE_INTEGER, cell);
}

static const char *to_bytes(Cast *cast, Cell *cell)
{
    return cell->size < cast->width ? "would be padded with zeros" : NULL;
}

static bool is_same_number(const Number *a, const Number *b)
{
    return a->count == b->count &&
           (a->count == 0 || (a->point == b->point && memcmp(a->digits, b->digits, a->count) == 0));
}

/* Whether the nearest float gives the number's digits back. True for what is no number. */
static bool survives_as_float(Cast *cast, Cell cell, bool single)
{
    char format[16], nearest_text[64];
    Number given, nearest;

    if (number_read(cell_span(cell), MARK_POINT, cast->arena, &given) != NUMBER_OK)
        return true;
    g_string_append_len(cast->text, cell.data, cell.size);
    double value = g_ascii_strtod(cast->text->str, NULL);
    double kept = single ? (float)value : value;
    if (cell.kind == TYPE_FLOAT && kept == value)
        return true;

    g_snprintf(format, sizeof format, "%%.%de", (int)CLAMP(given.count - 1, 0, 2 * DBL_DIG));
    g_ascii_formatd(nearest_text, sizeof nearest_text, format, kept);
    return number_read(span_of(nearest_text), MARK_POINT, cast->arena, &nearest) == NUMBER_OK &&
           is_same_number(&given, &nearest);
}

static const char *to_real(Cast *cast, Cell *cell)
{
    return survives_as_float(cast, *cell, true) ? NULL : "would be rounded in a real";
}

static const char *to_double(Cast *cast, Cell *cell)
{
    return survives_as_float(cast, *cell, false) ? NULL : "would be rounded in a double";
}

static const char *to_text(G_GNUC_UNUSED Cast *cast, Cell *cell)
{
    cell->kind = cell->kind == TYPE_JSON ? TYPE_TEXT : cell->kind;
    return NULL;
}

/* Nested in a row, a document loses its line breaks and the spaces around it. */
static bool needs_quotes_to_keep_layout(Span document)
{
    Cursor cursor = cursor_over(document);

    cursor_take_spaces(&cursor);
    bool has_margin = cursor.at > document.data;
    if (!cursor_take_any(&cursor, "{[\""))
        return false;
    return has_margin || g_ascii_isspace(cursor.end[-1]) ||
           memchr(document.data, '\n', document.size) || memchr(document.data, '\r', document.size);
}

static const char *to_json(G_GNUC_UNUSED Cast *cast, Cell *cell)
{
    if (cell->kind == TYPE_JSON && !json_is_valid(cell_span(*cell)))
        return "is not valid JSON";
    if (cell->kind == TYPE_TEXT || cell->kind == TYPE_JSON)
        cell->kind = needs_quotes_to_keep_layout(cell_span(*cell)) ? TYPE_TEXT : TYPE_JSON;
    return NULL;
}

static const char *to_array(G_GNUC_UNUSED Cast *cast, Cell *cell)
{
    return cell->kind == TYPE_ARRAY ? NULL : "is not an array that JSON can hold";
}

/* Arrays of user-defined types, and all arrays through ODBC, arrive as text. */
static const char *to_text_array(Cast *cast, Cell *cell)
{
    Type array = { TYPE_ARRAY, .element = &(Type){ TYPE_TEXT } };

    if (cell->kind == TYPE_ARRAY)
        return NULL;
    render_json(cast->text, &array, (Cell){ cell->data, cell->size, TYPE_ARRAY }, BINARY_BASE64);
    return cast->text->str[0] == '[' ? set_cell_to_text(cast, TYPE_JSON, cell)
                                     : "is not an array that JSON can hold";
}

static CastFunction *find_function(const char *name)
{
    static const struct {
        const char *name;
        CastFunction *function;
    } functions[] = {
        { "bits", to_bits },   { "integer", to_integer },
        { "real", to_real },   { "double", to_double },
        { "text", to_text },   { "json", to_json },
        { "array", to_array }, { "text_array", to_text_array },
    };

    for (size_t i = 0; i < G_N_ELEMENTS(functions); i++) {
        if (g_str_equal(functions[i].name, name))
            return functions[i].function;
    }
    return NULL;
}

static void cast_clear(void *data)
{
    Cast *cast = data;

    g_free(cast->column);
    g_string_free(cast->text, true);
    arena_free(cast->arena);
}

static bool add_cast(Casts *casts, const Column *columns, char **pair, Fault **fault)
{
    guint64 size = 0;
    bool is_size = g_ascii_string_to_unsigned(pair[1], 10, 1, G_MAXINT, &size, NULL);
    CastFunction *function = is_size ? to_bytes : find_function(pair[1]);
    guint64 number;

    if (!function || casts->count == 0 ||
        !g_ascii_string_to_unsigned(pair[0], 10, 1, casts->count, &number, NULL)) {
        fault_set(fault, FAULT_BAD_REQUEST, "cast cannot turn column %s into %s", QUOTED(pair[0]),
                  QUOTED(pair[1]));
        return fault_hint(fault, "give a column's number, from 1, and one of bits, integer, real, "
                                 "double, text, json, array, text_array or a count of bytes");
    }
    const Column *column = &columns[number - 1];
    Cast cast = { function,
                  (guint)number - 1,
                  g_strdup(column->name),
                  is_size ? (guint)size : g_bit_storage(column->type.max),
                  g_string_new(NULL),
                  arena_new() };
    g_array_append_val(casts->casts, cast);
    return true;
}

Casts *casts_new(const char *list, const Column *columns, guint count, Fault **fault)
{
    g_autoptr(Casts) casts = g_new(Casts, 1);
    *casts = (Casts){ g_array_new(false, false, sizeof(Cast)), count, g_new(Cell, count) };
    g_array_set_clear_func(casts->casts, cast_clear);

    g_auto(GStrv) pairs = split_pairs("cast", list, fault);
    for (char **pair = pairs; pair && *pair; pair += 2) {
        if (!add_cast(casts, columns, pair, fault))
            return NULL;
    }
    return pairs ? g_steal_pointer(&casts) : NULL;
}

void casts_free(Casts *casts)
{
    g_array_unref(casts->casts);
    g_free(casts->cells);
    g_free(casts);
}

const Cell *casts_apply(Casts *casts, const Cell *cells, Fault **fault)
{
    for (guint i = 0; i < casts->count; i++)
        casts->cells[i] = cells[i];

    for (guint i = 0; i < casts->casts->len; i++) {
        Cast *cast = &g_array_index(casts->casts, Cast, i);
        Cell *cell = &casts->cells[cast->position];

        g_string_truncate(cast->text, 0);
        arena_clear(cast->arena);
        const char *cause = cell->data ? cast->apply(cast, cell) : NULL;
        if (!cause)
            continue;
        fault_set(fault, FAULT_BAD_VALUE, "%s %s", excerpt(cell_span(*cell)).text, cause);
        (*fault)->column = g_strdup(cast->column);
        if (cast->apply == to_real || cast->apply == to_double)
            fault_hint(fault, "copy rounds it with --excess-digits round");
        return NULL;
    }
    return casts->cells;
}
