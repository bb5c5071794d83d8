/* A table's expressions for the target: unchanged within one engine, and else translated. */
#include <float.h>

#include "pool/driver/dialect_sqlite.h"
#include "src/pipeline/copy/schema/expression.h"
#include "src/pipeline/copy/schema/planner.h"

typedef struct {
    const PlannedTable *table;
    const char *subject;
    bool generates;
} ExpressionPlace;

static bool stores_as_text(const SchemaPlan *plan, const Type *type)
{
    Type declared;

    if (plan->from->id != ENGINE_SQLITE)
        return false;
    sqlite_parse_type(type->name, &declared);
    bool is_text = declared.sorts_as_text;
    type_clear(&declared);
    return is_text;
}

/* TYPE_OTHER for a column whose values the two engines could compare differently. */
static TypeKind kind_in_expressions(const SchemaPlan *plan, const PlannedColumn *column)
{
    const Type *type = &column->source->type;

    switch (type->kind) {
    case TYPE_INTEGER:
    case TYPE_DECIMAL:
        if (type->subkind == SUBKIND_BITS || stores_as_text(plan, type) ||
            g_str_has_prefix(column->sql_type, "DECIMAL_TEXT"))
            return TYPE_OTHER;
        return g_str_has_prefix(column->sql_type, "numeric") ? TYPE_DECIMAL : type->kind;
    case TYPE_FLOAT:
        return type->precision == DBL_MANT_DIG ? TYPE_FLOAT : TYPE_OTHER;
    case TYPE_TEXT:
        /* Even the length of PostgreSQL's char(n) is not that of its text. */
        return plan->from->id == ENGINE_POSTGRES && column->catalog->is_inexact ? TYPE_OTHER
                                                                                : TYPE_TEXT;
    case TYPE_ANY:
    case TYPE_BINARY:
    case TYPE_UUID:
    case TYPE_JSON:
    case TYPE_ARRAY:
        return TYPE_OTHER;
    default:
        return type->kind;
    }
}

static Term find_column(const void *context, const char *name)
{
    const ExpressionPlace *place = context;
    const SchemaPlan *plan = place->table->plan;
    const PlannedColumn *column =
        planned_table_column(place->table, place->subject ? place->subject : name);

    if (!column || (place->subject && !g_str_equal(name, "VALUE")))
        return (Term){ NULL };
    /* The target would refuse the table. */
    if ((column->is_numbered && engine_is_mysql_family(plan->to)) ||
        (place->generates && column->catalog->storage))
        return (Term){ NULL };
    return (Term){ column->sql_name, kind_in_expressions(plan, column),
                   .labels = column->source->type.labels,
                   .is_inexact = column->catalog->is_inexact };
}

static const char *translate(const ExpressionPlace *place, const char *sql, const Type *type)
{
    const SchemaPlan *plan = place->table->plan;
    Translation translation = { plan->from, plan->to, plan->arena, find_column, place };

    return expression_translate(&translation, sql, type);
}

static const char *put_in_subject(const SchemaPlan *plan, const char *sql, const char *subject)
{
    g_autoptr(GString) result = g_string_new(NULL);
    Token token = token_at(plan->from->dialect->syntax, sql);

    for (; token.kind != TOKEN_END; token = token_at(token.syntax, token.end)) {
        if (span_equal(token_span(token), span_of("VALUE")))
            g_string_append(result, plan_name(plan, subject));
        else
            g_string_append_len(result, token.start, token.end - token.start);
    }
    return PLAN_TEXT(plan, "%s", result->str);
}

const char *target_condition(const PlannedTable *table, const char *sql, const char *subject)
{
    const SchemaPlan *plan = table->plan;
    const char *own = plan_own_sql(plan, sql);

    if (!own || plan_keeps_engine(plan))
        return own && subject ? put_in_subject(plan, own, subject) : own;
    return translate(&(ExpressionPlace){ table, subject }, sql, &(Type){ TYPE_BOOLEAN });
}

const char *target_default(const PlannedTable *table, const PlannedColumn *column, const char *sql)
{
    const SchemaPlan *plan = table->plan;
    const char *own = plan_own_sql(plan, sql);

    if (!own || plan_keeps_engine(plan))
        return own;

    /* A column without a type becomes text. */
    const Type *type = &column->source->type;
    return default_translate(&(Translation){ plan->from, plan->to, plan->arena }, sql,
                             type->kind == TYPE_ANY ? &(Type){ TYPE_TEXT } : type);
}

const char *target_generation(const PlannedTable *table, const PlannedColumn *column)
{
    const SchemaPlan *plan = table->plan;
    const char *sql = column->catalog->expression;
    const char *own = plan_own_sql(plan, sql);

    if (column->catalog->needs_objects)
        return NULL;
    if (!own || plan_keeps_engine(plan))
        return own;

    /* The engines round and cut a result in different ways, so it must fit as it is. */
    Type type = { kind_in_expressions(plan, column) };
    if (type.kind == TYPE_DECIMAL &&
        (plan->from->id == ENGINE_SQLITE || plan->to->id == ENGINE_SQLITE))
        return NULL;
    return translate(&(ExpressionPlace){ table, .generates = true }, sql, &type);
}
