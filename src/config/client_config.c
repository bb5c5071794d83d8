/* Reads a [client NAME] section. */
#include <grp.h>
#include <pwd.h>

#include "src/config/section.h"
#include "src/core/text_file.h"

const char *const permission_names[] = { "write", "sql", "query", "ddl", "admin", "metrics", NULL };

typedef struct {
    const char *uid;
    const char *gid;
    const char *token_file;
    const char *databases;
    const char *allow;
    bool trusted_sql;
} ClientText;

#define AT(field) offsetof(ClientText, field)

const Option client_options[] = {
    { "uid", OPTION_TEXT, AT(uid), NULL, "the user at the socket's other end, by name or number" },
    { "gid", OPTION_TEXT, AT(gid), NULL, "that user's group, by name or number" },
    { "token_file", OPTION_TEXT, AT(token_file), NULL, "a file that holds its bearer token" },
    { "databases", OPTION_TEXT, AT(databases), "*", "the names and patterns that it may use" },
    { "allow", OPTION_TEXT, AT(allow), "write",
      "what it may do: write, sql, query, ddl, admin, metrics" },
    { "trusted_sql", OPTION_BOOLEAN, AT(trusted_sql), "false",
      "let it have sql or query even where its SQL can reach other databases" },
    { NULL },
};

static const OptionGroup groups[] = { { client_options }, { NULL } };

static bool parse_id(const char *text, int64_t *id)
{
    *id = -1;
    return !text || g_ascii_string_to_signed(text, 10, 0, UINT32_MAX - 1, id, NULL);
}

static bool parse_uid(const char *text, int64_t *uid, Fault **fault)
{
    if (parse_id(text, uid))
        return true;
    const struct passwd *user = getpwnam(text);
    if (user)
        *uid = user->pw_uid;
    return user || fault_set(fault, FAULT_BAD_CONFIG, "there is no user %s", QUOTED(text));
}

bool config_parse_gid(const char *text, int64_t *gid, Fault **fault)
{
    if (parse_id(text, gid))
        return true;
    const struct group *group = getgrnam(text);
    if (group)
        *gid = group->gr_gid;
    return group || fault_set(fault, FAULT_BAD_CONFIG, "there is no group %s", QUOTED(text));
}

static bool read_token(ClientConfig *client, const char *path, Fault **fault)
{
    if (!path)
        return true;
    client->token = read_text_file(path, fault);
    if (!client->token)
        return fault_prefix(fault, "token_file: ");
    g_strstrip(client->token);
    for (const char *at = client->token; *at; at++) {
        if (!g_ascii_isgraph(*at))
            return fault_set(fault, FAULT_BAD_CONFIG, "%s must hold one word of ASCII", path);
    }
    return *client->token || fault_set(fault, FAULT_BAD_CONFIG, "%s is empty", path);
}

/* In lower case, split at commas and blanks. */
static char **split_words(const char *text)
{
    g_autofree char *lower = g_ascii_strdown(text, -1);
    g_auto(GStrv) pieces = g_strsplit_set(lower, ", \t", -1);
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();

    for (char **piece = pieces; *piece; piece++) {
        if (**piece)
            g_strv_builder_add(words, *piece);
    }
    return g_strv_builder_end(words);
}

static bool parse_databases(ClientConfig *client, const char *text, Fault **fault)
{
    DatabaseName pattern;

    client->databases = split_words(text);
    for (char **word = client->databases; *word; word++) {
        if (!database_name_parse_pattern(*word, &pattern, fault))
            return false;
    }
    return *client->databases || fault_set(fault, FAULT_BAD_CONFIG, "databases is empty");
}

static bool parse_allow(ClientConfig *client, const char *text, Fault **fault)
{
    const Option permission = { "each word of allow", OPTION_CHOICE, .choices = permission_names };
    g_auto(GStrv) words = split_words(text);

    for (char **word = words; *word; word++) {
        int bit;
        if (!option_set(&permission, &bit, *word, fault))
            return false;
        client->allow |= 1U << bit;
    }
    return client->allow || fault_set(fault, FAULT_BAD_CONFIG, "allow is empty");
}

/* Returns the name of the setting at fault, or NULL. */
static const char *fill_client(ClientConfig *client, const ClientText *text, Fault **fault)
{
    if (!text->uid && !text->gid && !text->token_file) {
        fault_set(fault, FAULT_BAD_CONFIG, "a client needs a uid, a gid or a token_file");
        return "uid";
    }
    if (!parse_uid(text->uid, &client->uid, fault))
        return "uid";
    if (!config_parse_gid(text->gid, &client->gid, fault))
        return "gid";
    if (!read_token(client, text->token_file, fault))
        return "token_file";
    if (!parse_databases(client, text->databases, fault))
        return "databases";
    return parse_allow(client, text->allow, fault) ? NULL : "allow";
}

ClientConfig *client_config_read(const char *name, const IniSection *section,
                                 const ConfigContext *context, Fault **fault)
{
    ClientText text;

    option_groups_init(groups, &text);
    if (!section_apply(section, groups, &text, context, fault))
        return NULL;
    config_resolve_path(context, &text.token_file);

    ClientConfig *client = g_new0(ClientConfig, 1);
    client->name = g_strdup(name);
    client->trusted_sql = text.trusted_sql;
    const char *culprit = fill_client(client, &text, fault);
    if (culprit) {
        section_blame(section, culprit, context, fault);
        g_clear_pointer(&client, client_config_free);
    }
    return client;
}

void client_config_free(ClientConfig *client)
{
    g_free(client->name);
    g_free(client->token);
    g_strfreev(client->databases);
    g_free(client);
}

bool client_config_may_use(const ClientConfig *client, const char *database)
{
    for (char **pattern = client->databases; *pattern; pattern++) {
        if (database_name_matches(*pattern, database, NULL))
            return true;
    }
    return false;
}
