#include "src/config/pool_config.h"

#include "pool/driver/scope.h"
#include "src/config/place.h"
#include "src/config/scope_config.h"
#include "src/core/text_file.h"
#include "src/record/lines/grok.h"

enum {
    USUAL_TEXT_SIZE = 256,
    SETUP_DIGITS = 16,
};

typedef struct {
    PoolConfig config; /* first, so that a pointer to it points to the whole */
    GStringChunk *strings;
    char *digest;              /* a GRefString that the tenants share */
    char *pattern_definitions; /* likewise, or NULL */
    bool is_shared;
} OwnedPoolConfig;

#define AT(field) offsetof(Login, field)

const Option login_options[] = {
    { "url", OPTION_TEXT, AT(url), NULL, "the database's URL, native or JDBC", .secret = true },
    { "user", OPTION_TEXT, AT(user), NULL, "the user to log in as, whatever the URL says" },
    { "password", OPTION_TEXT, AT(password), NULL, "that user's password", .secret = true },
    { "password_file", OPTION_TEXT, AT(password_file), NULL,
      "a file that holds the password, read at every connect" },
    { "connect_timeout", OPTION_DURATION, AT(connect_timeout), "10s",
      "longest that a login and init_sql may take together" },
    { "reply_check_interval", OPTION_DURATION, AT(reply_check_interval), "10s",
      "how often to ask a silent server whether it is still working" },
    { "init_sql", OPTION_TEXT, AT(init_sql), NULL, "SQL to run on each new connection" },
    { "dialect", OPTION_TEXT, AT(dialect), NULL, "the SQL dialect of an ODBC database" },
    { "odbc_driver", OPTION_TEXT, AT(odbc_driver), NULL, "the ODBC driver for a JDBC URL" },
    { "kerberos_principal", OPTION_TEXT, AT(kerberos_principal), NULL,
      "the Kerberos identity to log in with" },
    { "kerberos_keytab", OPTION_TEXT, AT(kerberos_keytab), NULL, "the keytab that proves it" },
    { NULL },
};

#undef AT
#define AT(field) offsetof(PoolConfig, field)

const Option tenant_options[] = {
    { "abandoned_timeout", OPTION_DURATION, AT(abandoned_timeout), "60s",
      "roll back a borrowed transaction that is silent this long" },
    { "max_unused", OPTION_DURATION, AT(max_unused), "30min",
      "free a pattern's pool that has been unused this long" },
    { "missing_database", OPTION_CHOICE, AT(missing_database), "fail",
      "the outcome when the database does not exist", CHOICES("fail", "retry") },
    { "merge_commits", OPTION_BOOLEAN, AT(merge_commits), "true",
      "let small concurrent requests share a transaction" },
    { "max_rate", OPTION_INTEGER, AT(max_rate), "-1", "records a second that a tenant may write",
      .minimum = NO_LIMIT },
    { "max_body", OPTION_SIZE, AT(max_body), "-1",
      "a tenant's largest body, if that is less than the server's" },
    { "directory", OPTION_TEXT, AT(directory), NULL, "the pool that lists a pattern's tenants" },
    { "directory_query", OPTION_TEXT, AT(directory_query), NULL,
      "a query for each one's name, and for ${row.COLUMN}" },
    { "directory_refresh", OPTION_DURATION, AT(directory_refresh), "10s",
      "how often to run that query" },
    { "allow_any_name", OPTION_BOOLEAN, AT(allow_any_name), "false",
      "serve a pattern's names even if nothing shows that they are tenants" },
    { NULL },
};

static const OptionGroup groups[] = {
    { login_options, AT(login) },
    { pool_options, AT(pool) },
    { tenant_options, 0 },
    { database_options, AT(database) },
    { write_options, AT(write) },
    { scope_options, AT(scope) },
    { NULL },
};

const PoolConfig *pool_config_ref(const PoolConfig *config)
{
    return g_atomic_rc_box_acquire((PoolConfig *)config);
}

static void clear_owned(void *data)
{
    OwnedPoolConfig *owned = data;

    g_string_chunk_free(owned->strings);
    g_clear_pointer(&owned->digest, g_ref_string_release);
    g_clear_pointer(&owned->pattern_definitions, g_ref_string_release);
}

