/*
 * A client reaches whatever its pool's account does: a user on a server, or a SQLite file.
 *
 * Patterns serve endless names, so the check looks at samples that stand for them all. In a sample,
 * `*` is a letter like any other: one that no pattern spells out, and that thus stands for any text
 * that the file does not single out.
 */
#include "src/config/isolation.h"

/* Where ${match} is in a pattern's account. */
#define MATCH_MARK "\1"

typedef enum {
    BY_TABLE_NAME,
    BY_SQL,
} AccessPath;

typedef struct {
    AccessPath access;
    const Routing *routing;
    GPtrArray *patterns;        /* of PoolSection */
    GHashTable *accounts;       /* PoolSection to its account; none if its URL does not tell */
    GPtrArray *samples;         /* in the order found */
    GHashTable *is_sample;      /* the same, as a set */
    GPtrArray *unknown_account; /* the samples whose account is unknown */
    GPtrArray *groups;          /* for each account, an array of its samples */
    GHashTable *group_of;       /* account to one of `groups` */
} SampleNames;

static bool is_local(const char *host)
{
    return !host || *host == '/' || g_ascii_strcasecmp(host, "localhost") == 0 ||
           g_str_equal(host, "127.0.0.1") || g_str_equal(host, "::1");
}

static char *account_on_server(const Url *url, const Login *login, AccessPath access)
{
    Url place = *url;
    if (is_local(url->host))
        place.host = NULL;
    g_autofree char *server = url_server(&place);

    const char *user = login->user ? login->user : url->user;
    g_autofree char *folded = g_ascii_strdown(user ? user : g_get_user_name(), -1);
    /* Even where a login is kept to one database, SQL can see the account's other sessions, and
     * change its password. */
    if (url->reach != REACH_DATABASE || access == BY_SQL)
        return g_strconcat(folded, "@", server, NULL);
    return g_strconcat(folded, "@", server, "/", url->database ? url->database : folded, NULL);
}

/* NULL if the URL does not tell. */
static char *account_of(const PoolConfig *pool, AccessPath access)
{
    g_autoptr(Url) url = url_parse(pool->login.url, NULL);

    if (url->reach == REACH_UNKNOWN)
        return NULL;
    if (!url_is_file(url))
        return account_on_server(url, &pool->login, access);
    if (g_str_equal(url->database, ":memory:"))
        return g_strconcat("memory of ", pool->name, NULL);
    return g_canonicalize_filename(url->database, pool->login.directory);
}

static char *account_with_match(const PoolSection *pool_section, const char *match,
                                const ConfigContext *context, AccessPath access)
{
    DatabaseName name = pool_section_name(pool_section, match);
    const PoolConfig *pool = pool_section_instantiate(pool_section, &name, context, NULL);
    char *account = pool ? account_of(pool, access) : NULL;

    pool_config_unref(pool);
    return account;
}

/* The accounts of two matches differ where the match is. Digits are valid even in a port. */
static char *account_of_section(const PoolSection *pool_section, const ConfigContext *context,
                                AccessPath access)
{
    g_autofree char *account = account_with_match(pool_section, "2", context, access);
    if (!account || !database_name_is_pattern(pool_section->name.text))
        return g_steal_pointer(&account);

    g_autofree char *other = account_with_match(pool_section, "3", context, access);
    if (!other || strlen(other) != strlen(account))
        return NULL;
    for (size_t i = 0; account[i]; i++) {
        if (account[i] != other[i])
            account[i] = *MATCH_MARK;
    }
    return g_steal_pointer(&account);
}

static char *fill_account(const char *form, const char *match)
{
    GString *account = g_string_new(form);

    g_string_replace(account, MATCH_MARK, match, 0);
    return g_string_free(account, false);
}

static GPtrArray *find_group(SampleNames *samples, const char *account)
{
    GPtrArray *group = g_hash_table_lookup(samples->group_of, account);

    if (!group) {
        group = g_ptr_array_new();
        g_ptr_array_add(samples->groups, group);
        g_hash_table_insert(samples->group_of, g_strdup(account), group);
    }
    return group;
}

