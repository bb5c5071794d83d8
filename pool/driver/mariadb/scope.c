#include "pool/driver/mariadb/scope.h"

#include "pool/driver/mariadb/wire.h"
#include "pool/driver/scope.h"
#include "pool/driver/sql_lexer.h"
#include "src/core/option.h"

static bool check(const TenantScope *scope, Fault **fault)
{
    static const char own[] = "information_schema mysql performance_schema sys";

    return !scope->schema || !word_is_among(span_of(scope->schema), own) ||
           fault_set(fault, FAULT_BAD_CONFIG, "the database %s is the server's own",
                     QUOTED(scope->schema));
}

static void append_command(GString *script, const Mariadb *maria, const char *verb,
                           const char *name)
{
    g_string_append(script, script->len ? ";" : "");
    sql_append_name(g_string_append(script, verb), maria->base.dialect, name);
}

/* The role comes first, since it may be what grants the database. */
static char *script_for(const Mariadb *maria, const TenantScope *scope)
{
    GString *script = g_string_new(NULL);

    if (scope->role)
        append_command(script, maria, "SET ROLE ", scope->role);
    if (scope->schema)
        append_command(script, maria, "USE ", scope->schema);
    if (scope->setting) {
        g_autofree char *name = scope_setting_name(scope);
        append_command(script, maria, "SET @", name);
        mariadb_append_query(script, " = ?", scope_setting_value(scope), NULL);
    }
    return g_string_free(script, false);
}

/* Between tenants, validation_query and init_sql find the URL's database. */
static char *wanted_script(const Mariadb *maria)
{
    TenantScope between = { .schema = maria->has_left_database ? maria->url->database : NULL };

    return script_for(maria, maria->base.scope ? maria->base.scope : &between);
}

static void hold_first(Mariadb *maria, const char *script)
{
    GString *held = maria->held;

    if (maria->held_scope_size > 0)
        g_string_erase(held, 0, (gssize)MIN(maria->held_scope_size + 1, held->len));
    maria->held_scope_size = strlen(script);
    if (*script && held->len)
        g_string_prepend_c(held, ';');
    g_string_prepend(held, script);
}

static void change(Connection *connection)
{
    Mariadb *maria = mariadb_of(connection);
    const TenantScope *scope = connection->scope;
    g_autofree char *script = wanted_script(maria);
    bool is_in_place = g_strcmp0(script, maria->sent_scope) == 0;

    hold_first(maria, is_in_place ? "" : script);
    statement_cache_set_scope(maria->statements, scope);
    if (!scope)
        return;
    maria->has_left_database |= scope->schema != NULL;
    maria->has_left_role |= scope->role != NULL;
}

void mariadb_forget_scope(Mariadb *maria)
{
    g_clear_pointer(&maria->sent_scope, g_free);
    change(&maria->base);
}

/* The commands are not held, so that a refusal does not cost the connection. */
static bool verify(Connection *connection, Fault **fault)
{
    Mariadb *maria = mariadb_of(connection);
    g_autofree char *script = wanted_script(maria);
    Fault *refusal = NULL;

    hold_first(maria, "");
    if (!mariadb_execute(maria, script, &refusal)) {
        mariadb_forget_scope(maria);
        return scope_fail(refusal, fault);
    }
    g_free(maria->sent_scope);
    maria->sent_scope = g_steal_pointer(&script);
    return true;
}

const ScopeSupport mariadb_scopes = {
    .schema_is_database = true,
    .stays_in_session = true,
    .check = check,
    .change = change,
    .verify = verify,
};