void pool_config_unref(const PoolConfig *config)
{
    if (config)
        g_atomic_rc_box_release_full((PoolConfig *)config, clear_owned);
}

static bool apply_layer(PoolConfig *config, const IniSection *section, const ConfigContext *context,
                        Fault **fault)
{
    bool has_password = section_line(section, "password");
    bool has_file = section_line(section, "password_file");

    /* Either way of giving the password replaces the other way in [defaults]. */
    if (has_password || has_file)
        config->login.password = config->login.password_file = NULL;
    if (!section_apply(section, groups, config, context, fault))
        return false;
    if (config->login.password && config->login.password_file) {
        fault_set(fault, FAULT_BAD_CONFIG, "password and password_file are both set");
        return section_blame(section, "password_file", context, fault);
    }
    if (config->write.input.file_name || config->write.database_field) {
        const char *name = config->write.database_field ? "database_field" : "file_name";
        fault_set(fault, FAULT_BAD_CONFIG, "%s describes one request, and has no default", name);
        return section_blame(section, name, context, fault);
    }
    if (config->max_rate == 0) {
        fault_set(fault, FAULT_BAD_CONFIG, "max_rate = 0 would let nothing be written");
        fault_hint(fault, "write -1 for no limit, or pause the pool");
        return section_blame(section, "max_rate", context, fault);
    }
    if (config->pool.max_total == 0 || config->pool.max_shared == 0) {
        const char *name = config->pool.max_total == 0 ? "max_total" : "max_shared";
        fault_set(fault, FAULT_BAD_CONFIG, "%s = 0 would lend nothing", name);
        fault_hint(fault, "write -1 for no limit");
        return section_blame(section, name, context, fault);
    }
    return true;
}

bool pool_section_blame(const PoolSection *pool_section, const char *name,
                        const ConfigContext *context, Fault **fault)
{
    bool inherited =
        !section_line(pool_section->section, name) && section_line(pool_section->defaults, name);

    return section_blame(inherited ? pool_section->defaults : pool_section->section, name, context,
                         fault);
}

static void digest_text(GChecksum *checksum, const char *text)
{
    g_checksum_update(checksum, (const guchar *)text, (gssize)strlen(text) + 1);
}

/* Of the settings by which tenants of one database get different rows. The ledger stores it. */
static const char *digest_setup(const PoolConfig *pool, const Url *url,
                                const ConfigContext *context)
{
    const char *const parts[] = {
        context->match,      pool->login.init_sql, g_hash_table_lookup(url->parameters, "options"),
        pool->write.catalog, pool->write.schema,   pool->write.table,
        pool->write.pre_sql, pool->write.sql,      pool->write.post_sql,
    };
    g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);

    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
        digest_text(checksum, parts[i] ? parts[i] : "");
    /* A pool without a scope must keep the digest that earlier releases stored. */
    const char *const scope[] = { pool->scope.schema, pool->scope.role, pool->scope.setting };
    for (size_t i = 0; i < G_N_ELEMENTS(scope) && !scope_is_empty(&pool->scope); i++)
        digest_text(checksum, scope[i] ? scope[i] : "");
    if (pool->database.tenant_column)
        digest_text(checksum, pool->database.tenant_column);
    return g_string_chunk_insert_len(context->strings, g_checksum_get_string(checksum),
                                     SETUP_DIGITS);
}

static Url *locate_database(PoolConfig *config, const ConfigContext *context, Fault **fault)
{
    if (!config->login.url) {
        fault_set(fault, FAULT_BAD_CONFIG, "the pool has no url");
        return NULL;
    }

    Url *url = url_parse(config->login.url, fault);
    if (!url)
        return NULL;
    g_autofree char *display = url_display(url);
    g_autofree char *server = url_server(url);
    config->display_url = g_string_chunk_insert(context->strings, display);
    config->setup = digest_setup(config, url, context);
    config->server = g_string_chunk_insert(context->strings, server);
    config->lacks_transactions =
        url->driver->lacks_transactions && url->driver->lacks_transactions(&config->login);
    return url;
}

