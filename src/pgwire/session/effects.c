#include "src/pgwire/session/effects.h"

#include "src/write/sql/lasting_sql.h"

enum {
    STATEFUL = EFFECT_LEAVES_STATE | EFFECT_RUNS_CODE,
    RESETTING = EFFECT_LEAVES_STATE | EFFECT_RESETS,
    SEEN_BY_CALLER = EFFECT_LEAVES_STATE | EFFECT_SETS | EFFECT_HIDES_STATE | EFFECT_FREES_STATE,

    DEEPEST_STRING = 3,
    LONGEST_SETTING_NAME = 256,
};

typedef struct {
    const char *sql;
    GHashTable *names;
    const char *parameters;
    bool is_code;     /* a routine, a DO block, or a string in one, which it may execute */
    bool is_executed; /* it surely is */
    bool is_tail;     /* it is appended to other text */
    int depth;        /* of strings within strings */
} SqlScan;

typedef struct {
    const char *words;
    unsigned effects;
} WordEffects;

/* The commonest come first. */
static const WordEffects VERBS[] = {
    { "select begin commit end rollback", 0 },
    { "insert update delete with merge truncate explain", EFFECT_RUNS_CODE },
    { "values table start abort savepoint release show fetch move lock notify declare", 0 },
    { "execute", EFFECT_RUNS_CODE | EFFECT_EXECUTES },
    { "copy", EFFECT_COPIES | EFFECT_RUNS_CODE },
    { "close unlisten", EFFECT_FREES_STATE },
    { "deallocate", EFFECT_FREES_STATE | EFFECT_DEALLOCATES },
    { "reset", RESETTING },
    { "do", STATEFUL | EFFECT_DEFINES },
    { "load", STATEFUL | EFFECT_HIDES_STATE },
    { NULL, STATEFUL },
};

/* Any other word may be a variable. */
static const WordEffects VERBS_IN_CODE[] = {
    { "reset listen prepare discard", EFFECT_LEAVES_STATE },
    { "close unlisten deallocate drop", EFFECT_FREES_STATE },
    { NULL, 0 },
};

static const WordEffects FUNCTIONS[] = {
    { "in and or not on any exists count sum min max coalesce from where as values", 0 },
    { "set_limit", STATEFUL },
    { "set_config", EFFECT_SETS_LOCALLY }, /* where it does not last */
    { "pg_advisory_unlock pg_advisory_unlock_shared pg_advisory_unlock_all", EFFECT_FREES_STATE },
    { "query_to_xml query_to_xml_and_xmlschema ts_stat ts_rewrite", STATEFUL }, /* run SQL */
    { "currval lastval", EFFECT_READS_SEQUENCES },
    { "setseed dblink_connect dblink_connect_u", STATEFUL | EFFECT_HIDES_STATE },
    { NULL, EFFECT_RUNS_CODE | EFFECT_CALLS },
};

static unsigned look_up(const WordEffects *table, Token word)
{
    while (table->words && !is_name(word, table->words))
        table++;
    return table->effects;
}

void effects_add_setting_name(GHashTable *names, Span value)
{
    if (!names || value.size > LONGEST_SETTING_NAME || !memchr(value.data, '.', value.size) ||
        g_ascii_isdigit(*value.data) || !g_utf8_validate_len(value.data, value.size, NULL))
        return;
    for (const char *c = value.data; c < value.data + value.size; c++) {
        if (!g_ascii_isalnum(*c) && !strchr("_.$", *c) && (guchar)*c < 0x80)
            return;
    }
    g_hash_table_add(names, g_ascii_strdown(value.data, (gssize)value.size));
}

static unsigned effects_of_set(const SqlScan *scan, Token verb)
{
    Token past = find_setting_name(verb);
    g_autofree char *name = read_setting_name(&past);
    unsigned effects = !scan->is_code && sets_default(verb) ? EFFECT_RESETS : 0;

    if (g_str_equal(name, "seed"))
        return STATEFUL | EFFECT_HIDES_STATE;
    if (!lasting_is_session_set(verb))
        return effects | EFFECT_SETS_LOCALLY;
    effects_add_setting_name(scan->names, span_of(name));

    bool is_cut_short = !*name || g_str_has_suffix(name, ".") || is_symbol(past, '%');
    return effects | EFFECT_LEAVES_STATE | EFFECT_SETS |
           (scan->is_executed && is_cut_short ? EFFECT_HIDES_STATE : 0);
}

static unsigned effects_of_verb(const SqlScan *scan, Token verb)
{
    if (token_is(verb, "set"))
        return effects_of_set(scan, verb);
    if (scan->is_code)
        return look_up(VERBS_IN_CODE, verb);
    if (!token_is(verb, "discard"))
        return look_up(VERBS, verb);
    return token_is(token_next(verb), "all") ? RESETTING | EFFECT_DISCARDS_ALL : EFFECT_FREES_STATE;
}

/* Whether the name will be among the text's strings or the values that are bound to it. */
static bool shows_name(const SqlScan *scan, Token name)
{
    Token next = token_next(name);

    if (is_symbol(next, ':'))
        next = token_next(token_next(token_next(next)));
    if (!is_symbol(next, ','))
        return false;
    /* That column has only names that the server lists. */
    if (token_is(name, "name") && strstr(scan->sql, "pg_settings"))
        return true;
    return is_name(name, scan->parameters) || name.kind == TOKEN_NUMBERED ||
           (name.kind == TOKEN_QUOTED && !is_quoted_name(name));
}