/* Ignores a name that no pool serves. */
static void add_sample(SampleNames *samples, const char *text)
{
    DatabaseName name;
    DatabaseName match = { "" };

    g_strlcpy(name.text, text, sizeof name.text);
    const PoolSection *pool_section = routing_find(samples->routing, &name);
    if (!pool_section || g_hash_table_contains(samples->is_sample, name.text))
        return;

    char *sample = g_strdup(name.text);
    g_hash_table_add(samples->is_sample, sample);
    g_ptr_array_add(samples->samples, sample);

    const char *form = g_hash_table_lookup(samples->accounts, pool_section);
    database_name_matches(pool_section->name.text, name.text, &match);
    g_autofree char *account = form ? fill_account(form, match.text) : NULL;
    g_ptr_array_add(account ? find_group(samples, account) : samples->unknown_account, sample);
}

/* Adds the most general name that fits both patterns, if any does. */
static void add_overlap(SampleNames *samples, const char *one, const char *other)
{
    const char *start = strcspn(one, "*") > strcspn(other, "*") ? one : other;
    const char *end = strlen(strchr(one, '*')) > strlen(strchr(other, '*')) ? one : other;
    g_autofree char *name =
        g_strdup_printf("%.*s%s", (int)strcspn(start, "*"), start, strchr(end, '*'));

    if (database_name_matches(one, name, NULL) && database_name_matches(other, name, NULL))
        add_sample(samples, name);
}

static void add_samples_of_client(SampleNames *samples, const ClientConfig *client)
{
    for (char **database = client->databases; *database; database++) {
        add_sample(samples, *database);
        for (guint i = 0; database_name_is_pattern(*database) && i < samples->patterns->len; i++) {
            const PoolSection *pattern = samples->patterns->pdata[i];
            add_overlap(samples, *database, pattern->name.text);
        }
    }
}

/* The match that turns `form` into `account`, or NULL. */
static char *solve_for_match(const char *form, const char *account)
{
    size_t marks = 0;
    for (const char *at = form; *at; at++)
        marks += *at == *MATCH_MARK;
    if (marks == 0 || strlen(account) < strlen(form))
        return NULL;

    size_t size = 1 + (strlen(account) - strlen(form)) / marks;
    g_autofree char *match = g_strndup(account + strcspn(form, MATCH_MARK), size);
    if (match[strspn(match, G_CSET_a_2_z G_CSET_DIGITS "_-.*")])
        return NULL;
    g_autofree char *filled = fill_account(form, match);
    return g_str_equal(filled, account) ? g_steal_pointer(&match) : NULL;
}

/* A pattern with `user = ${match}`, say, has a name for the account of any other pool. */
static void add_samples_of_account(SampleNames *samples, const char *account)
{
    for (guint i = 0; i < samples->patterns->len; i++) {
        const PoolSection *pattern = samples->patterns->pdata[i];
        const char *form = g_hash_table_lookup(samples->accounts, pattern);
        g_autofree char *match = form ? solve_for_match(form, account) : NULL;
        if (match)
            add_sample(samples, pool_section_name(pattern, match).text);
    }
}

static SampleNames *samples_new(const Routing *routing, AccessPath access)
{
    SampleNames *samples = g_new(SampleNames, 1);

    *samples = (SampleNames){
        .access = access,
        .routing = routing,
        .patterns = g_ptr_array_new(),
        .accounts = g_hash_table_new_full(NULL, NULL, NULL, g_free),
        .samples = g_ptr_array_new_with_free_func(g_free),
        .is_sample = g_hash_table_new(g_str_hash, g_str_equal),
        .unknown_account = g_ptr_array_new(),
        .groups = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref),
        .group_of = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
    };
    return samples;
}

static void samples_free(SampleNames *samples)
{
    g_hash_table_unref(samples->group_of);
    g_ptr_array_unref(samples->groups);
    g_ptr_array_unref(samples->unknown_account);
    g_hash_table_unref(samples->is_sample);
    g_ptr_array_unref(samples->samples);
    g_hash_table_unref(samples->accounts);
    g_ptr_array_unref(samples->patterns);
    g_free(samples);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SampleNames, samples_free)

