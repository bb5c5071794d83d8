#include "pool/driver/postgres/scope.h"

#include "pool/driver/dialect_postgres.h"
#include "pool/driver/scope.h"
#include "pool/driver/sql_lexer.h"
#include "src/core/option.h"

/* The server would cut the name short, and so could give two tenants one schema or role. */
static bool check_length(const char *name, Fault **fault)
{
    return !name || strlen(name) <= POSTGRES_MAX_NAME_BYTES ||
           fault_set(fault, FAULT_BAD_CONFIG, "%s is longer than PostgreSQL's names, of %d bytes",
                     QUOTED(name), POSTGRES_MAX_NAME_BYTES);
}

static bool is_reserved(const char *name)
{
    return g_str_has_prefix(name, "pg_") || g_str_equal(name, "information_schema") ||
           g_str_equal(name, "$user");
}

bool pg_check_scope(const TenantScope *scope, Fault **fault)
{
    const char *const names[] = { scope->schema, scope->role };

    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        if (!check_length(names[i], fault))
            return false;
        if (names[i] && is_reserved(names[i]))
            return fault_set(fault, FAULT_BAD_CONFIG, "the name %s is PostgreSQL's own",
                             QUOTED(names[i]));
    }
    if (!scope->setting)
        return true;

    g_autofree char *name = scope_setting_name(scope);
    if (strchr(name, '.'))
        return true;
    fault_set(fault, FAULT_BAD_CONFIG, "the name of a tenant_setting needs a dot, and %s has none",
              QUOTED(name));
    return fault_hint(fault, "write it as in app.tenant; the server's own settings go in init_sql");
}

void pg_change_scope(Connection *connection)
{
    if (connection->scope)
        postgres_of(connection)->scope_in_session = false;
}

const char *pg_scope_schema(const Postgres *pg)
{
    return pg->base.scope && !pg->base.dirty ? pg->base.scope->schema : NULL;
}

/* With E, it reads the same whatever users' SQL has made of standard_conforming_strings. */
static void append_literal(GString *sql, const char *text)
{
    g_string_append(sql, "E'");
    for (const char *c = text; *c; c++) {
        if (*c == '\'' || *c == '\\')
            g_string_append_c(sql, *c);
        g_string_append_c(sql, *c);
    }
    g_string_append_c(sql, '\'');
}

static char *set_command(const Postgres *pg, const char *set, const char *name, const char *value)
{
    GString *sql = g_string_new(set);

    sql_append_name(sql, pg->base.dialect, name);
    append_literal(g_string_append(sql, " = "), value);
    return g_string_free(sql, false);
}

char *pg_scope_set_path(const Postgres *pg)
{
    return set_command(pg, "SET LOCAL ", "search_path", pg->base.scope->schema);
}

/* Unlike a SELECT, these take no snapshot, so users' SQL can still choose its isolation level. */
static void hold_sets(Postgres *pg, const char *set)
{
    const TenantScope *scope = pg->base.scope;

    if (scope->role)
        g_ptr_array_add(pg->held, set_command(pg, set, "role", scope->role));
    if (scope->schema)
        g_ptr_array_add(pg->held, set_command(pg, set, "search_path", scope->schema));
    if (scope->setting) {
        g_autofree char *name = scope_setting_name(scope);
        g_ptr_array_add(pg->held, set_command(pg, set, name, scope_setting_value(scope)));
    }
    pg->scope_results_due = pg->held->len;
}

void pg_hold_scope(Postgres *pg)
{
    if (pg->base.scope)
        hold_sets(pg, "SET LOCAL ");
}

static void append_set_config(GString *calls, const char *name, const char *value)
{
    g_string_append(calls, calls->len ? ", set_config(" : "SELECT set_config(");
    append_literal(calls, name);
    append_literal(g_string_append(calls, ", "), value);
    g_string_append(calls, ", true)");
}

