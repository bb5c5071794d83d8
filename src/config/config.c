/* The file as a whole: which sections it has, and how they refer to one another. */
#include "src/config/directory_config.h"
#include "src/config/isolation.h"

enum {
    TEXT_BLOCK_SIZE = 1024
};

typedef enum {
    SECTION_SERVER,
    SECTION_DEFAULTS,
    SECTION_LOOKUP,
    SECTION_POOL,
    SECTION_CLIENT,
    SECTION_SCRIPT,
} SectionKind;

/* Those before "pool" come once, and have no name. */
static const char *const section_kinds[] = { "server", "defaults", "lookup", "pool",
                                             "client", "script",   NULL };

struct Config {
    ConfigContext context;
    GPtrArray *sections;
    const IniSection *single[SECTION_POOL];

    ServerSettings server;
    GPtrArray *clients;
    GPtrArray *client_sections; /* in the same order */
    GPtrArray *pool_sections;
    GPtrArray *pool_names;
    GPtrArray *patterns;
    Routing *routing;
    GPtrArray *scripts;
    GPtrArray *directories;
};

static bool refuse_repeat(int first_line, Fault **fault)
{
    return first_line ? fault_set(fault, FAULT_BAD_CONFIG, "this is defined already, on line %d",
                                  first_line)
                      : fault_set(fault, FAULT_BAD_CONFIG, "this is defined twice");
}

static bool add_pool(Config *config, const char *name, const IniSection *section, Fault **fault)
{
    PoolSection *pool_section = g_new0(PoolSection, 1);

    g_ptr_array_add(config->pool_sections, pool_section);
    pool_section->section = section;
    if (!database_name_parse_pattern(name, &pool_section->name, fault))
        return false;

    const PoolSection *existing = routing_add(config->routing, &pool_section->name, pool_section);
    if (existing)
        return refuse_repeat(existing->section->line, fault);
    g_ptr_array_add(database_name_is_pattern(name) ? config->patterns : config->pool_names,
                    pool_section->name.text);
    return true;
}

static bool add_client(Config *config, const char *name, const IniSection *section, Fault **fault)
{
    ClientConfig *client = client_config_read(name, section, &config->context, fault);
    if (!client)
        return false;

    g_ptr_array_add(config->clients, client);
    g_ptr_array_add(config->client_sections, (void *)section);
    for (guint i = 0; i + 1 < config->clients->len; i++) {
        const ClientConfig *other = config->clients->pdata[i];
        bool same_name = g_ascii_strcasecmp(other->name, name) == 0;
        if (same_name || (other->uid == client->uid && other->gid == client->gid &&
                          g_strcmp0(other->token, client->token) == 0)) {
            fault_set(fault, FAULT_BAD_CONFIG, "client \"%s\" has the same %s", other->name,
                      same_name ? "name"
                                : "uid, gid and token, so this one would never be matched");
            return section_blame(section, NULL, &config->context, fault);
        }
    }
    return true;
}

static bool add_script(Config *config, const char *name, const IniSection *section, Fault **fault)
{
    if (config_script(config, name, NULL)) {
        refuse_repeat(0, fault);
        return section_blame(section, NULL, &config->context, fault);
    }
    Script *script = script_config_read(name, section, &config->context, fault);
    if (script)
        g_ptr_array_add(config->scripts, script);
    return script != NULL;
}

static bool parse_title(const char *title, SectionKind *kind, const char **name, Fault **fault)
{
    const Option heading = { "a section", OPTION_CHOICE, .choices = section_kinds };
    g_autofree char *word = g_strndup(title, strcspn(title, " \t"));

    if (!option_set(&heading, kind, word, fault))
        return fault_hint(fault, "a pool's section is written [pool NAME]");
    *name = title + strlen(word) + strspn(title + strlen(word), " \t");
    if (*kind >= SECTION_POOL && !**name)
        return fault_set(fault, FAULT_BAD_CONFIG, "the section needs a name, as in [%s acme]",
                         word);
    return *kind >= SECTION_POOL || !**name ||
           fault_set(fault, FAULT_BAD_CONFIG, "[%s] takes no name", word);
}

static bool add_single(Config *config, SectionKind kind, const IniSection *section, Fault **fault)
{
    if (config->single[kind])
        return refuse_repeat(config->single[kind]->line, fault);
    config->single[kind] = section;
    return true;
}

