/*
 * A client reaches whatever its pool's account does: a user on a server, or a SQLite file. That
 * includes the whole of its ledger, so names that share one are checked as if it were an account.
 *
 * Patterns serve endless names, so the check looks at samples that stand for them all. In a sample,
 * `*` is a letter like any other: one that no pattern spells out, and that thus stands for any text
 * that the file does not single out.
 *
 * A directory's rows may say anything, at any time. Where they give a part of an account, the check
 * is made again without that part, so two pools are apart only if the file itself keeps them so.
 */
#include "src/config/isolation.h"

/* Where ${match} is in a pattern's account. */
#define MATCH_MARK "\1"

typedef enum {
    BY_TABLE_NAME,
    BY_SQL,
    BY_LEDGER,
} AccessPath;

/* How much of an account is compared. */
typedef enum {
    COMPARE_ENGINE, /* and a ledger's schema and table */
    COMPARE_USER,   /* or a file's last name, or a ledger's database too */
    COMPARE_ALL,
} AccountDetail;

typedef struct {
    AccessPath access;
    AccountDetail detail;
} AccountView;

typedef struct {
    AccountView view;
    GHashTable *uncertain; /* the PoolSections whose rows decide all that `view` leaves out */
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

static char *ledger_place(const PoolConfig *pool, const char *server, const char *database)
{
    const char *schema = pool->scope.schema ? pool->scope.schema : "";
    return g_strjoin("/", server, database, schema, pool->database.ledger_table, NULL);
}

static char *account_on_server(const Url *url, const PoolConfig *pool, AccountView view)
{
    const Login *login = &pool->login;
    Url place = *url;
    if (is_local(url->host))
        place.host = NULL;
    g_autofree char *server = url_server(&place);

    const char *user = login->user ? login->user : url->user;
    g_autofree char *folded = g_ascii_strdown(user ? user : g_get_user_name(), -1);
    if (view.access == BY_LEDGER)
        return ledger_place(pool, view.detail == COMPARE_ALL ? server : url->driver->name,
                            url->database ? url->database : folded);
    if (view.detail == COMPARE_USER)
        return g_strconcat(folded, "@", url->driver->name, NULL);
    /* Even where a login is kept to one database, SQL can see the account's other sessions, and
     * change its password. */
    if (url->reach != REACH_DATABASE || view.access == BY_SQL)
        return g_strconcat(folded, "@", server, NULL);
    return g_strconcat(folded, "@", server, "/", url->database ? url->database : folded, NULL);
}

/* NULL if the URL does not tell. */
static char *account_of(const PoolConfig *pool, AccountView view)
{
    g_autoptr(Url) url = url_parse(pool->login.url, NULL);

    if (url->reach == REACH_UNKNOWN)
        return NULL;
    if (view.detail == COMPARE_ENGINE && view.access == BY_LEDGER)
        return ledger_place(pool, url->driver->name, "");
    if (view.detail == COMPARE_ENGINE)
        return g_strdup(url->driver->name);
    if (!url_is_file(url))
        return account_on_server(url, pool, view);
    if (g_str_equal(url->database, ":memory:"))
        return g_strconcat("memory of ", pool->name, NULL);
    if (view.detail == COMPARE_USER)
        return g_path_get_basename(url->database);
    return g_canonicalize_filename(url->database, pool->login.directory);
}

static char *account_with_match(const PoolSection *pool_section, const char *match,
                                const ConfigContext *context, AccountView view)
{
    DatabaseName name = pool_section_name(pool_section, match);
    const PoolConfig *pool = pool_section_instantiate(pool_section, &name, context, NULL);
    char *account = pool ? account_of(pool, view) : NULL;

    pool_config_unref(pool);
    return account;
}

/* The accounts of two matches differ where the match is. Digits are valid even in a port. */
static char *account_of_section(const PoolSection *pool_section, const ConfigContext *context,
                                AccountView view)
{
    g_autofree char *account = account_with_match(pool_section, "2", context, view);
    if (!account || !database_name_is_pattern(pool_section->name.text))
        return g_steal_pointer(&account);

    g_autofree char *other = account_with_match(pool_section, "3", context, view);
    if (!other || strlen(other) != strlen(account))
        return NULL;
    for (size_t i = 0; account[i]; i++) {
        if (account[i] != other[i])
            account[i] = *MATCH_MARK;
    }
    return g_steal_pointer(&account);
}

static ConfigContext with_sample_row(const PoolSection *pool_section, const ConfigContext *context,
                                     const char *value)
{
    ConfigContext sampling = *context;

    sampling.row_sample = pool_section->source ? value : NULL;
    return sampling;
}

/* The most of its account that no row can change. */
static AccountDetail certain_detail(const PoolSection *pool_section, const ConfigContext *context,
                                    AccessPath access)
{
    ConfigContext one_row = with_sample_row(pool_section, context, "4");
    ConfigContext other_row = with_sample_row(pool_section, context, "5");
    AccountView view = { access, COMPARE_ALL };

    for (; pool_section->source && view.detail > COMPARE_ENGINE; view.detail--) {
        g_autofree char *one = account_of_section(pool_section, &one_row, view);
        g_autofree char *other = account_of_section(pool_section, &other_row, view);
        if (g_strcmp0(one, other) == 0)
            break;
    }
    return view.detail;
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
    DatabaseName name = database_name_of(text);
    DatabaseName match = { "" };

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

static SampleNames *samples_new(const Routing *routing, AccountView view)
{
    SampleNames *samples = g_new(SampleNames, 1);

    *samples = (SampleNames){
        .view = view,
        .uncertain = g_hash_table_new(NULL, NULL),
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
    g_hash_table_unref(samples->uncertain);
    g_free(samples);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SampleNames, samples_free)

static void collect_samples(SampleNames *samples, const GPtrArray *clients,
                            const GPtrArray *pool_sections, const ConfigContext *context)
{
    for (guint i = 0; i < pool_sections->len; i++) {
        PoolSection *pool_section = pool_sections->pdata[i];
        ConfigContext sampling = with_sample_row(pool_section, context, SAMPLE_MATCH);
        g_hash_table_insert(samples->accounts, pool_section,
                            account_of_section(pool_section, &sampling, samples->view));
        if (samples->view.detail < COMPARE_ALL &&
            certain_detail(pool_section, context, samples->view.access) == samples->view.detail)
            g_hash_table_add(samples->uncertain, pool_section);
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

static PoolSection *section_of(const SampleNames *samples, const char *sample)
{
    DatabaseName name = database_name_of(sample);

    return (PoolSection *)routing_find(samples->routing, &name);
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
    if (samples->view.access == BY_LEDGER) {
        fault_set(fault, FAULT_BAD_CONFIG,
                  "client \"%s\" may not use \"%s\", but its SQL on \"%s\" could read that one's "
                  "saved replies, since they may share a ledger",
                  client->name, foreign, own);
        return fault_hint(fault, "give each a ledger_table of its own, take sql and query out of "
                                 "allow, or set trusted_sql = true");
    }
    if (samples->view.access == BY_SQL) {
        fault_set(
            fault, FAULT_BAD_CONFIG,
            "client \"%s\" may not use \"%s\", but its SQL on \"%s\" could reach it, since %s",
            client->name, foreign, own, cause);
        return fault_hint(fault, "give each a database account of its own, take sql and query out "
                                 "of allow, or set trusted_sql = true");
    }
    for (guint i = 0; i < from->len; i++) {
        if (client_config_may_use(client, from->pdata[i]))
            section_of(samples, from->pdata[i])->is_shared = true;
    }
    return true;
}

static bool restrict_group(const SampleNames *samples, const ClientConfig *client,
                           const GPtrArray *group, Fault **fault)
{
    static const char by_rows[] = "a directory's rows could give them one login or file";

    if (samples->view.detail == COMPARE_ALL)
        return restrict_reach(samples, client, group, group, "they share a login or a file", fault);

    g_autoptr(GPtrArray) uncertain = g_ptr_array_new();
    for (guint i = 0; i < group->len; i++) {
        if (g_hash_table_contains(samples->uncertain, section_of(samples, group->pdata[i])))
            g_ptr_array_add(uncertain, group->pdata[i]);
    }
    return restrict_reach(samples, client, uncertain, group, by_rows, fault) &&
           restrict_reach(samples, client, group, uncertain, by_rows, fault);
}

static bool restrict_client(const SampleNames *samples, const ClientConfig *client, Fault **fault)
{
    for (guint i = 0; i < samples->groups->len; i++) {
        const GPtrArray *group = samples->groups->pdata[i];
        if (group->len > 1 && !restrict_group(samples, client, group, fault))
            return false;
    }
    return restrict_reach(samples, client, samples->unknown_account, samples->samples,
                          "that pool's URL does not tell where it leads", fault);
}

static bool needs_restricting(const ClientConfig *client, AccessPath access)
{
    unsigned permissions = access == BY_TABLE_NAME ? ALLOW_WRITE : ALLOW_SQL | ALLOW_QUERY;

    return !client->trusted_sql && client->allow & permissions &&
           !g_strv_contains((const char *const *)client->databases, "*");
}

static bool has_directory(const GPtrArray *pool_sections)
{
    for (guint i = 0; i < pool_sections->len; i++) {
        if (((const PoolSection *)pool_sections->pdata[i])->source)
            return true;
    }
    return false;
}

bool isolation_enforce(const GPtrArray *clients, const GPtrArray *pool_sections,
                       const Routing *routing, const ConfigContext *context, guint *culprit,
                       Fault **fault)
{
    static const AccountView views[] = {
        { BY_TABLE_NAME, COMPARE_ENGINE }, { BY_TABLE_NAME, COMPARE_USER },
        { BY_TABLE_NAME, COMPARE_ALL },    { BY_SQL, COMPARE_ENGINE },
        { BY_SQL, COMPARE_USER },          { BY_SQL, COMPARE_ALL },
        { BY_LEDGER, COMPARE_ENGINE },     { BY_LEDGER, COMPARE_USER },
        { BY_LEDGER, COMPARE_ALL },
    };

    for (size_t i = 0; i < G_N_ELEMENTS(views); i++) {
        g_autoptr(SampleNames) samples = NULL;

        if (views[i].detail < COMPARE_ALL && !has_directory(pool_sections))
            continue;
        for (*culprit = 0; *culprit < clients->len; ++*culprit) {
            const ClientConfig *client = clients->pdata[*culprit];
            if (!needs_restricting(client, views[i].access))
                continue;
            if (!samples) {
                samples = samples_new(routing, views[i]);
                collect_samples(samples, clients, pool_sections, context);
            }
            if (!restrict_client(samples, client, fault))
                return false;
        }
    }
    return true;
}
