#include "src/pgwire/session/effects.h"

#include "pool/driver/sql_lexer.h"

enum {
    STATEFUL = EFFECT_LEAVES_STATE | EFFECT_USES_SEQUENCES,
    RESETTING = EFFECT_LEAVES_STATE | EFFECT_RESETS,
};

typedef struct {
    const char *words;
    unsigned effects;
} WordEffects;

/* The commonest come first. */
static const WordEffects VERBS[] = {
    { "select begin commit end rollback", 0 },
    { "insert update delete with merge truncate explain execute", EFFECT_USES_SEQUENCES },
    { "values table start abort savepoint release show fetch move lock notify declare", 0 },
    { "copy", EFFECT_COPIES | EFFECT_USES_SEQUENCES },
    { "close unlisten", EFFECT_FREES_STATE },
    { "deallocate", EFFECT_FREES_STATE | EFFECT_DEALLOCATES },
    { "reset", RESETTING },
    { "call", STATEFUL | EFFECT_SETS },
    { "do", STATEFUL | EFFECT_SETS | EFFECT_DEFINES },
    { "load", STATEFUL | EFFECT_UNSEEN },
    { NULL, STATEFUL },
};

static const WordEffects FUNCTIONS[] = {
    { "in and or not on any exists count sum min max coalesce from where as", 0 },
    { "pg_advisory_lock pg_advisory_lock_shared pg_try_advisory_lock pg_try_advisory_lock_shared "
      "set_limit",
      STATEFUL },
    { "pg_advisory_unlock pg_advisory_unlock_shared pg_advisory_unlock_all", EFFECT_FREES_STATE },
    { "currval lastval", EFFECT_READS_SEQUENCES },
    { "setseed dblink_connect dblink_connect_u", STATEFUL | EFFECT_UNSEEN },
    { NULL, EFFECT_USES_SEQUENCES },
};

/* Query builders put every name in quotes. */
static bool is_name(Token token, const char *words)
{
    bool is_quoted = token.kind == TOKEN_QUOTED && *token.start == '"';

    if (is_quoted)
        return word_is_among((Span){ token.start + 1, token_span(token).size - 2 }, words);
    return token.kind == TOKEN_WORD && token_is(token, words);
}

static unsigned look_up(const WordEffects *table, Token word)
{
    while (table->words && !is_name(word, table->words))
        table++;
    return table->effects;
}

static bool is_symbol(Token token, char symbol)
{
    return token.kind == TOKEN_SYMBOL && *token.start == symbol;
}

static bool ends_statement(Token token)
{
    return token.kind == TOKEN_END || is_symbol(token, ';');
}

/* The first word of the statement that starts at `token`, or of the next if that is empty. */
static Token find_verb(Token token)
{
    while (is_symbol(token, ';') || is_symbol(token, '('))
        token = token_next(token);
    return token;
}

static Token find_next_verb(Token token)
{
    while (!ends_statement(token))
        token = token_next(token);
    return find_verb(token);
}

/* The name that a SET or RESET is about, or its first part. */
static Token find_setting_name(Token verb)
{
    Token name = token_next(verb);

    while (token_is(name, "local session") && !is_symbol(token_next(name), '.'))
        name = token_next(name);
    return name;
}

static bool sets_default(Token verb)
{
    Token last = verb;

    for (Token next; !ends_statement(next = token_next(last));)
        last = next;
    return token_is(last, "default local") ||
           (token_is(last, "none") && is_name(find_setting_name(verb), "role"));
}

static unsigned effects_of_set(Token verb)
{
    Token second = token_next(verb);
    unsigned resets = sets_default(verb) ? EFFECT_RESETS : 0;

    if (is_name(find_setting_name(verb), "seed"))
        return STATEFUL | EFFECT_UNSEEN;
    if (token_is(second, "local transaction constraints") && !is_symbol(token_next(second), '.'))
        return resets;
    return EFFECT_LEAVES_STATE | EFFECT_SETS | resets;
}

static unsigned effects_of_verb(Token verb)
{
    if (token_is(verb, "set"))
        return effects_of_set(verb);
    if (!token_is(verb, "discard"))
        return look_up(VERBS, verb);
    return token_is(token_next(verb), "all") ? RESETTING | EFFECT_DISCARDS_ALL : EFFECT_FREES_STATE;
}

/* Whether the last argument is `true`. It gives up at another call, so that time stays linear. */
static bool sets_for_transaction(Token open)
{
    Token before_last = open;
    Token last = open;

    for (int depth = 1; depth > 0;) {
        Token token = token_next(last);
        if (ends_statement(token) || is_name(token, "set_config"))
            return false;
        depth += is_symbol(token, '(') - is_symbol(token, ')');
        before_last = depth > 0 ? last : before_last;
        last = depth > 0 ? token : last;
    }
    return is_symbol(before_last, ',') && token_is(last, "true 'true' 't'");
}

static unsigned effects_of_set_config(Token open)
{
    Token name = token_next(open);
    bool shows_name = (name.kind == TOKEN_NUMBERED || name.kind == TOKEN_QUOTED) &&
                      token_is(token_next(name), ", :");

    if (sets_for_transaction(open))
        return 0;
    /* That column, of pg_settings, has only names that the server lists. */
    return STATEFUL | EFFECT_SETS | (shows_name || token_is(name, "name") ? 0 : EFFECT_UNSEEN);
}