static bool add_section(Config *config, const IniSection *section, Fault **fault)
{
    SectionKind kind;
    const char *name = NULL;

    if (!parse_title(section->title, &kind, &name, fault))
        return section_blame(section, NULL, &config->context, fault);
    if (kind == SECTION_CLIENT)
        return add_client(config, name, section, fault);
    if (kind == SECTION_SCRIPT)
        return add_script(config, name, section, fault);
    bool added = kind == SECTION_POOL ? add_pool(config, name, section, fault)
                                      : add_single(config, kind, section, fault);
    return added || section_blame(section, NULL, &config->context, fault);
}

static IniSection *add_implicit_section(Config *config, const char *title)
{
    IniSection *section = ini_section_new(title, 0);

    g_ptr_array_add(config->sections, section);
    return section;
}

static bool add_pool_argument(Config *config, const char *argument, Fault **fault)
{
    size_t name_size = strcspn(argument, "=:");
    if (argument[name_size] != '=')
        return fault_set(fault, FAULT_BAD_CONFIG, "--pool takes NAME=URL");

    g_autofree char *name = g_strndup(argument, name_size);
    g_autofree char *title = g_strdup_printf("pool %s", QUOTED(name));
    IniSection *section = add_implicit_section(config, title);
    ini_section_add(section, "url", argument + name_size + 1);
    return add_pool(config, name, section, fault) ||
           section_blame(section, NULL, &config->context, fault);
}

static bool check_served(const Config *config, const DatabaseName *name, Fault **fault)
{
    return routing_find(config->routing, name) ||
           fault_set(fault, FAULT_UNKNOWN_DATABASE, "no pool serves the database \"%s\"",
                     name->text);
}

static const char ALIAS_RULE[] = "an alias stands for a pool's name, never for another alias";

static bool add_alias(Config *config, const IniSetting *setting, const char *target, Fault **fault)
{
    DatabaseName alias;
    DatabaseName name;

    if (!database_name_parse(setting->name, &alias, fault) ||
        !database_name_parse(target, &name, fault))
        return false;
    if (!check_served(config, &name, fault))
        return fault_hint(fault, "%s", ALIAS_RULE);
    return routing_add_alias(config->routing, &alias, &name) ||
           fault_set(fault, FAULT_BAD_CONFIG, "the alias \"%s\" is defined twice", alias.text);
}

/* A resolved name is often sent again, as by a router or a queue, and must not then lead on. */
static bool check_alias_is_final(const Config *config, const char *alias, Fault **fault)
{
    DatabaseName target;
    DatabaseName further;

    config_resolve(config, alias, &target, NULL);
    config_resolve(config, target.text, &further, NULL);
    if (g_str_equal(target.text, further.text))
        return true;
    fault_set(fault, FAULT_BAD_CONFIG, "\"%s\" is itself an alias", target.text);
    return fault_hint(fault, "%s", ALIAS_RULE);
}

static bool add_aliases(Config *config, Fault **fault)
{
    const GArray *settings = config->single[SECTION_LOOKUP]->settings;

    for (guint i = 0; i < settings->len; i++) {
        const IniSetting *setting = &g_array_index(settings, IniSetting, i);
        const char *target = config_expand(&config->context, setting->value, NULL, fault);
        if (!target || !add_alias(config, setting, target, fault))
            return config_blame_line(&config->context, setting->line, fault);
    }
    for (guint i = 0; i < settings->len; i++) {
        const IniSetting *setting = &g_array_index(settings, IniSetting, i);
        if (!check_alias_is_final(config, setting->name, fault))
            return config_blame_line(&config->context, setting->line, fault);
    }
    return true;
}

static bool check_default_database(const Config *config, Fault **fault)
{
    DatabaseName name;

    if (!config->server.default_database)
        return true;
    if (config_resolve(config, NULL, &name, fault) && check_served(config, &name, fault))
        return true;
    return section_blame(config->single[SECTION_SERVER], "default_database", &config->context,
                         fault);
}

static bool isolate_clients(const Config *config, Fault **fault)
{
    guint culprit;

    return isolation_enforce(config->clients, config->pool_sections, config->routing,
                             &config->context, &culprit, fault) ||
           section_blame(config->client_sections->pdata[culprit], "allow", &config->context, fault);
}

static bool check_pool(const Config *config, PoolSection *pool_section, Fault **fault)
{
    pool_section->defaults = config->single[SECTION_DEFAULTS];
    if (!directory_config_check(pool_section, &config->context, fault))
        return false;
    if (pool_section->source)
        g_ptr_array_add(config->directories, pool_section->source);
    if (pool_section->needs_queue && !config->server.queue_dir) {
        fault_set(fault, FAULT_BAD_CONFIG, "this delivery needs a queue");
        fault_hint(fault, "set queue_dir in [server]");
        return pool_section_blame(pool_section, "delivery", &config->context, fault);
    }
    return !pool_section->script || config_script(config, pool_section->script, fault) ||
           pool_section_blame(pool_section, "script", &config->context, fault);
}