/* Whether this is an EXECUTE of anything but one string. */
static bool runs_unknown_sql(const SqlScan *scan, Token word, Token next)
{
    if (!scan->is_code || (scan->depth > 0 && !scan->is_executed) || !token_is(word, "execute"))
        return false;

    Token after = token_next(next);
    return next.kind != TOKEN_QUOTED || is_quoted_name(next) ||
           !(ends_statement(after) || token_is(after, "into using loop"));
}

/* INSERT INTO has a table there. */
static bool is_call(Token before, Token word, Token next)
{
    return is_symbol(next, '(') && (word.kind == TOKEN_WORD || is_quoted_name(word)) &&
           !token_is(before, "into");
}

static unsigned effects_of_word(const SqlScan *scan, Token verb, Token before, Token word,
                                Token next)
{
    LastingState lasting = lasting_state_at(before, word, next);

    if (lasting == LASTING_SETTING)
        return STATEFUL | EFFECT_SETS |
               (shows_name(scan, token_next(next)) ? 0 : EFFECT_HIDES_STATE);
    if (lasting != LASTING_NONE || runs_unknown_sql(scan, word, next))
        return STATEFUL;
    if (is_call(before, word, next))
        return look_up(FUNCTIONS, word);
    if (is_name(word, "pg_temp") || (is_name(word, "pg_settings") && token_is(verb, "update with")))
        return STATEFUL;
    if (token_is(verb, "create alter") &&
        token_is(word, "function procedure extension view policy"))
        return EFFECT_DEFINES;
    return token_is(word, "execute") ? EFFECT_EXECUTES : 0;
}

static unsigned effects_of_text(const SqlScan *scan);

static unsigned effects_of_string(const SqlScan *scan, Token verb, Token before, Token string)
{
    bool is_code = (scan->is_code || token_is(verb, "do")) && scan->depth < DEEPEST_STRING;

    if (token_is(string, "'now' 'today' 'tomorrow' 'yesterday'"))
        return EFFECT_READS_CLOCK;
    if (!is_code && !scan->names)
        return 0;

    g_autofree char *text = token_string_text(string);
    SqlScan inner = {
        .sql = text,
        .names = scan->names,
        .parameters = "",
        .is_code = true,
        .is_executed = token_is(verb, "execute"),
        .is_tail = is_symbol(before, '|'),
        .depth = scan->depth + 1,
    };
    effects_add_setting_name(scan->names, span_of(text));
    return is_code ? effects_of_text(&inner) & SEEN_BY_CALLER : 0;
}

static bool comes_before_verb(const SqlScan *scan, Token token)
{
    return is_symbol(token, ';') ||
           (scan->is_code && token_is(token, "begin atomic then else loop"));
}

static unsigned effects_of_text(const SqlScan *scan)
{
    unsigned earlier = 0, effects = 0;
    bool awaits_verb = !scan->is_tail;
    Token token = token_first(SYNTAX_POSTGRES, scan->sql);

    for (Token verb = token, before = token, next; token.kind != TOKEN_END;
         before = token, token = next) {
        next = token_next(token);
        if (comes_before_verb(scan, token)) {
            earlier = effects_combine(earlier, effects);
            effects = 0;
            awaits_verb = true;
        } else if (awaits_verb && token.kind == TOKEN_WORD) {
            verb = token;
            effects |= effects_of_verb(scan, verb);
            effects |= scan->is_code ? effects_of_word(scan, verb, before, verb, next) : 0;
            awaits_verb = false;
        } else if (token.kind == TOKEN_WORD || is_quoted_name(token)) {
            effects |= effects_of_word(scan, verb, before, token, next);
        } else if (token.kind == TOKEN_QUOTED) {
            effects |= effects_of_string(scan, verb, before, token);
        } else if (token.kind == TOKEN_UNCLOSED && scan->depth == 0) {
            effects |= STATEFUL; /* it may be in another language */
        }
    }
    return effects_combine(earlier, effects);
}

unsigned effects_combine(unsigned earlier, unsigned later)
{
    return earlier | (earlier & EFFECT_RUNS_CODE ? later & ~EFFECT_READS_SEQUENCES : later);
}

unsigned effects_of(const char *sql, GHashTable *names)
{
    return effects_of_text(&(SqlScan){ sql, names, "" });
}

void effects_visit_calls(const char *sql, void (*visit)(const char *name, void *data), void *data)
{
    Token token = token_first(SYNTAX_POSTGRES, sql);

    for (Token before = token, next; token.kind != TOKEN_END; before = token, token = next) {
        next = token_next(token);
        if (is_call(before, token, next) && look_up(FUNCTIONS, token) & EFFECT_CALLS) {
            g_autofree char *name = sql_name_of(token);
            visit(name, data);
        }
    }
}

unsigned effects_of_routine(const char *source, const char *parameters, GHashTable *names)
{
    return effects_of_text(&(SqlScan){ source, names, parameters, true }) & SEEN_BY_CALLER;
}

void effects_add_deallocated_names(const char *sql, GQueue *names)
{
    for (Token token = token_first(SYNTAX_POSTGRES, sql); token.kind != TOKEN_END;
         token = token_next(token)) {
        Token name = token_next(token);

        if (token_is(name, "prepare") && !ends_statement(token_next(name)))
            name = token_next(name);
        if (token_is(token, "deallocate") && !token_is(name, "all"))
            g_queue_push_tail(names, sql_name_of(name));
        while (!ends_statement(token))
            token = token_next(token);
    }
}