static void collect_samples(SampleNames *samples, const GPtrArray *clients,
                            const GPtrArray *pool_sections, const ConfigContext *context)
{
    for (guint i = 0; i < pool_sections->len; i++) {
        PoolSection *pool_section = pool_sections->pdata[i];
        g_hash_table_insert(samples->accounts, pool_section,
                            account_of_section(pool_section, context, samples->access));
        if (database_name_is_pattern(pool_section->name.text))
            g_ptr_array_add(samples->patterns, pool_section);
    }
    for (guint i = 0; i < pool_sections->len; i++)
        add_sample(samples, ((const PoolSection *)pool_sections->pdata[i])->name.text);
    for (guint i = 0; i < clients->len; i++)
        add_samples_of_client(samples, clients->pdata[i]);

    g_autofree void **accounts = g_hash_table_get_keys_as_array(samples->group_of, NULL);
    for (void **account = accounts; *account; account++)
        add_samples_of_account(samples, *account);
}

static const char *first_where(const GPtrArray *names, const ClientConfig *client, bool may_use)
{
    for (guint i = 0; i < names->len; i++) {
        if (client_config_may_use(client, names->pdata[i]) == may_use)
            return names->pdata[i];
    }
    return NULL;
}

/* A client on any of the names in `from` may reach all those in `to`. */
static bool restrict_reach(const SampleNames *samples, const ClientConfig *client,
                           const GPtrArray *from, const GPtrArray *to, const char *cause,
                           Fault **fault)
{
    const char *own = first_where(from, client, true);
    const char *foreign = own ? first_where(to, client, false) : NULL;
    if (!foreign)
        return true;
    if (samples->access == BY_SQL) {
        fault_set(
            fault, FAULT_BAD_CONFIG,
            "client \"%s\" may not use \"%s\", but its SQL on \"%s\" could reach it, since %s",
            client->name, foreign, own, cause);
        return fault_hint(fault, "give each a database account of its own, take sql and query out "
                                 "of allow, or set trusted_sql = true");
    }
    for (guint i = 0; i < from->len; i++) {
        DatabaseName name;
        g_strlcpy(name.text, from->pdata[i], sizeof name.text);
        if (client_config_may_use(client, name.text))
            ((PoolSection *)routing_find(samples->routing, &name))->is_shared = true;
    }
    return true;
}

static bool restrict_client(const SampleNames *samples, const ClientConfig *client, Fault **fault)
{
    for (guint i = 0; i < samples->groups->len; i++) {
        const GPtrArray *group = samples->groups->pdata[i];
        if (group->len > 1 &&
            !restrict_reach(samples, client, group, group, "they share a login or a file", fault))
            return false;
    }
    return restrict_reach(samples, client, samples->unknown_account, samples->samples,
                          "that pool's URL does not tell where it leads", fault);
}

static bool needs_restricting(const ClientConfig *client, AccessPath access)
{
    unsigned permissions = access == BY_SQL ? ALLOW_SQL | ALLOW_QUERY : ALLOW_WRITE;

    return !client->trusted_sql && client->allow & permissions &&
           !g_strv_contains((const char *const *)client->databases, "*");
}

bool isolation_enforce(const GPtrArray *clients, const GPtrArray *pool_sections,
                       const Routing *routing, const ConfigContext *context, guint *culprit,
                       Fault **fault)
{
    for (AccessPath access = BY_TABLE_NAME; access <= BY_SQL; access++) {
        g_autoptr(SampleNames) samples = NULL;

        for (*culprit = 0; *culprit < clients->len; ++*culprit) {
            const ClientConfig *client = clients->pdata[*culprit];
            if (!needs_restricting(client, access))
                continue;
            if (!samples) {
                samples = samples_new(routing, access);
                collect_samples(samples, clients, pool_sections, context);
            }
            if (!restrict_client(samples, client, fault))
                return false;
        }
    }
    return true;
}