static bool check_control_pool(const Config *config, const char *text, Fault **fault)
{
    DatabaseName name;

    if (!config_resolve(config, text, &name, fault) || !check_served(config, &name, fault))
        return fault_hint(fault, "directory names the pool that runs directory_query");
    return !config_directory_of(config, &name) ||
           fault_set(fault, FAULT_BAD_CONFIG, "the pool \"%s\" itself comes from a directory",
                     name.text);
}

static bool check_control_pools(const Config *config, Fault **fault)
{
    for (guint i = 0; i < config->pool_sections->len; i++) {
        const PoolSection *pattern = config->pool_sections->pdata[i];
        if (pattern->source &&
            !check_control_pool(config, directory_source_settings(pattern->source)->pool, fault))
            return pool_section_blame(pattern, "directory", &config->context, fault);
    }
    return true;
}

static bool read_sections(Config *config, const char *const *pools, Fault **fault)
{
    const ConfigContext *context = &config->context;

    for (guint i = 0; i < config->sections->len; i++) {
        if (!add_section(config, config->sections->pdata[i], fault))
            return false;
    }
    for (; pools && *pools; pools++) {
        if (!add_pool_argument(config, *pools, fault))
            return false;
    }
    /* An empty file is probably a truncated one, and a reload would drop every pool and client. */
    if (context->path && config->sections->len == 0)
        return fault_set(fault, FAULT_BAD_CONFIG, "%s: the file holds no settings", context->path);
    for (size_t kind = 0; kind < G_N_ELEMENTS(config->single); kind++) {
        if (!config->single[kind])
            config->single[kind] = add_implicit_section(config, section_kinds[kind]);
    }
    if (!server_settings_read(&config->server, config->single[SECTION_SERVER], context, fault) ||
        !pool_defaults_check(config->single[SECTION_DEFAULTS], context, fault))
        return false;
    for (guint i = 0; i < config->pool_sections->len; i++) {
        if (!check_pool(config, config->pool_sections->pdata[i], fault))
            return false;
    }
    if (!add_aliases(config, fault) || !check_default_database(config, fault))
        return false;
    return check_control_pools(config, fault) && isolate_clients(config, fault);
}

/* Takes the sections, of which there are none if it is NULL. */
static Config *config_new(const char *path, GPtrArray *sections)
{
    Config *config = g_atomic_rc_box_new0(Config);
    config->context.strings = g_string_chunk_new(TEXT_BLOCK_SIZE);
    if (path) {
        g_autofree char *parent = g_path_get_dirname(path);
        g_autofree char *directory = g_canonicalize_filename(parent, NULL);
        config->context.path = g_string_chunk_insert(config->context.strings, path);
        config->context.directory = g_string_chunk_insert(config->context.strings, directory);
    }
    config->sections =
        sections ? sections : g_ptr_array_new_with_free_func((GDestroyNotify)ini_section_free);
    config->clients = g_ptr_array_new_with_free_func((GDestroyNotify)client_config_free);
    config->client_sections = g_ptr_array_new();
    config->pool_sections = g_ptr_array_new_with_free_func(g_free);
    config->pool_names = g_ptr_array_new_null_terminated(1, NULL, true);
    config->patterns = g_ptr_array_new_null_terminated(1, NULL, true);
    config->routing = routing_new();
    config->scripts = g_ptr_array_new_with_free_func((GDestroyNotify)script_free);
    config->directories = g_ptr_array_new_with_free_func((GDestroyNotify)directory_source_free);
    return config;
}

Config *config_load(const char *path, const char *const *pools, Fault **fault)
{
    GPtrArray *sections = NULL;
    if (path && !(sections = ini_read(path, fault)))
        return NULL;

    g_autoptr(Config) config = config_new(path, sections);
    return read_sections(config, pools, fault) ? g_steal_pointer(&config) : NULL;
}

Config *config_for_command(const char *name, const char *url, OperatorFiles files, Fault **fault)
{
    g_autoptr(Config) config = config_new(NULL, NULL);
    g_autofree char *pool = g_strconcat(name, "=", url, NULL);

    if (files.script && *files.script) {
        g_autofree char *title = g_strconcat("script ", files.script, NULL);
        ini_section_add(add_implicit_section(config, title), "file", files.script);
    }
    if (files.patterns)
        ini_section_add(add_implicit_section(config, "defaults"), "patterns", files.patterns);
    return read_sections(config, (const char *[]){ pool, NULL }, fault) ? g_steal_pointer(&config)
                                                                        : NULL;
}

