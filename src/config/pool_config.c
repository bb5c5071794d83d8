/* [defaults] and a [pool NAME] section become the settings of one database name. */
#include "src/config/section.h"
#include "src/config/tenancy.h"

enum {
    USUAL_TEXT_SIZE = 256
};

/* What * stands for while a pattern is checked: valid in a name, a number or a port. */
#define SAMPLE_MATCH "1"
#define OTHER_MATCH "2"

typedef struct {
    PoolConfig config; /* first, so that each is the other */
    GStringChunk *strings;
    const char *digest;
    bool is_shared;
} OwnedConfig;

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
    { NULL },
};

static const OptionGroup groups[] = {
    { login_options, AT(login) },       { pool_options, AT(pool) },   { tenant_options, 0 },
    { database_options, AT(database) }, { write_options, AT(write) }, { NULL },
};

const PoolConfig *pool_config_ref(const PoolConfig *config)
{
    return g_atomic_rc_box_acquire((PoolConfig *)config);
}

static void clear_owned(void *owned)
{
    g_string_chunk_free(((OwnedConfig *)owned)->strings);
}

void pool_config_unref(const PoolConfig *config)
{
    if (config)
        g_atomic_rc_box_release_full((PoolConfig *)config, clear_owned);
}

static bool apply_layer(PoolConfig *config, const IniSection *section, const Reading *reading,
                        Fault **fault)
{
    bool has_password = section_line(section, "password");
    bool has_file = section_line(section, "password_file");

    /* Either way of giving the password replaces the other way in [defaults]. */
    if (has_password || has_file)
        config->login.password = config->login.password_file = NULL;
    if (!section_apply(section, groups, config, reading, fault))
        return false;
    if (config->login.password && config->login.password_file) {
        fault_set(fault, FAULT_BAD_CONFIG, "password and password_file are both set");
        return section_blame(section, "password_file", reading, fault);
    }
    if (config->pool.max_total == 0) {
        fault_set(fault, FAULT_BAD_CONFIG, "max_total = 0 would lend nothing");
        fault_hint(fault, "write -1 for no limit");
        return section_blame(section, "max_total", reading, fault);
    }
    return true;
}

static bool blame(const Recipe *recipe, const char *name, const Reading *reading, Fault **fault)
{
    bool inherited = !section_line(recipe->section, name) && section_line(recipe->defaults, name);

    return section_blame(inherited ? recipe->defaults : recipe->section, name, reading, fault);
}

static bool locate_database(PoolConfig *config, const Reading *reading, Fault **fault)
{
    if (!config->login.url)
        return fault_set(fault, FAULT_BAD_CONFIG, "the pool has no url");

    g_autoptr(Url) url = url_parse(config->login.url, fault);
    if (!url)
        return false;
    g_autofree char *display = url_display(url);
    g_autofree char *server = url_server(url);
    config->display_url = g_string_chunk_insert(reading->strings, display);
    g_autofree char *setup = tenancy_setup(config, url, reading->match);
    config->setup = g_string_chunk_insert(reading->strings, setup);
    config->server = g_string_chunk_insert(reading->strings, server);
    return true;
}

/* Those that the pool itself names, besides the connection's. */
static const char *own_schemas(const WriteOptions *defaults, const Reading *reading)
{
    const char *catalog = defaults->catalog ? defaults->catalog : "";
    const char *schema = defaults->schema ? defaults->schema : "";
    g_autofree char *list = g_strconcat(catalog, *catalog && *schema ? "," : "", schema, NULL);

    return g_string_chunk_insert(reading->strings, list);
}

static bool fill(PoolConfig *config, const Recipe *recipe, const Reading *reading, Fault **fault)
{
    groups_init(groups, config);
    config->name = g_string_chunk_insert(reading->strings, reading->name);
    if (reading->match) {
        config->pattern = g_string_chunk_insert(reading->strings, recipe->name.text);
        config->has_own_database = recipe->varies_database;
        config->login.must_exist = true;
    }
    if (!apply_layer(config, recipe->defaults, reading, fault) ||
        !apply_layer(config, recipe->section, reading, fault))
        return false;

    if (!config->database.schemas && (reading->match || recipe->is_shared))
        config->database.schemas = own_schemas(&config->write, reading);
    if (recipe->section->line > 0)
        config->login.directory = g_string_chunk_insert(reading->strings, reading->directory);
    reading_resolve_path(reading, &config->login.password_file);
    reading_resolve_path(reading, &config->login.kerberos_keytab);
    return locate_database(config, reading, fault) || blame(recipe, "url", reading, fault);
}

