/*
 * A parser for the small part of SQL that all engines share, which knows the type of each term.
 * Whatever it does not know, such as division or the order of text, is not copied.
 */
#include "src/pipeline/copy/schema/expression.h"

enum {
    MAX_NESTING = 64,
    MAX_TERM_BYTES = 32 * 1024,
};

typedef struct {
    const Translation *translation;
    Token token;
    guint depth;
} ExpressionParser;

/* Unquoted, these are no column, even where the table has one of that name. */
static const char VALUE_WORDS[] =
    "current_date current_time current_timestamp localtime "
    "localtimestamp current_user session_user current_role current_schema current_catalog user";

static const Term UNKNOWN;

#define TERM(parser, kind, ...)                                                                    \
    ((Term){ ARENA_TEXT((parser)->translation->arena, __VA_ARGS__), kind })

static Term parse_or(ExpressionParser *parser);

static bool take(ExpressionParser *parser, const char *words)
{
    if (!token_is(parser->token, words))
        return false;
    parser->token = token_next(parser->token);
    return true;
}

/* The lexer gives an operator one character at a time. */
static const char *take_operator(ExpressionParser *parser, const char *operators)
{
    const char *start = parser->token.start;
    Span symbols = { start, strspn(start, *start == ':' ? ":" : "<>=!|") };

    if (!word_is_among(symbols, operators))
        return NULL;
    parser->token = token_first(parser->token.syntax, start + symbols.size);
    return arena_copy(parser->translation->arena, symbols).data;
}

static bool is_usable(Term term)
{
    return term.sql && strlen(term.sql) < MAX_TERM_BYTES;
}

static Term convert(const ExpressionParser *parser, Term term, TypeKind kind, GStrv labels)
{
    if (term.sql && term.literal)
        return literal_convert(parser->translation, term, &(Type){ kind, .labels = labels });
    return term.kind == kind ? term : UNKNOWN;
}

/* Gives a constant the type of what it is compared with. False unless the two then agree. */
static bool unify(const ExpressionParser *parser, Term *left, Term *right)
{
    if (type_kind_is_number(left->kind) && type_kind_is_number(right->kind))
        return left->sql && right->sql;
    if (right->literal)
        *right = convert(parser, *right, left->kind, left->labels);
    else
        *left = convert(parser, *left, right->kind, right->labels);
    return left->sql && right->sql;
}

static bool can_compare(const ExpressionParser *parser, Term *left, Term *right, bool needs_order)
{
    if (!unify(parser, left, right))
        return false;
    switch (left->kind) {
    case TYPE_INTEGER:
    case TYPE_DECIMAL:
    case TYPE_FLOAT:
    case TYPE_DATE:
        return true;
    case TYPE_TIME:
    case TYPE_TIMESTAMP:
    case TYPE_INSTANT:
        /* SQLite compares the text, and its programs spell a time in many ways. */
        return parser->translation->from->id != ENGINE_SQLITE;
    case TYPE_ENUM:
        return !needs_order && (left->literal || right->literal);
    case TYPE_BOOLEAN:
    case TYPE_TEXT:
        return !needs_order && !left->is_inexact && !right->is_inexact;
    default:
        return false;
    }
}

static Term concatenate(const ExpressionParser *parser, Term left, Term right)
{
    left = convert(parser, left, TYPE_TEXT, NULL);
    right = convert(parser, right, TYPE_TEXT, NULL);
    if (!is_usable(left) || !right.sql)
        return UNKNOWN;

    Term term = engine_is_mysql_family(parser->translation->to)
                    ? TERM(parser, TYPE_TEXT, "concat(%s, %s)", left.sql, right.sql)
                    : TERM(parser, TYPE_TEXT, "(%s || %s)", left.sql, right.sql);
    term.is_inexact = left.is_inexact || right.is_inexact;
    return term;
}

static Term coalesce(const ExpressionParser *parser, Term left, Term right)
{
    if (!unify(parser, &left, &right) || !is_usable(left) || left.kind == TYPE_ENUM)
        return UNKNOWN;

    Term term = TERM(parser, MAX(left.kind, right.kind), "coalesce(%s, %s)", left.sql, right.sql);
    term.is_inexact = left.is_inexact || right.is_inexact;
    return term;
}

static Term parse_call(ExpressionParser *parser, Token name)
{
    const Translation *translation = parser->translation;
    bool from_mysql = engine_is_mysql_family(translation->from);
    Term term = parse_or(parser);

    if (!term.sql)
        return UNKNOWN;
    if (token_is(name, "abs") && type_kind_is_number(term.kind))
        return TERM(parser, term.kind, "abs(%s)", term.sql);
    /* MySQL's length counts bytes. */
    if (token_is(name, "char_length character_length") || (token_is(name, "length") && !from_mysql))
        return term.kind != TYPE_TEXT
                   ? UNKNOWN
                   : TERM(parser, TYPE_INTEGER, "%s(%s)",
                          translation->to->id == ENGINE_SQLITE ? "length" : "char_length",
                          term.sql);

    /* The others' concat passes over NULL. */
    bool concatenates = token_is(name, "concat") && from_mysql;
    if (!token_is(parser->token, ",") || (!concatenates && !token_is(name, "coalesce ifnull")))
        return UNKNOWN;
    while (term.sql && take(parser, ","))
        term = (concatenates ? concatenate : coalesce)(parser, term, parse_or(parser));
    return term;
}