/* The catalog and schema that the pool's defaults name, as a value for `schemas`. */
static const char *own_schemas(const WriteOptions *defaults, const ConfigContext *context)
{
    const char *catalog = defaults->catalog ? defaults->catalog : "";
    const char *schema = defaults->schema ? defaults->schema : "";
    g_autofree char *list = g_strconcat(catalog, *catalog && *schema ? "," : "", schema, NULL);

    return g_string_chunk_insert(context->strings, list);
}

static bool fill_pool_config(PoolConfig *config, const PoolSection *pool_section,
                             const ConfigContext *context, Fault **fault)
{
    option_groups_init(groups, config);
    config->name = g_string_chunk_insert(context->strings, context->name);
    if (context->match) {
        config->pattern = g_string_chunk_insert(context->strings, pool_section->name.text);
        config->has_own_database = pool_section->varies_database;
        config->login.must_exist = true;
    }
    if (context->row) {
        Span values = context->row->values;
        values.data = g_string_chunk_insert_len(context->strings, values.data, (gssize)values.size);
        config->row_values = values;
        config->paused = context->row->paused;
    }
    if (!apply_layer(config, pool_section->defaults, context, fault) ||
        !apply_layer(config, pool_section->section, context, fault))
        return false;

    /* Two of a pattern's names may lead to one database, whatever its samples do. */
    config->has_own_database &= !config->database.tenant_column;
    if (!config->database.schemas &&
        (context->match || pool_section->is_shared || config->scope.schema))
        config->database.schemas = own_schemas(&config->write, context);
    if (pool_section->section->line > 0)
        config->login.directory = g_string_chunk_insert(context->strings, context->directory);
    config_resolve_path(context, &config->login.password_file);
    config_resolve_path(context, &config->login.kerberos_keytab);
    config_resolve_path(context, &config->write.input.patterns);

    g_autoptr(Url) url = locate_database(config, context, fault);
    const char *culprit =
        url ? scope_config_finish(config, pool_section, url, context, fault) : "url";
    if (culprit)
        return pool_section_blame(pool_section, culprit, context, fault);
    place_fill(config, pool_section, url, context);
    return true;
}

static const PoolConfig *pool_config_new(const PoolSection *pool_section, const char *name,
                                         const char *match, const ConfigContext *file,
                                         Fault **fault)
{
    OwnedPoolConfig *owned = g_atomic_rc_box_new0(OwnedPoolConfig);
    ConfigContext context = *file;

    context.strings = owned->strings = g_string_chunk_new(USUAL_TEXT_SIZE);
    context.name = name;
    context.match = match;
    owned->digest = g_ref_string_new_intern(pool_section->digest);
    owned->is_shared = pool_section->is_shared;
    if (pool_section->pattern_definitions)
        owned->pattern_definitions = g_ref_string_new_intern(pool_section->pattern_definitions);
    owned->config.write.input.pattern_definitions = owned->pattern_definitions;
    if (fill_pool_config(&owned->config, pool_section, &context, fault))
        return &owned->config;
    pool_config_unref(&owned->config);
    return NULL;
}

DatabaseName pool_section_name(const PoolSection *pool_section, const char *match)
{
    g_autoptr(GString) text = g_string_new(pool_section->name.text);

    g_string_replace(text, "*", match, 1);
    return database_name_of(text->str);
}

const PoolConfig *pool_section_instantiate(const PoolSection *pool_section,
                                           const DatabaseName *name, const ConfigContext *context,
                                           Fault **fault)
{
    DatabaseName match = { "" };

    database_name_matches(pool_section->name.text, name->text, &match);
    const PoolConfig *config =
        pool_config_new(pool_section, name->text, *match.text ? match.text : NULL, context, NULL);

    /* If the match is part of the host name, a dot in it would lead to another domain. */
    if (config &&
        (!strchr(match.text, '.') || g_str_equal(config->server, pool_section->sample_server)))
        return config;
    pool_config_unref(config);
    fault_set(fault, FAULT_UNKNOWN_DATABASE,
              "\"%s\" does not fit the settings of the pattern \"%s\"", name->text,
              pool_section->name.text);
    return NULL;
}

bool pool_section_produced(const PoolSection *pool_section, const PoolConfig *config)
{
    const OwnedPoolConfig *owned = (const OwnedPoolConfig *)config;

    return g_str_equal(pool_section->digest, owned->digest) &&
           pool_section->is_shared == owned->is_shared;
}

