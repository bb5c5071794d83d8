/*
 * Hive prints bytes within a nested value as they are, where they can pass for JSON. And the rows
 * of a job reach the client through a text file, in which [""] is [], [null] is NULL, and a map has
 * no NULL key. None of this shows in the result, and nor do the types of a nested value's parts.
 */
#include "pool/driver/hive/nested_check.h"

#include "pool/driver/hive/nested_type.h"
#include "pool/driver/hive/statement.h"
#include "pool/driver/hive/types.h"
#include "pool/driver/sql_lexer.h"

bool hive_refuse_nested(const char *column, const char *cause, Fault **fault)
{
    fault_set(fault, FAULT_SQL_ERROR, "the nested column %s cannot be read exactly: %s",
              QUOTED(column), cause);
    return fault_hint(fault, "select its parts one by one, with explode if need be");
}

/* Hive takes WITH only at the start of a statement. */
static char *select_from(const char *query, const char *list, const char *rest)
{
    Token token = token_first(hive_dialect.syntax, query);
    const char *body = token_is(token, "with") ? NULL : query;

    for (int depth = 0; !body; token = token_next(token)) {
        depth += token_is(token, "(") - token_is(token, ")");
        if (token.kind == TOKEN_END || (depth == 0 && token_is(token, "select from")))
            body = token.start;
    }
    return g_strdup_printf("%.*sSELECT %s FROM (%s\n) q%s", (int)(body - query), query, list, body,
                           rest);
}

/* Reads EXPLAIN's lines, of which there are dozens for each partition. */
typedef struct {
    RowSink sink;
    bool runs_job;
    bool in_output; /* the lines are about a file that a job writes */
    char *file_types;
    char *result_types; /* with a colon between them; or NULL */
} HivePlan;