static Term parse_primary(ExpressionParser *parser)
{
    const Translation *translation = parser->translation;
    Token first = parser->token;
    Term term = literal_read(translation, &parser->token);

    if (term.sql)
        return term;
    parser->token = token_next(first);
    if (token_is(first, "("))
        term = parse_or(parser);
    else if (first.kind == TOKEN_WORD && take(parser, "("))
        term = parse_call(parser, first);
    else if (translation->find_column && !token_is(first, VALUE_WORDS) &&
             token_name(first, translation->arena))
        return translation->find_column(translation->context,
                                        token_name(first, translation->arena));
    return take(parser, ")") ? term : UNKNOWN;
}

/* PostgreSQL prints the casts that it has added. Only one that changes no value is passed over. */
static Term parse_cast(ExpressionParser *parser, Term term)
{
    Token type = parser->token;

    parser->token = token_next(type);
    if (take(parser, "."))
        parser->token = token_next(parser->token);
    while (take(parser, "varying precision with without time zone"))
        continue;
    if (take(parser, "["))
        return take(parser, "]") && term.kind == TYPE_ANY ? term : UNKNOWN;

    if (token_is(type, "smallint integer bigint"))
        return convert(parser, term, TYPE_INTEGER, NULL);
    if (token_is(type, "numeric double")) {
        TypeKind kind = token_is(type, "numeric") ? TYPE_DECIMAL : TYPE_FLOAT;
        if (term.kind == TYPE_INTEGER && kind == TYPE_DECIMAL)
            return term;
        return term.kind == TYPE_INTEGER ? (Term){ term.sql, kind, term.literal }
                                         : convert(parser, term, kind, NULL);
    }
    if (token_is(type, "text character") && term.kind == TYPE_TEXT)
        return term;
    return term.kind == TYPE_ANY ? term : UNKNOWN;
}

static Term parse_operand(ExpressionParser *parser)
{
    bool is_negated = take(parser, "-");
    Term term = parse_primary(parser);

    while (term.sql && take_operator(parser, "::"))
        term = parse_cast(parser, term);
    if (!is_negated || !term.sql)
        return term;
    if (!type_kind_is_number(term.kind) || *term.sql == '-')
        return UNKNOWN;

    Term negative = TERM(parser, term.kind, "-%s", term.sql);
    negative.literal = term.literal ? negative.sql : NULL;
    return negative;
}

static Term calculate(const ExpressionParser *parser, Term left, char operation, Term right)
{
    const Translation *translation = parser->translation;
    TypeKind kind = MAX(left.kind, right.kind);

    if (!is_usable(left) || !right.sql || !type_kind_is_number(left.kind) ||
        !type_kind_is_number(right.kind))
        return UNKNOWN;
    /* SQLite reckons decimals in floating point. */
    if (kind == TYPE_DECIMAL &&
        (translation->from->id == ENGINE_SQLITE || translation->to->id == ENGINE_SQLITE))
        return UNKNOWN;
    /* The others reckon all integers in 64 bits. */
    if (kind == TYPE_INTEGER && translation->to->id == ENGINE_POSTGRES)
        left = TERM(parser, kind, "(%s)::bigint", left.sql);
    return TERM(parser, kind, "(%s %c %s)", left.sql, operation, right.sql);
}

static Term parse_product(ExpressionParser *parser)
{
    Term term = parse_operand(parser);

    while (term.sql && take(parser, "*"))
        term = calculate(parser, term, '*', parse_operand(parser));
    return term;
}

static Term parse_sum(ExpressionParser *parser)
{
    Term term = parse_product(parser);

    while (term.sql) {
        char sign = *parser->token.start;
        if (take(parser, "+ -"))
            term = calculate(parser, term, sign, parse_product(parser));
        else if (!engine_is_mysql_family(parser->translation->from) && take_operator(parser, "||"))
            term = concatenate(parser, term, parse_product(parser));
        else
            break;
    }
    return term;
}

static Term parse_list(ExpressionParser *parser, Term left, bool is_negated)
{
    g_autoptr(GString) list = g_string_new(NULL);

    do {
        Term item = parse_sum(parser);
        if (!item.literal || !can_compare(parser, &left, &item, false))
            return UNKNOWN;
        g_string_append_printf(list, "%s%s", list->len ? ", " : "", item.sql);
    } while (take(parser, ","));
    return TERM(parser, TYPE_BOOLEAN, "(%s %sIN (%s))", left.sql, is_negated ? "NOT " : "",
                list->str);
}