static void digest_section(GChecksum *checksum, const IniSection *section)
{
    digest_text(checksum, section->title);
    for (guint i = 0; i < section->settings->len; i++) {
        const IniSetting *setting = &g_array_index(section->settings, IniSetting, i);
        digest_text(checksum, setting->name);
        digest_text(checksum, setting->with_comment ? setting->with_comment : setting->value);
    }
}

static bool can_write(const WriteOptions *options, const char *time_zone, Fault **fault)
{
    g_autoptr(Converter) converter = converter_new(&options->values, time_zone, fault);
    return converter && input_options_check(&options->input, fault);
}

/* Checks the write options as far as can be without a request. Returns the one at fault, or NULL.
 */
static const char *check_writing(const WriteOptions *options, const char *time_zone, Fault **fault)
{
    if (can_write(options, time_zone, fault))
        return NULL;

    /* Sets the text options one at a time, to find the first that fails. */
    WriteOptions trial = { 0 };
    options_init(write_options, &trial);
    const char *culprit = "database_time_zone";
    for (const Option *option = write_options; option->name && can_write(&trial, time_zone, NULL);
         option++) {
        if (option->type == OPTION_TEXT)
            G_STRUCT_MEMBER(const char *, &trial, option->offset) =
                G_STRUCT_MEMBER(const char *, options, option->offset);
        culprit = option->name;
    }
    bool format_lacked_pattern = g_str_equal(culprit, "format") && options->input.pattern &&
                                 format_canonical_name(options->input.format);
    return format_lacked_pattern ? "pattern" : culprit;
}

const PoolConfig *pool_section_instantiate_row(const PoolSection *pool_section,
                                               const DatabaseName *name,
                                               const ConfigContext *context, Fault **fault)
{
    DatabaseName match = { "" };

    database_name_matches(pool_section->name.text, name->text, &match);
    const PoolConfig *config =
        pool_config_new(pool_section, name->text, match.text, context, fault);
    if (config && !can_write(&config->write, config->database.database_time_zone, fault))
        g_clear_pointer(&config, pool_config_unref);
    return config;
}

static const char *database_of(const PoolConfig *pool, const Url *url)
{
    return pool->scope.schema && url->driver->scopes->schema_is_database ? pool->scope.schema
                                                                         : url->database;
}

bool pool_config_learns_tenant_by_login(const PoolConfig *config)
{
    return config->pattern && !config->directory &&
           config->missing_database == MISSING_DATABASE_FAIL;
}

/* A tenant_schema holds its own ledger, and so counts as a database. */
bool pool_config_same_database(const PoolConfig *a, const PoolConfig *b)
{
    g_autoptr(Url) one = url_parse(a->login.url, NULL);
    g_autoptr(Url) other = url_parse(b->login.url, NULL);
    if (a->scope.schema && b->scope.schema && !g_str_equal(a->scope.schema, b->scope.schema))
        return false;
    return one && other && g_str_equal(a->server, b->server) &&
           g_strcmp0(database_of(a, one), database_of(b, other)) == 0;
}

const PoolConfig *pool_section_sample(const PoolSection *pool_section, const char *match,
                                      const ConfigContext *context, Fault **fault)
{
    DatabaseName name = pool_section_name(pool_section, match);
    bool is_pattern = database_name_is_pattern(pool_section->name.text);

    return pool_config_new(pool_section, name.text, is_pattern ? match : NULL, context, fault);
}

static bool read_patterns(PoolSection *pool_section, const char *path, const char *other_path,
                          const ConfigContext *context, Fault **fault)
{
    if (!path)
        return true;
    if (g_strcmp0(path, other_path) != 0)
        return fault_set(fault, FAULT_BAD_CONFIG, "patterns must be one file for all of the names");
    g_autofree char *text = read_text_file(path, fault);
    if (!text || !grok_check_definitions(text, fault))
        return false;
    pool_section->pattern_definitions = g_string_chunk_insert(context->strings, text);
    return true;
}

static bool is_same_user(const Login *a, const Login *b)
{
    g_autoptr(Url) one = url_parse(a->url, NULL);
    g_autoptr(Url) other = url_parse(b->url, NULL);
    return g_strcmp0(a->user ? a->user : one->user, b->user ? b->user : other->user) == 0;
}