static const PoolConfig *make(const Recipe *recipe, const char *name, const char *match,
                              const Reading *file, Fault **fault)
{
    OwnedConfig *owned = g_atomic_rc_box_new0(OwnedConfig);
    Reading reading = { file->path, file->directory, g_string_chunk_new(USUAL_TEXT_SIZE), name,
                        match };

    owned->strings = reading.strings;
    owned->digest = g_string_chunk_insert(owned->strings, recipe->digest);
    owned->is_shared = recipe->is_shared;
    if (fill(&owned->config, recipe, &reading, fault))
        return &owned->config;
    pool_config_unref(&owned->config);
    return NULL;
}

const PoolConfig *recipe_follow(const Recipe *recipe, const DatabaseName *name,
                                const Reading *reading, Fault **fault)
{
    DatabaseName match = { "" };

    database_name_matches(recipe->name.text, name->text, &match);
    const PoolConfig *config =
        make(recipe, name->text, *match.text ? match.text : NULL, reading, NULL);

    /* Where the name is part of the host's, a dot in it would lead to another domain. */
    if (config && (!strchr(match.text, '.') || g_str_equal(config->server, recipe->sample_server)))
        return config;
    pool_config_unref(config);
    fault_set(fault, FAULT_UNKNOWN_DATABASE,
              "\"%s\" does not fit the settings of the pattern \"%s\"", name->text,
              recipe->name.text);
    return NULL;
}

bool recipe_made(const Recipe *recipe, const PoolConfig *config)
{
    const OwnedConfig *owned = (const OwnedConfig *)config;

    return g_str_equal(recipe->digest, owned->digest) && recipe->is_shared == owned->is_shared;
}

static void digest_text(GChecksum *checksum, const char *text)
{
    g_checksum_update(checksum, (const guchar *)text, (gssize)strlen(text) + 1);
}

static void digest_section(GChecksum *checksum, const IniSection *section)
{
    digest_text(checksum, section->title);
    for (guint i = 0; i < section->settings->len; i++) {
        const IniSetting *setting = &g_array_index(section->settings, IniSetting, i);
        digest_text(checksum, setting->name);
        digest_text(checksum, setting->uncut ? setting->uncut : setting->value);
    }
}

static bool can_write(const WriteOptions *options, const char *time_zone, Fault **fault)
{
    g_autoptr(Converter) converter = converter_new(&options->values, time_zone, fault);
    return converter && input_options_check(&options->input, fault);
}

/* What can be known of the options of writing without a request. Returns the culprit, or NULL. */
static const char *check_writing(const PoolConfig *config, Fault **fault)
{
    const char *time_zone = config->database.database_time_zone;
    if (can_write(&config->write, time_zone, fault))
        return NULL;

    /* The culprit is the first text that makes the defaults fail. */
    WriteOptions trial;
    options_init(write_options, &trial);
    const char *culprit = "database_time_zone";
    for (const Option *option = write_options; option->name && can_write(&trial, time_zone, NULL);
         option++) {
        if (option->type == OPTION_TEXT)
            G_STRUCT_MEMBER(const char *, &trial, option->offset) =
                G_STRUCT_MEMBER(const char *, &config->write, option->offset);
        culprit = option->name;
    }
    return culprit;
}

static bool varies_database(const Recipe *recipe, const PoolConfig *sample, const Reading *reading)
{
    g_autoptr(GString) name = g_string_new(recipe->name.text);
    g_string_replace(name, "*", OTHER_MATCH, 1);
    const PoolConfig *other = make(recipe, name->str, OTHER_MATCH, reading, NULL);
    bool varies = other && !tenancy_same_database(sample, other);

    pool_config_unref(other);
    return varies;
}

bool recipe_check(Recipe *recipe, const Reading *reading, Fault **fault)
{
    g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);
    g_autoptr(GString) name = g_string_new(recipe->name.text);
    bool is_pattern = g_string_replace(name, "*", SAMPLE_MATCH, 1);

    digest_section(checksum, recipe->defaults);
    digest_section(checksum, recipe->section);
    recipe->digest = g_strdup(g_checksum_get_string(checksum));

    const PoolConfig *sample =
        make(recipe, name->str, is_pattern ? SAMPLE_MATCH : NULL, reading, fault);
    if (!sample)
        return false;
    recipe->sample_server = g_strdup(sample->server);
    recipe->varies_database = is_pattern && varies_database(recipe, sample, reading);
    const char *culprit = check_writing(sample, fault);
    pool_config_unref(sample);
    return !culprit || blame(recipe, culprit, reading, fault);
}

bool pool_defaults_check(const IniSection *defaults, const Reading *file, Fault **fault)
{
    Reading reading = { file->path, file->directory, file->strings, SAMPLE_MATCH, SAMPLE_MATCH };
    PoolConfig config = { NULL };

    groups_init(groups, &config);
    return apply_layer(&config, defaults, &reading, fault);
}
