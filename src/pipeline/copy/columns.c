/* Decides whether, and how, each column of a source goes into the target's. */
#include <float.h>
#include <inttypes.h>

#include "src/pipeline/copy/internal.h"

static bool refuse_column(const ColumnDescription *column, const char *cause, const char *hint,
                          Fault **fault)
{
    fault_set(fault, FAULT_BAD_REQUEST, "%s", cause);
    (*fault)->column = g_strdup(column->name);
    return fault_hint(fault, "%s", hint);
}

static bool is_text(TypeKind kind)
{
    return kind == TYPE_TEXT || kind == TYPE_ENUM || kind == TYPE_OTHER;
}

/* The query's cast for values that the target would misread or round; else NULL. */
static const char *cast_for(const Type *from, const Type *to, bool may_round)
{
    /* Bit strings are integers or booleans in MariaDB, and text of 0s and 1s in PostgreSQL. */
    if (from->subkind == SUBKIND_BITS && from->kind == TYPE_OTHER && type_kind_is_number(to->kind))
        return "integer";
    if (from->subkind == SUBKIND_BITS && from->kind != TYPE_OTHER && to->kind == TYPE_OTHER)
        return "bits";
    if (from->kind == TYPE_JSON && to->kind != TYPE_JSON)
        return "text";
    if ((from->kind == TYPE_TEXT || from->kind == TYPE_JSON) && to->kind == TYPE_JSON)
        return "json";
    if (from->kind == TYPE_ARRAY && to->kind != TYPE_ARRAY)
        return is_text(from->element->kind) ? "text_array" : "array";

    /* These two casts refuse what a floating-point target would round. */
    bool fits = from->kind == TYPE_FLOAT && from->precision <= to->precision;
    if (to->kind == TYPE_FLOAT && !fits && !may_round)
        return to->precision == FLT_MANT_DIG ? "real" : "double";
    return NULL;
}

static void append_cast(GString *casts, size_t number, const Type *from, const Type *to,
                        bool may_round)
{
    const char *comma = casts->len ? "," : "";
    const char *cast = cast_for(from, to, may_round);
    bool is_padded = g_str_has_prefix(to->name, "binary(");

    if (cast)
        g_string_append_printf(casts, "%s%zu:%s", comma, number, cast);
    else if (is_padded && to->max_bytes > 0)
        g_string_append_printf(casts, "%s%zu:%" PRId64, comma, number, to->max_bytes);
}

/* Casts apply to whole columns, so elements that need one cannot be copied. */
static bool keeps_elements(const Type *from, const Type *to, bool may_round)
{
    if (!from || !to || (from->kind == TYPE_JSON && to->kind == TYPE_JSON))
        return true;
    return (from->kind == TYPE_BINARY) == (to->kind == TYPE_BINARY) &&
           !cast_for(from, to, may_round);
}

/* A write would take each of these without an error, and store something else. */
static bool check_pair(const ColumnDescription *source, const ColumnDescription *target,
                       bool is_key, bool may_round, Fault **fault)
{
    /* A geometry column reads both text and bytes, and refuses what is no geometry. */
    if ((source->type.kind == TYPE_BINARY) != (target->type.kind == TYPE_BINARY) &&
        target->type.subkind != SUBKIND_GEOMETRY)
        return refuse_column(source, "it holds bytes in only one of the two tables",
                             "--query can convert it", fault);
    if (target->generated && (is_key || !source->generated))
        return refuse_column(source, "the target generates it, so its values would change",
                             "let the target's column take values, or leave it out with --query",
                             fault);
    if (!keeps_elements(source->type.element, target->type.element, may_round))
        return refuse_column(source, "the target's array could change its elements",
                             "--query can convert it", fault);
    return true;
}

bool columns_match(TableCopy *table, bool may_round, Fault **fault)
{
    g_autoptr(GString) casts = g_string_new(NULL);

    for (size_t i = 0; i < table->source->column_count; i++) {
        const ColumnDescription *source = &table->source->columns[i];
        const ColumnDescription *target = table_copy_target_column(table, i);
        if (!target)
            return refuse_column(source, "the target has no such column",
                                 "add it there, or leave it out with --query", fault);

        bool is_key = names_contain(table->target->primary_key, target->name);
        if (!check_pair(source, target, is_key, may_round, fault))
            return false;
        append_cast(casts, i + 1, &source->type, &target->type, may_round);
    }
    g_free(table->casts);
    table->casts = casts->len ? g_strdup(casts->str) : NULL;
    return true;
}

void columns_warn_of_lost_types(const TableCopy *table, const Observer *observer)
{
    for (size_t i = 0; i < table->source->column_count; i++) {
        const ColumnDescription *source = &table->source->columns[i];
        const Type *stored = &table->target->columns[i].type;
        TypeKind kind = source->type.kind;
        /* An enum that is text has a check in its place, or is among the omissions. */
        if (stored->kind != kind && !(kind == TYPE_ENUM && table->ddl) &&
            (kind == TYPE_OTHER || kind == TYPE_ENUM || kind == TYPE_ARRAY || kind == TYPE_ANY))
            observer->notice("warning: table %s, column %s: %s is stored as %s",
                             QUOTED(table->name), QUOTED(source->name),
                             kind == TYPE_ANY ? "what has no type" : source->type.name,
                             stored->name);
    }
}
