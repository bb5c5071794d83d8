/* These columns alter what they store, and then compare it with a parameter as it was given. */
#include "pool/driver/dialect_mysql.h"

#include "pool/driver/sql_lexer.h"

static Cell cell_copy(TypeKind kind, const char *text, Arena *arena)
{
    return cell_of(kind, arena_copy(arena, span_of(text)).data);
}

static void pad_with_zeros(Cell *cell, uint32_t size, Arena *arena)
{
    char *padded = arena_alloc(arena, size);

    memcpy(padded, cell->data, cell->size);
    memset(padded + cell->size, 0, size - cell->size);
    cell->data = padded;
    cell->size = size;
}

static void trim_spaces(Cell *cell)
{
    while (cell->size > 0 && cell->data[cell->size - 1] == ' ')
        cell->size--;
}

static void round_to_single(Cell *cell, Arena *arena)
{
    NumberText room;

    *cell = cell_copy(TYPE_FLOAT, real_format((float)cell_double(*cell), false, &room), arena);
}

/* From set('a','it''s'). No label holds a comma. */
static GStrv labels_of_set(const char *name)
{
    g_autoptr(GString) list = g_string_new(name + strlen("set('"));

    g_string_truncate(list, list->len - strlen("')"));
    g_string_replace(list, "','", ",", 0);
    g_string_replace(list, "''", "'", 0);
    g_string_replace(list, "\\\\", "\\", 0);
    return g_strsplit(list->str, ",", -1);
}

static bool sort_members(const Type *type, Cell *cell, Arena *arena, Fault **fault)
{
    g_auto(GStrv) labels = labels_of_set(type->name);
    g_autofree char *text = g_strndup(cell->data, cell->size);
    g_auto(GStrv) members = g_strsplit(text, ",", -1);
    g_autoptr(GString) sorted = g_string_new(NULL);

    for (char **member = members; *member; member++) {
        if (!g_strv_contains((const char *const *)labels, *member)) {
            fault_set(fault, FAULT_BAD_VALUE, "%s is not one of the set's labels",
                      excerpt(span_of(*member)).text);
            return fault_hint(fault, "in a key, spell each label as the column does");
        }
    }
    for (char **label = labels; *label; label++) {
        if (g_strv_contains((const char *const *)members, *label))
            g_string_append_printf(sorted, "%s%s", sorted->len ? "," : "", *label);
    }
    *cell = cell_copy(cell->kind, sorted->str, arena);
    return true;
}

bool mysql_normalize_key(const Type *type, Cell *cell, Arena *arena, Fault **fault)
{
    /* A column that a dry run has only imagined has no type of the server's. */
    if (!type->name)
        return true;
    if (type->kind == TYPE_OTHER && g_str_has_prefix(type->name, "set('"))
        return sort_members(type, cell, arena, fault);

    if (g_str_has_prefix(type->name, "float"))
        round_to_single(cell, arena);
    else if (type->kind == TYPE_TEXT && g_str_has_prefix(type->name, "char("))
        trim_spaces(cell);
    else if (cell->size < type->max_bytes && g_str_has_prefix(type->name, "binary("))
        pad_with_zeros(cell, (uint32_t)type->max_bytes, arena);
    return true;
}

GStrv mysql_parse_labels(const char *column_type)
{
    GPtrArray *labels = g_ptr_array_new_null_terminated(1, NULL, true);

    for (Token token = token_first(SYNTAX_MYSQL, column_type); token.kind != TOKEN_END;
         token = token_next(token)) {
        if (token.kind == TOKEN_QUOTED)
            g_ptr_array_add(labels, token_unquote(token));
    }
    return (GStrv)g_ptr_array_free(labels, false);
}