static void config_clear(void *data)
{
    Config *config = data;

    g_ptr_array_unref(config->directories);
    g_ptr_array_unref(config->scripts);
    routing_free(config->routing);
    g_ptr_array_unref(config->patterns);
    g_ptr_array_unref(config->pool_names);
    g_ptr_array_unref(config->pool_sections);
    g_ptr_array_unref(config->client_sections);
    g_ptr_array_unref(config->clients);
    g_ptr_array_unref(config->sections);
    g_string_chunk_free(config->context.strings);
}

Config *config_ref(Config *config)
{
    return g_atomic_rc_box_acquire(config);
}

void config_unref(Config *config)
{
    if (config)
        g_atomic_rc_box_release_full(config, config_clear);
}

const ServerSettings *config_server(const Config *config)
{
    return &config->server;
}

const GPtrArray *config_clients(const Config *config)
{
    return config->clients;
}

Script *config_script(const Config *config, const char *name, Fault **fault)
{
    for (guint i = 0; i < config->scripts->len; i++) {
        if (g_ascii_strcasecmp(script_name(config->scripts->pdata[i]), name) == 0)
            return config->scripts->pdata[i];
    }
    fault_set(fault, FAULT_BAD_REQUEST, "there is no script %s", QUOTED(name));
    fault_hint(fault, "give the NAME of a [script NAME] in the configuration; "
                      "a file can be given only to a command with a URL for DB");
    return NULL;
}

guint config_script_count(const Config *config)
{
    return config->scripts->len;
}

const char *const *config_pool_names(const Config *config)
{
    return (const char *const *)config->pool_names->pdata;
}

const char *const *config_patterns(const Config *config)
{
    return (const char *const *)config->patterns->pdata;
}

bool config_resolve(const Config *config, const char *name, DatabaseName *resolved, Fault **fault)
{
    if (!name && !(name = config->server.default_database)) {
        fault_set(fault, FAULT_BAD_REQUEST, "the request has no database.name");
        return fault_hint(fault, "give one as a parameter or a header, or set default_database");
    }
    if (!database_name_parse(name, resolved, fault))
        return false;
    routing_follow_alias(config->routing, resolved);
    return true;
}

GStrv config_aliases(const Config *config, const char *name)
{
    return routing_aliases(config->routing, name);
}

GStrv config_alias_targets(const Config *config, const char *pattern)
{
    return routing_alias_targets(config->routing, pattern);
}

const PoolConfig *config_pool(const Config *config, const DatabaseName *name, Fault **fault)
{
    if (!check_served(config, name, fault))
        return NULL;

    const PoolSection *pool_section = routing_find(config->routing, name);
    return pool_section->source
               ? directory_config_instantiate(pool_section, name, &config->context, fault)
               : pool_section_instantiate(pool_section, name, &config->context, fault);
}

const PoolConfig *config_defaults(const Config *config, const DatabaseName *name)
{
    const PoolSection *pool_section = name ? routing_find(config->routing, name) : NULL;
    g_autoptr(GPtrArray) columns = g_ptr_array_new_with_free_func(g_free);
    ConfigContext sampling = config->context;

    sampling.row_sample = SAMPLE_MATCH;
    sampling.row_columns = columns;
    const PoolConfig *sample =
        pool_section ? pool_section_sample(pool_section, SAMPLE_MATCH, &sampling, NULL) : NULL;
    return sample ? sample : pool_defaults_new(config->single[SECTION_DEFAULTS], &config->context);
}

bool config_pool_is_current(const Config *config, const PoolConfig *pool)
{
    DatabaseName name = database_name_of(pool->name);

    const PoolSection *pool_section = routing_find(config->routing, &name);
    if (pool_section && pool_section->source)
        return directory_config_produced(pool_section, pool);
    return pool_section && pool_section_produced(pool_section, pool);
}

const GPtrArray *config_directories(const Config *config)
{
    return config->directories;
}

DirectorySource *config_directory_of(const Config *config, const DatabaseName *name)
{
    const PoolSection *pool_section = routing_find(config->routing, name);
    return pool_section ? pool_section->source : NULL;
}

bool config_check_name(const Config *config, const DatabaseName *name, Fault **fault)
{
    DirectorySource *source = config_directory_of(config, name);
    g_autoptr(Directory) list = NULL;

    return source ? directory_source_find(source, name->text, &list, fault) != NULL
                  : check_served(config, name, fault);
}
