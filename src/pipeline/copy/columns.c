#include "src/pipeline/copy/columns.h"

#include <float.h>
#include <inttypes.h>

#include "src/write/plan/name_index.h"

static bool has_kind(const JsonNode *column, const char *kind)
{
    return g_str_equal(json_find_text(column, "kind"), kind);
}

static bool refuse_column(const JsonNode *column, const char *cause, const char *hint,
                          Fault **fault)
{
    fault_set(fault, FAULT_BAD_REQUEST, "%s", cause);
    (*fault)->column = g_strdup(json_find_text(column, "name"));
    return fault_hint(fault, "%s", hint);
}

static bool is_number(const JsonNode *column)
{
    return has_kind(column, "integer") || has_kind(column, "decimal") || has_kind(column, "float");
}

static bool is_text(const JsonNode *column)
{
    return has_kind(column, "text") || has_kind(column, "enum") || has_kind(column, "other");
}

/* MariaDB's are integers or booleans, and PostgreSQL's are text of 0s and 1s. */
static bool is_bit_string(const JsonNode *column)
{
    return json_find_boolean(column, "bit_string");
}

/* The cast that refuses what a floating-point target would round; NULL if it would not. */
static const char *rounding_guard(const JsonNode *source, const JsonNode *target)
{
    if (!has_kind(target, "float"))
        return NULL;

    int64_t bits = json_find_integer(target, "precision");
    if (has_kind(source, "float") && json_find_integer(source, "precision") <= bits)
        return NULL;
    return bits == FLT_MANT_DIG ? "real" : "double";
}

/* The query's cast for a column whose values the target would misread; else NULL. */
static const char *cast_for(const JsonNode *source, const JsonNode *target, bool may_round)
{
    if (is_bit_string(source) && has_kind(source, "other") && is_number(target))
        return "integer";
    if (is_bit_string(source) && !has_kind(source, "other") && has_kind(target, "other"))
        return "bits";
    if (has_kind(source, "json") && !has_kind(target, "json"))
        return "text";
    if ((has_kind(source, "text") || has_kind(source, "json")) && has_kind(target, "json"))
        return "json";
    if (has_kind(source, "array") && !has_kind(target, "array"))
        return is_text(json_find(source, "element")) ? "text_array" : "array";
    return may_round ? NULL : rounding_guard(source, target);
}

static void append_cast(GString *casts, size_t number, const JsonNode *source,
                        const JsonNode *target, bool may_round)
{
    const char *comma = casts->len ? "," : "";
    const char *cast = cast_for(source, target, may_round);
    bool is_padded = g_str_has_prefix(json_find_text(target, "type"), "binary(");

    if (cast)
        g_string_append_printf(casts, "%s%zu:%s", comma, number, cast);
    else if (is_padded && json_find_integer(target, "max_bytes") > 0)
        g_string_append_printf(casts, "%s%zu:%" PRId64, comma, number,
                               json_find_integer(target, "max_bytes"));
}

static bool check_elements(const JsonNode *source, const JsonNode *target, bool may_round,
                           Fault **fault)
{
    const JsonNode *from = json_find(source, "element");
    const JsonNode *to = json_find(target, "element");

    if (!from || !to)
        return true;
    bool are_documents = has_kind(from, "json") && has_kind(to, "json");
    if (are_documents ||
        (has_kind(from, "binary") == has_kind(to, "binary") && !cast_for(from, to, may_round)))
        return true;
    return refuse_column(source, "the target's array could change its elements",
                         "--query can convert it", fault);
}

/* A write would take each of these without an error, and store something else. */
static bool check_pair(const TableCopy *item, const JsonNode *source, const JsonNode *target,
                       Fault **fault)
{
    bool is_key = lists(item->target, "primary_key", json_find_text(target, "name"));

    if (has_kind(source, "binary") != has_kind(target, "binary"))
        return refuse_column(source, "it holds bytes in only one of the two tables",
                             "--query can convert it", fault);
    if (json_find_boolean(target, "generated") &&
        (is_key || !json_find_boolean(source, "generated")))
        return refuse_column(source, "the target generates it, so its values would change",
                             "let the target's column take values, or leave it out with --query",
                             fault);
    return check_elements(source, target, item->may_round, fault);
}

bool match_columns(TableCopy *item, Fault **fault)
{
    g_autoptr(NameIndex) names = name_index_new();
    g_autoptr(GString) casts = g_string_new(NULL);

    for (size_t i = 0; i < list_length(item->target, "columns"); i++)
        name_index_add(names, json_find_text(list_element(item->target, "columns", i), "name"));

    for (size_t i = 0; i < list_length(item->source, "columns"); i++) {
        const JsonNode *source = list_element(item->source, "columns", i);
        int position = name_index_find(names, json_find_text(source, "name"));
        if (position < 0)
            return refuse_column(source, "the target has no such column",
                                 "add it there, or leave it out with --query", fault);

        const JsonNode *target = list_element(item->target, "columns", position);
        if (!check_pair(item, source, target, fault))
            return false;
        append_cast(casts, i + 1, source, target, item->may_round);
    }
    item->casts = casts->len ? g_strdup(casts->str) : NULL;
    return true;
}

void warn_of_plainer_types(const TableCopy *item)
{
    for (size_t i = 0; i < list_length(item->source, "columns"); i++) {
        const JsonNode *source = list_element(item->source, "columns", i);
        const JsonNode *target = list_element(item->target, "columns", i);
        const char *kind = json_find_text(source, "kind");
        if (!has_kind(target, kind) && (has_kind(source, "other") || has_kind(source, "enum") ||
                                        has_kind(source, "array") || has_kind(source, "any")))
            say("warning: table %s, column %s: %s is stored as %s",
                excerpt(span_of(item->name)).text,
                excerpt(span_of(json_find_text(source, "name"))).text,
                has_kind(source, "any") ? "what has no type" : json_find_text(source, "type"),
                json_find_text(target, "type"));
    }
}
