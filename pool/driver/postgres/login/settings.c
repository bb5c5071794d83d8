#include "pool/driver/postgres/login/settings.h"

#include "pool/driver/dialect_postgres.h"
#include "pool/driver/postgres/transaction.h"
#include "pool/driver/postgres/wire.h"
#include "pool/driver/sql_lexer.h"
#include "src/core/option.h"

/* The time zone stays the server's, so that defaults such as now() mean what they do elsewhere. */
static const char *const REQUIRED[] = {
    "DateStyle = ISO",
    "extra_float_digits = 3",
    "bytea_output = hex",
    "standard_conforming_strings = on",
};

/* With this, closing the socket cancels a statement. Servers on Windows refuse it. */
static const char WATCH_CLIENT[] = "client_connection_check_interval = 500";

#define SESSION_MODE_HINT                                                                          \
    "; if the pooler gives each client a session of its own, add pool_mode=session to the URL"

static void add_setting(Postgres *pg, const char *assignment)
{
    g_ptr_array_add(pg->settings,
                    g_strconcat(pg->pooled ? "SET LOCAL " : "SET ", assignment, NULL));
}

/* Such a setting is read as a transaction begins, which is before SET LOCAL can change it. */
static bool check_applies_locally(const char *assignment, Fault **fault)
{
    if (!g_regex_match_simple("^\"?(default[_-]transaction|characteristics\\b)", assignment,
                              G_REGEX_CASELESS | G_REGEX_RAW, 0))
        return true;
    fault_set(fault, FAULT_BAD_CONFIG, "behind a pooler, %s would have no effect",
              QUOTED(assignment));
    return fault_hint(fault, "set it with ALTER ROLE" SESSION_MODE_HINT);
}

static bool add_option(Postgres *pg, const char *name, const char *value, Fault **fault)
{
    char *name_literal = PQescapeLiteral(pg->conn, name, strlen(name));
    char *value_literal = PQescapeLiteral(pg->conn, value, strlen(value));
    bool escaped = name_literal && value_literal;

    /* Unlike SET, this reads a list such as a search path just as the start-up option is read. */
    if (escaped)
        g_ptr_array_add(pg->settings, g_strdup_printf("SELECT set_config(%s, %s, true)",
                                                      name_literal, value_literal));
    PQfreemem(name_literal);
    PQfreemem(value_literal);
    return escaped || fault_set(fault, FAULT_BAD_CONFIG, "the URL's options are not UTF-8");
}

/* A pooler may drop the start-up options without a word, and the search path with them. */
static bool add_options(Postgres *pg, const char *options, Fault **fault)
{
    while (*options) {
        g_autofree char *name = NULL;
        g_autofree char *value = NULL;
        if (!postgres_read_option(&options, &name, &value)) {
            fault_set(fault, FAULT_BAD_CONFIG,
                      "behind a pooler, the URL's options must be settings");
            return fault_hint(fault, "write each as -c name=value" SESSION_MODE_HINT);
        }
        if (!check_applies_locally(name, fault) || !add_option(pg, name, value, fault))
            return false;
    }
    return true;
}

/* Without backslashes and dollar quotes, there is no doubt about where a statement ends. */
static bool is_plain(Token token)
{
    Span text = token_span(token);

    if (token.kind == TOKEN_QUOTED)
        return *text.data == '"' || (*text.data != '$' && !memchr(text.data, '\\', text.size));
    if (token.kind == TOKEN_WORD)
        return !memchr(text.data, '$', text.size);
    return g_ascii_isspace(*text.data) || token_is(token, ". , = + - ( )");
}

/* Unlike the start of a name such as session.user. */
static bool is_keyword(Token token, const char *word)
{
    return token_is(token, word) && g_ascii_isspace(*token.end);
}

/* What follows SET [SESSION], or NULL for any other statement. Moves `token` to its end. */
static char *read_assignment(Token *token)
{
    if (!is_keyword(*token, "set"))
        return NULL;
    Token first = token_next(*token);
    if (is_keyword(first, "session") && !token_is(token_next(first), "authorization"))
        first = token_next(first);

    Token past = first;
    while (is_plain(past))
        past = token_at(past.syntax, past.end);
    *token = token_first(past.syntax, past.start);
    if (past.start == first.start || is_keyword(first, "local") ||
        (token->kind != TOKEN_END && !token_is(*token, ";")))
        return NULL;
    return g_strndup(first.start, (size_t)(past.start - first.start));
}

static bool add_init_sql(Postgres *pg, const char *sql, Fault **fault)
{
    for (Token token = token_first(SYNTAX_POSTGRES, sql); token.kind != TOKEN_END;
         token = token_next(token)) {
        if (token_is(token, ";"))
            continue;
        g_autofree char *assignment = read_assignment(&token);
        if (!assignment) {
            fault_set(fault, FAULT_BAD_CONFIG,
                      "behind a pooler, only plain SET statements can run");
            return fault_hint(fault, "write each as SET name = 'value'" SESSION_MODE_HINT);
        }
        if (!check_applies_locally(assignment, fault))
            return false;
        add_setting(pg, assignment);
    }
    return true;
}

static char *join_statements(const GPtrArray *statements)
{
    return g_strjoinv(";", (char **)statements->pdata);
}

bool pg_apply_settings(Postgres *pg, Fault **fault)
{
    g_autofree char *settings = join_statements(pg->settings);
    g_autofree char *script = g_strconcat(pg->pooled ? "BEGIN;" : "", settings, NULL);

    pg->statement_timeout = pg->lock_timeout = (TimeoutSetting){ NO_LIMIT, NO_LIMIT };
    bool applied = pg_script(pg, script, NULL, fault);
    pg_rollback(&pg->base);
    return applied;
}

static bool apply_required_settings(Postgres *pg, Fault **fault)
{
    enum {
        VERSION_WATCHING_CLIENT = 140000
    };
    g_autoptr(Fault) refusal = NULL;

    for (size_t i = 0; i < G_N_ELEMENTS(REQUIRED); i++)
        add_setting(pg, REQUIRED[i]);
    if (PQserverVersion(pg->conn) < VERSION_WATCHING_CLIENT)
        return pg_apply_settings(pg, fault);

    add_setting(pg, WATCH_CLIENT);
    if (pg_apply_settings(pg, &refusal))
        return true;
    if (pg->base.broken)
        return fault_pass(fault, g_steal_pointer(&refusal));
    g_ptr_array_remove_index(pg->settings, pg->settings->len - 1);
    return pg_apply_settings(pg, fault);
}

/* They are tried at once, so that a mistake fails the login, and is never blamed on a record. */
static bool try_users_settings(Postgres *pg, Fault **fault)
{
    pg->has_users_settings = true;
    if (pg_apply_settings(pg, fault))
        return true;
    if (fault)
        fault_blame_sql(*fault);
    return false;
}

bool pg_choose_settings(Postgres *pg, const char *options, const char *init_sql, Fault **fault)
{
    if (!apply_required_settings(pg, fault))
        return false;
    if (!pg->pooled)
        return true;
    if (options && *options && !(add_options(pg, options, fault) && try_users_settings(pg, fault)))
        return false;
    if (init_sql && *init_sql &&
        !(add_init_sql(pg, init_sql, fault) && try_users_settings(pg, fault)))
        return fault_prefix(fault, "init_sql: ");
    /* The required ones must override users' settings, so they move to the end. */
    for (size_t i = 0; i < G_N_ELEMENTS(REQUIRED); i++)
        g_ptr_array_add(pg->settings, g_ptr_array_steal_index(pg->settings, 0));
    return true;
}