/* PostgreSQL prints IN as = ANY (ARRAY[1, 2]) or as = ANY ((ARRAY['a'::varchar])::text[]). */
static Term parse_array(ExpressionParser *parser, Term left, bool is_negated)
{
    if (!take(parser, "("))
        return UNKNOWN;

    bool is_cast = take(parser, "(");
    if (!take(parser, "array") || !take(parser, "["))
        return UNKNOWN;

    Term term = parse_list(parser, left, is_negated);
    if (!take(parser, "]"))
        return UNKNOWN;
    if (is_cast && !(take(parser, ")") && take_operator(parser, "::") && take(parser, "text") &&
                     take(parser, "[") && take(parser, "]")))
        return UNKNOWN;
    return take(parser, ")") ? term : UNKNOWN;
}

static Term parse_between(ExpressionParser *parser, Term left, bool is_negated)
{
    Term low = parse_sum(parser);
    Term high = take(parser, "and") ? parse_sum(parser) : UNKNOWN;

    if (!can_compare(parser, &left, &low, true) || !can_compare(parser, &left, &high, true))
        return UNKNOWN;
    return TERM(parser, TYPE_BOOLEAN, "(%s %sBETWEEN %s AND %s)", left.sql,
                is_negated ? "NOT " : "", low.sql, high.sql);
}

static Term parse_comparison(ExpressionParser *parser, Term left, const char *symbol)
{
    bool is_equal = word_is_among(span_of(symbol), "= ==");
    bool is_unequal = word_is_among(span_of(symbol), "<> !=");

    if ((is_equal && take(parser, "any")) || (is_unequal && take(parser, "all")))
        return parse_array(parser, left, is_unequal);

    Term right = parse_sum(parser);
    if (!can_compare(parser, &left, &right, !is_equal && !is_unequal))
        return UNKNOWN;
    return TERM(parser, TYPE_BOOLEAN, "(%s %s %s)", left.sql, is_equal ? "=" : symbol, right.sql);
}

static Term parse_predicate(ExpressionParser *parser)
{
    Term left = parse_sum(parser);
    if (!left.sql)
        return UNKNOWN;

    const char *symbol = take_operator(parser, "= == <> != < <= > >=");
    if (symbol)
        return parse_comparison(parser, left, symbol);

    bool tests_null = take(parser, "is");
    bool is_negated = take(parser, "not");
    if (tests_null)
        return take(parser, "null") ? TERM(parser, TYPE_BOOLEAN, "(%s IS %sNULL)", left.sql,
                                           is_negated ? "NOT " : "")
                                    : UNKNOWN;
    if (take(parser, "between"))
        return parse_between(parser, left, is_negated);
    if (!take(parser, "in"))
        return is_negated ? UNKNOWN : left;

    Term term = take(parser, "(") ? parse_list(parser, left, is_negated) : UNKNOWN;
    return take(parser, ")") ? term : UNKNOWN;
}

static Term parse_not(ExpressionParser *parser)
{
    /* MariaDB prints NOT as an exclamation mark, which binds more tightly. */
    bool is_mark = take(parser, "!");
    if (!is_mark && !take(parser, "not"))
        return parse_predicate(parser);

    Term term = is_mark ? parse_operand(parser) : parse_predicate(parser);
    return term.sql && term.kind == TYPE_BOOLEAN ? TERM(parser, TYPE_BOOLEAN, "(NOT %s)", term.sql)
                                                 : UNKNOWN;
}

static Term parse_series(ExpressionParser *parser, const char *word,
                         Term (*parse)(ExpressionParser *))
{
    Term term = parse(parser);
    if (!token_is(parser->token, word))
        return term;

    g_autoptr(GString) series = g_string_new(NULL);
    for (; term.sql && term.kind == TYPE_BOOLEAN; term = parse(parser)) {
        g_string_append(series, term.sql);
        if (!take(parser, word))
            return TERM(parser, TYPE_BOOLEAN, "(%s)", series->str);
        g_string_append_printf(series, " %s ", word);
    }
    return UNKNOWN;
}

static Term parse_and(ExpressionParser *parser)
{
    return parse_series(parser, "AND", parse_not);
}

static Term parse_or(ExpressionParser *parser)
{
    Term term = ++parser->depth > MAX_NESTING ? UNKNOWN : parse_series(parser, "OR", parse_and);

    parser->depth--;
    return term;
}

const char *expression_translate(const Translation *translation, const char *sql, const Type *type)
{
    ExpressionParser parser = { translation, token_first(translation->from->dialect->syntax, sql) };
    Term term = parse_or(&parser);

    if (!term.sql || parser.token.kind != TOKEN_END)
        return NULL;
    if (term.literal)
        return literal_convert(translation, term, type).sql;

    bool widens = term.kind == TYPE_INTEGER && type->kind == TYPE_DECIMAL;
    bool is_same = term.kind == type->kind && term.kind != TYPE_OTHER && term.kind != TYPE_ENUM;
    return is_same || widens || term.kind == TYPE_ANY ? term.sql : NULL;
}