/* The statements of an exchange share a transaction, in which SET LOCAL would log a warning. */
static void hold_set_config(Postgres *pg)
{
    const TenantScope *scope = pg->base.scope;
    GString *calls = g_string_new(NULL);

    if (scope->role)
        append_set_config(calls, "role", scope->role);
    if (scope->schema) {
        g_autofree char *path = sql_qualified_name(pg->base.dialect, NULL, NULL, scope->schema);
        append_set_config(calls, "search_path", path);
    }
    if (scope->setting) {
        g_autofree char *name = scope_setting_name(scope);
        append_set_config(calls, name, scope_setting_value(scope));
    }
    g_ptr_array_add(pg->held, g_string_free(calls, false));
    pg->scope_results_due = pg->held->len;
}

/*
 * Users' statements may refuse a transaction, as VACUUM does, or commit as they go. So their scope
 * is the session's, until the reset that follows all users' SQL. The COMMIT leaves the statement
 * a transaction of its own within the exchange.
 */
static void hold_for_session(Postgres *pg)
{
    g_ptr_array_add(pg->held, g_strdup("BEGIN"));
    hold_sets(pg, "SET ");
    g_ptr_array_add(pg->held, g_strdup("COMMIT"));
    pg->scope_in_session = true;
}

void pg_hold_scope_alone(Postgres *pg)
{
    if (!pg->base.scope || pg->scope_in_session)
        return;
    if (pg->base.dirty)
        hold_for_session(pg);
    else
        hold_set_config(pg);
}

void pg_scope_note_result(Postgres *pg, PGresult *result)
{
    ExecStatusType status = PQresultStatus(result);

    if (status != PGRES_COMMAND_OK && status != PGRES_TUPLES_OK)
        return;
    if (pg->scope_results_due > 0)
        pg->scope_results_due--;
    if (pg->scope_in_session && g_str_equal(PQcmdStatus(result), "RESET"))
        pg->scope_in_session = false;
}

bool pg_scope_pass_fault(Postgres *pg, Fault *taken, Fault **fault)
{
    if (pg->scope_results_due == 0)
        return fault_pass(fault, taken);
    pg->scope_results_due = 0;
    pg->scope_in_session = false;
    return scope_fail(taken, fault);
}

/* Whether the setting that starts at `name` is part of the scope. */
static bool is_in_scope(const TenantScope *scope, Token name)
{
    if (token_is(name, "role session authorization session_authorization"))
        return scope->role;
    if (token_is(name, "search_path"))
        return scope->schema;

    size_t size = scope->setting ? strcspn(scope->setting, "=") : 0;
    return size > 0 && g_ascii_strncasecmp(name.start, scope->setting, size) == 0 &&
           !g_ascii_isalnum(name.start[size]) && name.start[size] != '_';
}

/* The last token of the statement that `token` is in. */
static Token last_token(Token token)
{
    for (Token next; (next = token_next(token)).kind != TOKEN_END && !token_is(next, ";");)
        token = next;
    return token;
}

static bool drops_scope(const TenantScope *scope, Token verb)
{
    Token name = token_next(verb);

    if (token_is(verb, "reset discard") && token_is(name, "all"))
        return true;
    if (token_is(verb, "reset"))
        return is_in_scope(scope, name);
    if (token_is(verb, "set")) {
        name = token_is(name, "local session") ? token_next(name) : name;
        return is_in_scope(scope, name) && token_is(last_token(name), "default none");
    }
    if (!token_is(verb, "commit end rollback abort"))
        return false;
    Token conjunction = token_is(name, "work transaction") ? token_next(name) : name;
    return token_is(conjunction, "and") && token_is(token_next(conjunction), "chain");
}

bool pg_check_keeps_scope(const Postgres *pg, const Call *calls, size_t count, Fault **fault)
{
    const TenantScope *scope = pg->base.scope;

    for (size_t i = 0; scope && i < count; i++) {
        const Statement *statement = calls[i].statement;
        if (statement->table || !drops_scope(scope, token_first(SYNTAX_POSTGRES, statement->sql)))
            continue;
        fault_set(fault, FAULT_BAD_REQUEST, "%s would drop the tenant's schema, role or setting",
                  QUOTED(statement->sql));
        return fault_hint(fault, "SET the value that is wanted; for AND CHAIN, write a BEGIN");
    }
    return true;
}
