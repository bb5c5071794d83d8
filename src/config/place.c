#include "src/config/place.h"

enum {
    DIGEST_DIGITS = 16
};

static void add_part(GString *parts, const char *text)
{
    if (text)
        g_string_append_printf(parts, "%zu:%s", strlen(text), text);
    g_string_append_c(parts, ';');
}

static char *digest_of(const char *text)
{
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, text, -1);
    return g_strndup(digest, DIGEST_DIGITS);
}

/* What marks the tenant's rows in tables that it shares, or NULL. */
static const char *marking_value(const PoolConfig *pool)
{
    const char *pair = pool->database.tenant_column;

    if (!pair && pool->scope.schema)
        return NULL;
    if (!pair)
        pair = pool->scope.setting;
    if (pair)
        return strchr(pair, '=') + 1;
    /* A named pool's role may say only what it is allowed to do. */
    return pool->pattern ? pool->scope.role : NULL;
}

static char *digest_database(const PoolConfig *pool, const Url *url)
{
    g_autoptr(GString) parts = g_string_new(NULL);

    add_part(parts, pool->server);
    /* An ODBC data source is not taken apart, and a row may choose the account too. */
    add_part(parts, url->database && !pool->directory ? url->database : pool->display_url);
    return digest_of(parts->str);
}

static char *digest_selection(const PoolConfig *pool, const PoolSection *pool_section,
                              const Url *url)
{
    const WriteOptions *write = &pool->write;
    const struct {
        const char *name, *value;
    } by_row[] = {
        { "user", pool->login.user },    { "init_sql", pool->login.init_sql },
        { "catalog", write->catalog },   { "schema", write->schema },
        { "table", write->table },       { "set", write->set },
        { "sql", write->sql },           { "pre_sql", write->pre_sql },
        { "post_sql", write->post_sql },
    };
    g_autoptr(GString) parts = g_string_new(NULL);

    add_part(parts, pool->scope.schema);
    add_part(parts, marking_value(pool));
    add_part(parts, g_hash_table_lookup(url->parameters, "options"));
    for (size_t i = 0; pool->directory && i < G_N_ELEMENTS(by_row); i++) {
        const char *written = pool_section_written(pool_section, by_row[i].name);
        add_part(parts, written && strstr(written, "${row.") ? by_row[i].value : NULL);
    }
    return digest_of(parts->str);
}

void place_fill(PoolConfig *pool, const PoolSection *pool_section, const Url *url,
                const ConfigContext *context)
{
    const char *value = marking_value(pool);
    g_autofree char *database = digest_database(pool, url);
    g_autofree char *selection = digest_selection(pool, pool_section, url);
    g_autofree char *place = g_strconcat(database, "-", selection, NULL);

    pool->place = g_string_chunk_insert(context->strings, place);
    /* A value that only repeats the name adds nothing, and changes with it in a rename. */
    if (value && g_strcmp0(value, context->match) != 0 && !g_str_equal(value, pool->name)) {
        g_autofree char *identity = digest_of(value);
        pool->identity = g_string_chunk_insert(context->strings, identity);
    }
}

bool places_select_same_rows(const char *one, const char *other)
{
    return g_strcmp0(strchr(one, '-'), strchr(other, '-')) == 0;
}
