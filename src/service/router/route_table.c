#include "src/service/router/route_table.h"

#include "src/core/text.h"

enum {
    MOST_ROUTES = 100000
};

struct RouteTable {
    const Admission *admission;
    const char *database; /* the option database.name, or NULL */
    GPtrArray *routes;
    GHashTable *by_name;
    GHashTable *by_value; /* by Span: only saves work, so it need not have them all */
    Arena *values;
};

static void route_free(void *data)
{
    DatabaseRoute *route = data;

    record_block_clear(&route->chain.block);
    fault_free(route->refusal);
    g_free(route->spelling);
    g_free(route);
}

RouteTable *route_table_new(const Admission *admission)
{
    RouteTable *table = g_new(RouteTable, 1);

    *table = (RouteTable){ admission,
                           admission->options.database,
                           g_ptr_array_new_with_free_func(route_free),
                           g_hash_table_new(g_str_hash, g_str_equal),
                           span_table_new(),
                           arena_new() };
    return table;
}

void route_table_free(RouteTable *table)
{
    arena_free(table->values);
    g_hash_table_unref(table->by_value);
    g_hash_table_unref(table->by_name);
    g_ptr_array_unref(table->routes);
    g_free(table);
}

const GPtrArray *route_table_routes(const RouteTable *table)
{
    return table->routes;
}

static DatabaseRoute *add_route(RouteTable *table, const DatabaseName *name, const char *spelling,
                                Fault **fault)
{
    if (table->routes->len == MOST_ROUTES) {
        fault_set(fault, FAULT_TOO_LARGE, "the records name more than %d databases", MOST_ROUTES);
        fault_hint(fault, "if database_field names the right field, send the body in parts");
        return NULL;
    }
    DatabaseRoute *route = g_new(DatabaseRoute, 1);
    *route = (DatabaseRoute){ *name, g_ascii_strdown(spelling, -1) };
    /* Access comes first, so that a stranger cannot learn which names exist. */
    route->is_checked =
        !access_require_database(table->admission->client, name->text, &route->refusal);
    g_ptr_array_add(table->routes, route);
    g_hash_table_insert(table->by_name, route->name.text, route);
    return route;
}

static DatabaseRoute *find_by_name(RouteTable *table, const char *spelling, Fault **fault)
{
    DatabaseName name;
    if (!config_resolve(table->admission->config, spelling, &name, fault))
        return NULL;
    DatabaseRoute *route = g_hash_table_lookup(table->by_name, name.text);
    return route ? route : add_route(table, &name, spelling, fault);
}

static DatabaseRoute *find_by_value(RouteTable *table, Span value, Fault **fault)
{
    /* A NUL becomes U+FFFD here, so it cannot cut the name down to another tenant's. */
    g_autofree char *text = g_utf8_make_valid(value.data, (gssize)value.size);
    if (!database_name_parse(text, &(DatabaseName){ 0 }, fault))
        return NULL;

    bool is_pattern = table->database && database_name_is_pattern(table->database);
    g_autoptr(GString) name = g_string_new(is_pattern ? table->database : "*");
    g_string_replace(name, "*", text, 1);
    return find_by_name(table, name->str, fault);
}

static void remember_value(RouteTable *table, Span value, DatabaseRoute *route)
{
    if (g_hash_table_size(table->by_value) == MOST_ROUTES)
        return;
    Span *key = arena_alloc(table->values, sizeof *key);
    *key = arena_copy(table->values, value);
    g_hash_table_insert(table->by_value, key, route);
}

static DatabaseRoute *unless_refused(DatabaseRoute *route, Fault **fault)
{
    if (!route || !route->refusal)
        return route;
    fault_pass(fault, fault_copy(route->refusal));
    return NULL;
}

DatabaseRoute *route_table_find(RouteTable *table, Span value, Fault **fault)
{
    DatabaseRoute *route = g_hash_table_lookup(table->by_value, &value);

    if (!route && (route = find_by_value(table, value, fault)))
        remember_value(table, value, route);
    return unless_refused(route, fault);
}

bool route_table_has_default(const RouteTable *table)
{
    return table->database && !database_name_is_pattern(table->database);
}

DatabaseRoute *route_table_find_default(RouteTable *table, Fault **fault)
{
    return unless_refused(find_by_name(table, table->database, fault), fault);
}
