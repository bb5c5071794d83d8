#include "pool/driver/scope.h"

#include "src/core/option.h"

char *scope_setting_name(const TenantScope *scope)
{
    return g_strndup(scope->setting, strcspn(scope->setting, "="));
}

const char *scope_setting_value(const TenantScope *scope)
{
    return strchr(scope->setting, '=') + 1;
}

static bool check_setting(const char *setting, Fault **fault)
{
    if (g_regex_match_simple("^[A-Za-z_]\\w*(\\.[A-Za-z_]\\w*)*=.", setting,
                             G_REGEX_RAW | G_REGEX_DOTALL, 0))
        return true;
    fault_set(fault, FAULT_BAD_CONFIG, "tenant_setting needs a name, an = and a value");
    return fault_hint(fault, "write it as in app.tenant=${match}");
}

/* Even in quotes, this name asks for the login's own privileges. */
static bool check_role(const char *role, Fault **fault)
{
    return g_ascii_strcasecmp(role, "none") != 0 ||
           fault_set(fault, FAULT_BAD_CONFIG, "tenant_role is %s, which stands for no role",
                     QUOTED(role));
}

bool scope_check(const Driver *driver, const TenantScope *scope, Fault **fault)
{
    const char *const parts[] = { scope->schema, scope->role, scope->setting };

    if (scope_is_empty(scope))
        return true;
    if (!driver->scopes) {
        fault_set(fault, FAULT_BAD_CONFIG,
                  "tenant_schema, tenant_role and tenant_setting do not work with the %s driver",
                  driver->name);
        return fault_hint(fault, "they need a postgresql:, mariadb: or mysql: URL; elsewhere, give "
                                 "each tenant its own url, schema or init_sql");
    }
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++) {
        if (parts[i] && !g_utf8_validate(parts[i], -1, NULL))
            return fault_set(fault, FAULT_BAD_CONFIG, "%s is not UTF-8", QUOTED(parts[i]));
    }
    if (scope->setting && !check_setting(scope->setting, fault))
        return false;
    if (scope->role && !check_role(scope->role, fault))
        return false;
    return driver->scopes->check(scope, fault);
}

void connection_set_scope(Connection *connection, const TenantScope *scope)
{
    const TenantScope *before = connection->scope;

    connection->scope = scope && !scope_is_empty(scope) ? scope : NULL;
    if (connection->scope != before)
        connection->driver->scopes->change(connection);
}

bool connection_verify_scope(Connection *connection, Fault **fault)
{
    return !connection->scope || connection->driver->scopes->verify(connection, fault);
}

Table *connection_describe(Connection *connection, const TableName *name, Fault **fault)
{
    g_autoptr(Fault) failure = NULL;
    Table *table = connection->driver->describe(connection, name, &failure);

    if (table)
        return table;
    /* Users' SQL may have chosen another schema. */
    bool doubts_schema = failure->code == FAULT_UNKNOWN_TABLE && !connection->dirty;
    if (!doubts_schema || connection_verify_scope(connection, fault))
        fault_pass(fault, g_steal_pointer(&failure));
    return NULL;
}

bool scope_fail(Fault *taken, Fault **fault)
{
    if (fault_blame(taken) != BLAME_CIRCUMSTANCE) {
        taken->code = FAULT_UNKNOWN_DATABASE;
        fault_prefix(&taken, "the database refused the tenant's settings: ");
    }
    return fault_pass(fault, taken);
}
