/* A default is a reading of the clock, some bytes, or an expression like any other. */
#include "src/pipeline/copy/schema/expression.h"

typedef enum {
    CLOCK_NONE,
    CLOCK_LOCAL,
    CLOCK_UTC,
} ClockZone;

/* The spellings here lack blanks, parentheses and digits. */
static ClockZone read_clock(const Translation *translation, const char *sql, TypeKind kind)
{
    g_autoptr(GString) words = g_string_new(NULL);
    Token token = token_first(translation->from->dialect->syntax, sql);

    for (; token.kind != TOKEN_END; token = token_next(token)) {
        if (!token_is(token, "( ) 0 1 2 3 4 5 6"))
            g_string_append_len(words, token.start, token.end - token.start);
    }

    Span spelling = { words->str, words->len };
    bool is_date = word_is_among(spelling, "current_date curdate date'now' 'now'::text::date");
    bool is_moment = word_is_among(spelling, "current_timestamp now localtimestamp "
                                             "transaction_timestamp datetime'now'");
    bool is_utc = word_is_among(spelling, "utc_timestamp timezone'utc'::text,now "
                                          "nowattimezone'utc'::text");
    if (is_utc)
        return kind == TYPE_TIMESTAMP ? CLOCK_UTC : CLOCK_NONE;
    if (kind == TYPE_DATE ? !is_date && !is_moment : !is_moment)
        return CLOCK_NONE;
    /* An instant is the same in every zone. */
    return translation->from->id == ENGINE_SQLITE && kind != TYPE_INSTANT ? CLOCK_UTC : CLOCK_LOCAL;
}

static const char *spell_clock(const SqlEngine *engine, ClockZone zone, TypeKind kind)
{
    bool is_date = kind == TYPE_DATE;

    if (engine->id == ENGINE_POSTGRES && zone == CLOCK_UTC)
        return is_date ? "CAST(timezone('UTC', now()) AS date)" : "timezone('UTC', now())";
    if (engine_is_mysql_family(engine) && zone == CLOCK_UTC)
        return is_date ? "UTC_DATE()" : "UTC_TIMESTAMP(6)";
    if (is_date)
        return "CURRENT_DATE";
    return engine_is_mysql_family(engine) ? "CURRENT_TIMESTAMP(6)" : "CURRENT_TIMESTAMP";
}

/* SQLite's programs often keep a time in a column of text. */
static const char *spell_clock_as_text(const SqlEngine *engine)
{
    return engine->id == ENGINE_POSTGRES
               ? "to_char(timezone('UTC', now()), 'YYYY-MM-DD HH24:MI:SS')"
               : "DATE_FORMAT(UTC_TIMESTAMP(), '%Y-%m-%d %H:%i:%s')";
}

/* As hexadecimal digits. NULL unless `sql` is a constant whose bytes the catalog shows exactly. */
static const char *read_bytes(const Translation *translation, const char *sql)
{
    EngineId engine = translation->from->id;
    bool is_hex = engine == ENGINE_POSTGRES;
    g_autoptr(GRegex) constant =
        g_regex_new(is_hex ? "^'\\\\x([0-9a-f]*)'::bytea$" : "^'((?:(?!['\\\\])[ -~])*)'$",
                    G_REGEX_DOLLAR_ENDONLY | G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;

    if (engine == ENGINE_MYSQL || !g_regex_match(constant, sql, 0, &match))
        return NULL;

    g_autofree char *text = g_match_info_fetch(match, 1);
    g_autoptr(GString) digits = g_string_new(is_hex ? text : NULL);
    for (const char *c = text; !is_hex && *c; c++)
        g_string_append_printf(digits, "%02x", (unsigned)*c);
    return ARENA_TEXT(translation->arena, "%s", digits->str);
}

const char *default_translate(const Translation *translation, const char *sql, const Type *type)
{
    TypeKind kind = type->kind;
    bool holds_clock = kind == TYPE_DATE || kind == TYPE_TIMESTAMP || kind == TYPE_INSTANT;
    ClockZone zone = holds_clock ? read_clock(translation, sql, kind) : CLOCK_NONE;
    const char *digits = kind == TYPE_BINARY ? read_bytes(translation, sql) : NULL;

    if (digits)
        return ARENA_TEXT(translation->arena,
                          translation->to->id == ENGINE_POSTGRES ? "decode('%s', 'hex')" : "X'%s'",
                          digits);
    if (kind == TYPE_TEXT && translation->from->id == ENGINE_SQLITE &&
        read_clock(translation, sql, kind))
        return spell_clock_as_text(translation->to);
    return zone ? spell_clock(translation->to, zone, kind)
                : expression_translate(translation, sql, type);
}
