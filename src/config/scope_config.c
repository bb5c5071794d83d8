#include "src/config/scope_config.h"

#include <inttypes.h>

#include "pool/driver/scope.h"
#include "src/write/plan/tenant_column.h"

/* 128 bits. Each of many thousand tenants keeps a copy. */
enum {
    SHARE_KEY_DIGITS = 32
};

#define AT(field) offsetof(TenantScope, field)

const Option scope_options[] = {
    { "tenant_schema", OPTION_TEXT, AT(schema), NULL,
      "the tenant's schema, on connections that tenants share" },
    { "tenant_role", OPTION_TEXT, AT(role), NULL, "the role that its transactions take" },
    { "tenant_setting", OPTION_TEXT, AT(setting), NULL,
      "NAME=VALUE to set in its transactions, as for row security" },
    { NULL },
};

static bool check_part(const PoolConfig *config, const Option *option, const char *written,
                       const Driver *driver, Fault **fault)
{
    const char *value = G_STRUCT_MEMBER(const char *, &config->scope, option->offset);
    TenantScope part = { NULL };

    /* Taken as no setting, it would give the tenant all that the login has. */
    if (!value && written && *written)
        return fault_set(fault, FAULT_BAD_CONFIG, "%s is empty once its variables are filled in",
                         option->name);
    G_STRUCT_MEMBER(const char *, &part, option->offset) = value;
    if (!scope_check(driver, &part, fault))
        return false;
    if (!part.schema || (!config->write.schema && !config->write.catalog))
        return true;
    fault_set(fault, FAULT_BAD_CONFIG, "%s would send records past tenant_schema",
              config->write.schema ? "schema" : "catalog");
    return fault_hint(fault, "leave it out, or set it to nothing in this pool");
}

static void append_login(GString *text, const PoolConfig *config)
{
    const Login *login = &config->login;

    for (const Option *option = login_options; option->name; option++) {
        if (option->type != OPTION_TEXT) {
            g_assert(option->type == OPTION_DURATION);
            g_string_append_printf(text, "%" PRId64 ";",
                                   G_STRUCT_MEMBER(GTimeSpan, login, option->offset));
            continue;
        }
        const char *value = G_STRUCT_MEMBER(const char *, login, option->offset);
        if (value)
            g_string_append_printf(text, "%zu:%s", strlen(value), value);
        g_string_append_c(text, ';');
    }
}

/* Where a scope stays in the session, the next tenant's must replace every part of it. */
static void append_parts(GString *text, const TenantScope *scope)
{
    g_autofree char *setting = scope->setting ? scope_setting_name(scope) : g_strdup("");

    g_string_append_printf(text, "%d%d%s", scope->schema != NULL, scope->role != NULL, setting);
}

static const char *make_share_key(const PoolConfig *config, const Url *url,
                                  const ConfigContext *context)
{
    g_autoptr(GString) text = g_string_new(NULL);

    append_login(text, config);
    if (url->driver->scopes && url->driver->scopes->stays_in_session)
        append_parts(text, &config->scope);

    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, text->str, -1);
    return g_string_chunk_insert_len(context->strings, digest, SHARE_KEY_DIGITS);
}

static bool check_column(const char *setting, const char *written, Fault **fault)
{
    /* One that is empty once it is filled in would give the tenant every row. */
    return (!setting && !(written && *written)) ||
           tenant_column_check_setting(setting ? setting : "", fault);
}

static bool is_in_memory(const Url *url)
{
    return url_is_file(url) && g_str_equal(url->database, ":memory:");
}

const char *scope_config_finish(PoolConfig *config, const PoolSection *pool_section, const Url *url,
                                const ConfigContext *context, Fault **fault)
{
    for (const Option *option = scope_options; option->name; option++) {
        const char *written = pool_section_written(pool_section, option->name);
        if (!check_part(config, option, written, url->driver, fault))
            return option->name;
    }
    const char *column = config->database.tenant_column;
    if (!check_column(column, pool_section_written(pool_section, "tenant_column"), fault))
        return "tenant_column";
    if (!scope_is_empty(&config->scope) || (column && !is_in_memory(url)))
        config->share_key = make_share_key(config, url, context);
    return NULL;
}