static void hive_plan_clear(HivePlan *plan)
{
    g_free(plan->file_types);
    g_free(plan->result_types);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(HivePlan, hive_plan_clear)

static bool read_plan_line(RowSink *sink, const Cell *cells, G_GNUC_UNUSED guint count,
                           G_GNUC_UNUSED Fault **fault)
{
    static const char types[] = "columns.types ";
    HivePlan *plan = (HivePlan *)sink;
    g_autofree char *line = g_strstrip(g_strndup(cells->data ? cells->data : "", cells->size));

    plan->in_output |= g_str_has_prefix(line, "File Output Operator");
    plan->runs_job |= plan->in_output || g_str_has_prefix(line, "Cached Query Result");
    if (plan->in_output && g_str_has_prefix(line, types)) {
        g_free(plan->file_types);
        plan->file_types = g_strdup(line + strlen(types));
    } else if (plan->in_output && g_str_has_prefix(line, "serde:")) {
        plan->in_output = false;
        /* The files between two jobs have another SerDe. */
        if (g_str_has_suffix(line, ".LazySimpleSerDe") && !plan->result_types)
            plan->result_types = g_steal_pointer(&plan->file_types);
    }
    return true;
}

static bool explain(Hive *hive, const char *verb, const char *query, HivePlan *plan, Fault **fault)
{
    g_autofree char *sql = g_strconcat(verb, " ", query, NULL);

    plan->sink.row = read_plan_line;
    if (hive_execute(hive, sql, &plan->sink, &(int64_t){ 0 }, fault))
        return true;
    if (fault && strstr((*fault)->message, "Ambiguous column"))
        fault_hint(fault, "give each column a name of its own");
    return fault_prefix(fault, "cannot find out whether Hive prints nested values exactly: ");
}

/* Takes the first of the plan's types off the list. */
static char *take_type(const char **list)
{
    const char *start = *list, *at = start;

    for (int depth = 0; *at && (depth > 0 || *at != ':'); at++)
        depth += (*at == '<') - (*at == '>');
    *list = *at ? at + 1 : at;
    return g_strndup(start, at - start);
}

/* Looks for values that a job's file would change, in the rows of one set of lateral views. */
typedef struct {
    char *views;
    GString *conditions; /* each starts with OR */
} LossSearch;

static void loss_search_free(void *data)
{
    LossSearch *search = data;

    g_free(search->views);
    g_string_free(search->conditions, true);
    g_free(search);
}

static LossSearch *add_search(GPtrArray *searches, char *views)
{
    LossSearch *search = g_new(LossSearch, 1);

    *search = (LossSearch){ views, g_string_new(NULL) };
    g_ptr_array_add(searches, search);
    return search;
}

static char *field_of(const char *value, const NestedType *field)
{
    return g_strdup_printf("%s.`%s`", value, field->field_name);
}

/* Whether the value takes no bytes in a text file. */
static void append_is_empty(GString *sql, const NestedType *type, const char *value)
{
    if (type->kind == NESTED_ARRAY || type->kind == NESTED_MAP) {
        g_string_append_printf(sql, "size(%s) = 0", value);
    } else if (type->kind == NESTED_STRUCT && type->parts->len == 1) {
        g_autofree char *field = field_of(value, nested_type_part(type, 0));
        append_is_empty(sql, nested_type_part(type, 0), field);
    } else if (type->scalar.kind == TYPE_TEXT) {
        g_string_append_printf(sql, "length(%s) = 0", value);
    } else {
        g_string_append(sql, "FALSE");
    }
}

static void append_is_lost(GString *sql, const NestedType *type, const char *value)
{
    const NestedType *first = nested_type_part(type, 0);

    if (type->kind == NESTED_ARRAY) {
        g_autofree char *element = g_strconcat(value, "[0]", NULL);
        g_string_append_printf(sql, " OR size(%s) = 1 AND (%s IS NULL OR ", value, element);
        append_is_empty(sql, first, element);
        g_string_append_c(sql, ')');
    } else if (type->kind == NESTED_MAP) {
        g_string_append_printf(sql, " OR size(%s) > 0 AND sort_array(map_keys(%s))[0] IS NULL",
                               value, value);
    } else if (type->parts->len == 1) {
        g_autofree char *field = field_of(value, first);
        g_string_append_printf(sql, " OR %s IS NOT NULL AND %s IS NULL", value, field);
    }
}

/* Each collection gets its own search, since two views side by side would multiply the rows. */
static void plan_searches(GPtrArray *searches, LossSearch *search, const NestedType *type,
                          const char *value)
{
    if (type->kind == NESTED_SCALAR)
        return;
    append_is_lost(search->conditions, type, value);
    if (type->kind == NESTED_STRUCT) {
        for (guint i = 0; i < type->parts->len; i++) {
            g_autofree char *field = field_of(value, nested_type_part(type, i));
            plan_searches(searches, search, nested_type_part(type, i), field);
        }
        return;
    }
    g_autofree char *item = g_strdup_printf("v%u.item", searches->len);
    char *views =
        g_strdup_printf("%s LATERAL VIEW explode(%s(%s)) v%u AS item", search->views,
                        type->kind == NESTED_MAP ? "map_values" : "", value, searches->len);
    plan_searches(searches, add_search(searches, views),
                  nested_type_part(type, type->parts->len - 1), item);
}

static bool run_search(Hive *hive, const char *query, const LossSearch *search, Fault **fault)
{
    if (search->conditions->len == 0)
        return true;

    g_autofree char *rest =
        g_strconcat(search->views, " WHERE FALSE", search->conditions->str, " LIMIT 1", NULL);
    g_autofree char *sql = select_from(query, "1", rest);
    int64_t found;
    if (!hive_execute(hive, sql, NULL, &found, fault))
        return false;
    if (found == 0)
        return true;
    fault_set(fault, FAULT_SQL_ERROR,
              "Hive runs a job for this query, and would change a nested value such as [\"\"] or "
              "[null]");
    return fault_hint(fault, "leave out sorts, joins and groups, and for a large table put "
                             "hive.fetch.task.conversion.threshold=-1 in the URL");
}

static char *column_of_query(const Column *column)
{
    GString *sql = g_string_new("q.");

    sql_append_name(sql, &hive_dialect, column->name);
    return g_string_free(sql, false);
}

/* `searches` is NULL if the query runs no job. */
static bool check_column(const Column *column, const char *type_name, GPtrArray *searches,
                         Fault **fault)
{
    if (!strchr(type_name, '<'))
        return hive_refuse_nested(column->name, "Hive's plan does not give its type", fault);
    if (g_regex_match_simple("[<,:]binary[,>]", type_name, G_REGEX_RAW, 0))
        return hive_refuse_nested(column->name, "Hive cannot print the bytes in it", fault);
    if (!searches)
        return true;

    g_autoptr(NestedType) type = nested_type_parse(type_name, false);
    if (!type)
        return hive_refuse_nested(column->name, "a job could change values of its type", fault);
    g_autofree char *value = column_of_query(column);
    plan_searches(searches, searches->pdata[0], type, value);
    return true;
}

/* Only the plan of a job lists the types of a result, and DISTRIBUTE BY makes one. */
static bool explain_types(Hive *hive, const char *query, const Column *columns, guint count,
                          HivePlan *plan, Fault **fault)
{
    g_autoptr(GString) list = g_string_new(NULL);

    for (guint i = 0; i < count; i++) {
        g_autofree char *value = column_of_query(&columns[i]);
        if (hive_is_nested(&columns[i].type))
            g_string_append_printf(list, "%s%s", list->len ? ", " : "", value);
    }
    g_autofree char *job = select_from(query, list->str, " DISTRIBUTE BY rand()");
    return explain(hive, "EXPLAIN EXTENDED", job, plan, fault);
}

bool hive_check_nested_result(Hive *hive, const char *query, const Column *columns, guint count,
                              Fault **fault)
{
    g_auto(HivePlan) own = { 0 }, typed = { 0 };
    if (!explain(hive, "EXPLAIN", query, &own, fault) ||
        !explain_types(hive, query, columns, count, &typed, fault))
        return false;

    g_autoptr(GPtrArray) searches = g_ptr_array_new_with_free_func(loss_search_free);
    const char *types = typed.result_types ? typed.result_types : "";
    add_search(searches, g_strdup(""));
    for (guint i = 0; i < count; i++) {
        if (!hive_is_nested(&columns[i].type))
            continue;
        g_autofree char *type_name = take_type(&types);
        if (!check_column(&columns[i], type_name, own.runs_job ? searches : NULL, fault))
            return false;
    }
    for (guint i = 0; i < searches->len; i++) {
        if (!run_search(hive, query, searches->pdata[i], fault))
            return false;
    }
    return true;
}