/* A server refuses a database, schema, role or user that it lacks, but takes any value. */
static const char *check_names_are_known(const PoolConfig *sample, const PoolConfig *other,
                                         Fault **fault)
{
    const char *culprit =
        g_strcmp0(sample->scope.setting, other->scope.setting) != 0 ? "tenant_setting"
        : g_strcmp0(sample->database.tenant_column, other->database.tenant_column) != 0
            ? "tenant_column"
            : NULL;
    if (!culprit || sample->directory || sample->allow_any_name ||
        !pool_config_same_database(sample, other) ||
        g_strcmp0(sample->scope.role, other->scope.role) != 0 ||
        !is_same_user(&sample->login, &other->login))
        return NULL;
    fault_set(fault, FAULT_BAD_CONFIG, "%s would make a new tenant of a mistyped name", culprit);
    fault_hint(fault, "list the tenants with directory and directory_query, or set "
                      "allow_any_name = true");
    return culprit;
}

/* `other` is for another of the section's names, if it has one. */
static bool learn_from_samples(PoolSection *pool_section, const PoolConfig *sample,
                               const PoolConfig *other, const ConfigContext *context, Fault **fault)
{
    WriteOptions options = sample->write;

    pool_section->sample_server = g_string_chunk_insert(context->strings, sample->server);
    pool_section->varies_database = other != sample && !pool_config_same_database(sample, other);
    pool_section->needs_queue = options.delivery != DELIVERY_DIRECT;
    if (options.script && g_strcmp0(options.script, other->write.script) == 0)
        pool_section->script = g_string_chunk_insert(context->strings, options.script);
    if (!read_patterns(pool_section, options.input.patterns, other->write.input.patterns, context,
                       fault))
        return pool_section_blame(pool_section, "patterns", context, fault);

    options.input.pattern_definitions = pool_section->pattern_definitions;
    const char *culprit = check_writing(&options, sample->database.database_time_zone, fault);
    if (!culprit)
        culprit = check_names_are_known(sample, other, fault);
    return !culprit || pool_section_blame(pool_section, culprit, context, fault);
}

static const char *digest_settings(const PoolSection *pool_section, const ConfigContext *context)
{
    g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);

    digest_section(checksum, pool_section->defaults);
    digest_section(checksum, pool_section->section);
    if (pool_section->pattern_definitions)
        digest_text(checksum, pool_section->pattern_definitions);
    return g_string_chunk_insert(context->strings, g_checksum_get_string(checksum));
}

bool pool_section_check(PoolSection *pool_section, const ConfigContext *context, Fault **fault)
{
    pool_section->digest = "";
    const PoolConfig *sample = pool_section_sample(pool_section, SAMPLE_MATCH, context, fault);
    if (!sample)
        return false;
    const PoolConfig *other =
        sample->pattern ? pool_section_sample(pool_section, OTHER_MATCH, context, NULL) : NULL;
    bool is_valid =
        learn_from_samples(pool_section, sample, other ? other : sample, context, fault);

    pool_config_unref(other);
    pool_config_unref(sample);
    pool_section->digest = digest_settings(pool_section, context);
    return is_valid;
}

bool pool_defaults_check(const IniSection *defaults, const ConfigContext *file, Fault **fault)
{
    ConfigContext context = { file->path, file->directory, file->strings, SAMPLE_MATCH,
                              SAMPLE_MATCH };
    PoolConfig config = { NULL };

    option_groups_init(groups, &config);
    return apply_layer(&config, defaults, &context, fault);
}

const PoolConfig *pool_defaults_new(const IniSection *defaults, const ConfigContext *file)
{
    OwnedPoolConfig *owned = g_atomic_rc_box_new0(OwnedPoolConfig);
    ConfigContext context = { file->path, file->directory, g_string_chunk_new(USUAL_TEXT_SIZE),
                              SAMPLE_MATCH, SAMPLE_MATCH };

    owned->strings = context.strings;
    option_groups_init(groups, &owned->config);
    apply_layer(&owned->config, defaults, &context, NULL);
    return &owned->config;
}
