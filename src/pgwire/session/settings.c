#include "src/pgwire/session/settings.h"

#include "pool/driver/scope.h"

SettingCursor settings_start(GBytes *list)
{
    return (SettingCursor){ { span_of_bytes(list) } };
}

bool settings_next(SettingCursor *cursor)
{
    cursor->name = wire_read_string(&cursor->reader);
    cursor->value = wire_read_string(&cursor->reader);
    return !cursor->reader.failed;
}

const char *settings_get(GBytes *list, const char *name)
{
    for (SettingCursor each = settings_start(list); settings_next(&each);) {
        if (g_ascii_strcasecmp(each.name, name) == 0)
            return each.value;
    }
    return NULL;
}

static void append_setting(GString *list, const char *name, const char *value)
{
    if (!value)
        return;
    g_string_append_c(g_string_append(list, name), '\0');
    g_string_append_c(g_string_append(list, value), '\0');
}

/* A setting keeps its place, so that lists that have come to agree again are equal. */
void settings_set(GBytes **list, const char *name, const char *value)
{
    g_autoptr(GString) changed = g_string_new(NULL);

    for (SettingCursor each = settings_start(*list); settings_next(&each);) {
        bool matches = g_ascii_strcasecmp(each.name, name) == 0;
        append_setting(changed, each.name, matches ? g_steal_pointer(&value) : each.value);
    }
    append_setting(changed, name, value);
    g_bytes_unref(*list);
    *list = g_bytes_new(changed->str, changed->len);
}

void settings_set_all(GBytes **list, GBytes *others)
{
    if (g_bytes_get_size(*list) == 0) {
        g_bytes_unref(*list);
        *list = g_bytes_ref(others);
        return;
    }
    for (SettingCursor each = settings_start(others); settings_next(&each);)
        settings_set(list, each.name, each.value);
}

GBytes *settings_of_scope(const TenantScope *scope)
{
    GBytes *list = settings_new();

    if (scope->role)
        settings_set(&list, "role", scope->role);
    if (scope->schema) {
        g_autoptr(GString) path = g_string_new(scope->schema);
        g_string_replace(path, "\"", "\"\"", 0);
        g_string_append_c(g_string_prepend_c(path, '"'), '"');
        settings_set(&list, "search_path", path->str);
    }
    if (scope->setting) {
        g_autofree char *name = scope_setting_name(scope);
        settings_set(&list, name, scope_setting_value(scope));
    }
    return list;
}

static void append_text(GString *sql, const char *text)
{
    bool is_plain = true;

    for (const char *c = text; *c; c++)
        is_plain &= g_ascii_isprint(*c) && *c != '\'' && *c != '\\';
    if (is_plain) {
        g_string_append_printf(sql, "'%s'", text);
        return;
    }
    g_string_append(sql, "pg_catalog.convert_from(pg_catalog.decode('");
    hex_append(sql, span_of(text));
    g_string_append(sql, "', 'hex'), 'UTF8')");
}

/* The user goes before the role, and both go last, since they may take away the right to set. */
static int rank_of(const char *name)
{
    if (g_ascii_strcasecmp(name, "session_authorization") == 0)
        return 1;
    return g_ascii_strcasecmp(name, "role") == 0 ? 2 : 0;
}

void settings_append_calls(GString *sql, GBytes *list, bool for_transaction)
{
    const char *end = for_transaction ? ", true)" : ", false)";

    g_string_append_printf(sql, "pg_catalog.set_config('role', 'none'%s", end);
    for (int rank = 0; rank <= rank_of("role"); rank++) {
        for (SettingCursor each = settings_start(list); settings_next(&each);) {
            if (rank_of(each.name) != rank)
                continue;
            append_text(g_string_append(sql, ", pg_catalog.set_config("), each.name);
            append_text(g_string_append(sql, ", "), each.value);
            g_string_append(sql, end);
        }
    }
    if (!settings_get(list, "role"))
        g_string_append_printf(sql,
                               ", pg_catalog.set_config('role', before%s"
                               " FROM pg_catalog.current_setting('role') before",
                               end);
}

char *settings_sql(GBytes *list, bool for_transaction)
{
    GString *sql = g_string_new("SELECT ");

    settings_append_calls(sql, list, for_transaction);
    return g_string_free(sql, false);
}
