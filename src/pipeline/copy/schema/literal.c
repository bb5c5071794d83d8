/* Constants, in another engine's spelling. */
#include "src/core/json_tree.h"
#include "src/pipeline/copy/fraction.h"
#include "src/pipeline/copy/schema/expression.h"

#define DATE_PATTERN "(?!0000)\\d{4}-(0[1-9]|1[0-2])-(0[1-9]|[12]\\d|3[01])"
#define TIME_PATTERN "([01]\\d|2[0-3]):[0-5]\\d:[0-5]\\d(\\.\\d{0,5}[1-9])?"

/* The one spelling that every engine reads alike, and that SQLite's text compares by. */
static const char *const patterns[] = {
    [TYPE_INTEGER] = "^-?\\d{1,18}$",
    [TYPE_DECIMAL] = "^-?\\d+(\\.\\d+)?$",
    [TYPE_FLOAT] = "^-?\\d+(\\.\\d+)?$",
    [TYPE_DATE] = ("^" DATE_PATTERN "$"),
    [TYPE_TIME] = ("^" TIME_PATTERN "$"),
    [TYPE_TIMESTAMP] = ("^" DATE_PATTERN " " TIME_PATTERN "$"),
    [TYPE_UUID] = "^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$",
    [TYPE_ARRAY] = "^\\{\\}$",
};

static bool matches(const char *pattern, const char *text)
{
    return g_regex_match_simple(pattern, text, G_REGEX_DOLLAR_ENDONLY | G_REGEX_RAW, 0);
}

static Term truth(bool value)
{
    return (Term){ value ? "TRUE" : "FALSE", TYPE_BOOLEAN, value ? "1" : "0" };
}

static Term read_number(const Translation *translation, Token *token)
{
    Span digits = { token->start, strspn(token->start, G_CSET_DIGITS ".") };
    const char *text = arena_copy(translation->arena, digits).data;

    if (g_ascii_isalpha(digits.data[digits.size]) || !matches(patterns[TYPE_DECIMAL], text))
        return (Term){ NULL };
    *token = token_first(token->syntax, digits.data + digits.size);
    return (Term){ text, matches(patterns[TYPE_INTEGER], text) ? TYPE_INTEGER : TYPE_DECIMAL,
                   text };
}

static Term read_string(const Translation *translation, Token *token)
{
    g_autofree char *spelling = g_strndup(token->start, token_span(*token).size);
    g_autofree char *value = token_unquote(*token);
    const char *text = ARENA_TEXT(translation->arena, "%s", value);

    /* token_unquote knows only the usual escapes. */
    if (token->syntax & SYNTAX_BACKSLASH_ESCAPES &&
        !matches("^([^\\\\]|\\\\[\\\\'nr])*+$", spelling))
        return (Term){ NULL };
    *token = token_next(*token);
    return (Term){ engine_quote_text(translation->to, translation->arena, text), TYPE_ANY, text };
}

Term literal_read(const Translation *translation, Token *token)
{
    Token first = *token;

    if (g_ascii_isdigit(*first.start))
        return read_number(translation, token);
    if (*first.end == '\'' && token_is(first, "_utf8mb4 _utf8mb3"))
        *token = token_next(first);
    if (token->kind == TOKEN_QUOTED && *token->start == '\'')
        return read_string(translation, token);

    Token next = token_next(first);
    if (token_is(first, "b") && next.start == first.end && token_is(next, "'0' '1'")) {
        *token = token_next(next);
        return (Term){ "", TYPE_BINARY, token_is(next, "'1'") ? "1" : "0" };
    }
    if (!token_is(first, "true false null"))
        return (Term){ NULL };
    *token = next;
    return token_is(first, "null") ? (Term){ "NULL", TYPE_ANY } : truth(token_is(first, "true"));
}

static bool fits(const Translation *translation, Term constant, const Type *type)
{
    const char *text = constant.literal;

    switch (type->kind) {
    case TYPE_TEXT:
        return constant.kind == TYPE_ANY &&
               (!type->max_chars || g_utf8_strlen(text, -1) <= type->max_chars);
    case TYPE_ENUM:
        return constant.kind == TYPE_ANY && type->labels &&
               g_strv_contains((const char *const *)type->labels, text);
    case TYPE_JSON:
        return json_tree_parse(span_of(text), translation->arena) != NULL;
    default:
        return patterns[type->kind] && matches(patterns[type->kind], text);
    }
}

Term literal_convert(const Translation *translation, Term constant, const Type *type)
{
    const char *text = constant.literal;

    /* MariaDB prints a time with all the decimals of its column. */
    if (type->kind == TYPE_TIME || type->kind == TYPE_TIMESTAMP) {
        Span trimmed = fraction_trim(span_of(text));
        text = constant.literal = arena_copy(translation->arena, trimmed).data;
    }
    if (type->kind == TYPE_BOOLEAN)
        return word_is_among(span_of(text), "0 1") ? truth(*text == '1') : (Term){ NULL };
    if (!fits(translation, constant, type))
        return (Term){ NULL };
    if (type_kind_is_number(type->kind))
        return (Term){ text, type->kind, text };

    /* Arrays come only from PostgreSQL, and are JSON elsewhere. */
    text = type->kind == TYPE_ARRAY ? "[]" : text;
    return (Term){ engine_quote_text(translation->to, translation->arena, text), type->kind, text };
}