static unsigned effects_of_word(Token verb, Token word, Token next)
{
    if (is_symbol(next, '('))
        return is_name(word, "set_config") ? effects_of_set_config(next) : look_up(FUNCTIONS, word);
    if (is_name(word, "into") && token_is(next, "temp temporary local global pg_temp"))
        return STATEFUL;
    if (is_name(word, "pg_settings") && !token_is(verb, "select"))
        return STATEFUL;
    if (is_name(word, "create") || (is_name(word, "with") && token_is(next, "hold")))
        return STATEFUL;
    if (token_is(verb, "create alter") && token_is(word, "function procedure extension view"))
        return EFFECT_DEFINES;
    return 0;
}

static unsigned effects_of_statement(Token verb, Token *end)
{
    unsigned effects = effects_of_verb(verb);
    Token token = token_next(verb);

    for (Token next; !ends_statement(token); token = next) {
        next = token_next(token);
        if (token.kind == TOKEN_WORD || *token.start == '"')
            effects |= effects_of_word(verb, token, next);
    }
    *end = token;
    return effects;
}

unsigned effects_combine(unsigned earlier, unsigned later)
{
    return earlier | (earlier & EFFECT_USES_SEQUENCES ? later & ~EFFECT_READS_SEQUENCES : later);
}

unsigned effects_of(const char *sql)
{
    unsigned effects = 0;
    bool has_block = false;

    for (Token verb = find_verb(token_first(SYNTAX_POSTGRES, sql)), end; verb.kind != TOKEN_END;
         verb = find_verb(end)) {
        effects = effects_combine(effects, effects_of_statement(verb, &end));
        has_block |= token_is(verb, "do");
    }
    return has_block && effects_hide_setting_name(sql) ? effects | EFFECT_UNSEEN : effects;
}

static char *name_of(Token token)
{
    return token.kind == TOKEN_QUOTED && *token.start == '"'
               ? token_unquote(token)
               : g_ascii_strdown(token.start, (gssize)token_span(token).size);
}

char *effects_deallocated_name(const char *sql)
{
    Token verb = find_verb(token_first(SYNTAX_POSTGRES, sql));
    Token name = token_next(verb);

    if (token_is(name, "prepare") && !ends_statement(token_next(name)))
        name = token_next(name);
    return token_is(verb, "deallocate") && !token_is(name, "all") ? name_of(name) : NULL;
}

static char *read_setting_name(Token token)
{
    if (token_is(token, "time"))
        return g_strdup("timezone");
    if (token_is(token, "names"))
        return g_strdup("client_encoding");
    if (token_is(token, "authorization session_authorization"))
        return g_strdup("role");

    GString *name = g_string_new(NULL);
    for (;; token = token_next(token)) {
        g_autofree char *part = name_of(token);
        g_string_append(name, part);
        token = token_next(token);
        if (!is_symbol(token, '.'))
            return g_string_free(name, false);
        g_string_append_c(name, '.');
    }
}

/* Returns whether any of them can change what a statement does. */
static bool add_dropped(DroppedSettings *dropped, Token verb, GBytes *settings)
{
    g_autofree char *name = read_setting_name(find_setting_name(verb));
    bool matters = false;

    dropped->for_transaction = token_is(token_next(verb), "local");
    for (SettingCursor each = settings_start(settings); settings_next(&each);) {
        bool is_in_all = token_is(verb, "discard") || !g_str_equal(each.name, "role");
        if (g_str_equal(name, "all") ? !is_in_all : g_ascii_strcasecmp(name, each.name) != 0)
            continue;
        settings_set(&dropped->settings, each.name, each.value);
        matters |= !g_str_equal(each.name, "application_name") &&
                   !(g_str_equal(each.name, "client_encoding") && g_str_equal(each.value, "UTF8"));
    }
    return matters;
}

DroppedSettings effects_dropped_settings(const char *sql, GBytes *settings)
{
    DroppedSettings dropped = { settings_new() };
    bool matters = false;

    for (Token verb = find_verb(token_first(SYNTAX_POSTGRES, sql)); verb.kind != TOKEN_END;
         verb = find_next_verb(verb)) {
        unsigned effects = effects_of_verb(verb);
        if (effects & EFFECT_RESETS)
            matters |= add_dropped(&dropped, verb, settings);
        else if (!(effects & EFFECT_FREES_STATE))
            dropped.is_relied_on |= matters;
    }
    return dropped;
}

static bool is_in_setting_name(char c)
{
    return g_ascii_isalnum(c) || c == '_' || c == '.' || c == '"' || (guchar)c >= 0x80;
}

void effects_add_setting_names(GHashTable *names, Span text)
{
    enum {
        LONGEST_NAME = 256
    };
    g_autoptr(GString) name = g_string_new(NULL);

    for (size_t i = 0; i <= text.size; i++) {
        if (i < text.size && is_in_setting_name(text.data[i])) {
            if (text.data[i] != '"')
                g_string_append_c(name, g_ascii_tolower(text.data[i]));
            continue;
        }
        if (strchr(name->str, '.') && !g_ascii_isdigit(*name->str) && name->len <= LONGEST_NAME)
            g_hash_table_add(names, g_strdup(name->str));
        g_string_truncate(name, 0);
    }
}

bool effects_hide_setting_name(const char *text)
{
    return g_regex_match_simple("set_config\\s*\\([^,;]{0,200}?(\\|\\||format|concat)"
                                "|'\\s*set\\s+(session\\s+)?[\\w.]*['%]",
                                text, G_REGEX_CASELESS | G_REGEX_RAW, 0);
}
