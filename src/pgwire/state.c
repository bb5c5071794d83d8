#include "src/pgwire/state.h"

#include "pool/driver/sql_lexer.h"

enum {
    MOST_SETTING_NAMES = 1000, /* with more that might be settings, the client is pinned */
    MOST_DATABASES_KEPT = 1000,
};

/*
 * Gives a row for each setting, in hexadecimal so that client_encoding does not matter. An empty
 * row says that the session has state of another kind. A row with only a value stands for all that
 * PREPARE has made. The %s takes names that the server does not list.
 */
#define STATE_QUERY                                                                                \
    "WITH listed AS (SELECT pg_catalog.lower(name) AS name, setting, source"                       \
    "  FROM pg_catalog.pg_settings),"                                                              \
    " found AS (SELECT name, setting FROM listed WHERE source = 'session' AND name NOT IN"         \
    "  ('transaction_isolation', 'transaction_read_only', 'transaction_deferrable')"               \
    "  UNION ALL SELECT name, pg_catalog.current_setting(name, true)"                              \
    "  FROM pg_catalog.unnest(ARRAY['role', 'session_authorization'%s]) name"                      \
    "  WHERE name NOT IN (SELECT name FROM listed))"                                               \
    " SELECT pg_catalog.encode(pg_catalog.convert_to(name, 'UTF8'), 'hex'),"                       \
    "  pg_catalog.encode(pg_catalog.convert_to(setting, 'UTF8'), 'hex')"                           \
    " FROM found WHERE setting IS NOT NULL"                                                        \
    " UNION ALL SELECT '', pg_catalog.concat(pg_catalog.count(*), ' ',"                            \
    "  pg_catalog.encode(pg_catalog.timestamptz_send(pg_catalog.max(prepare_time)), 'hex'))"       \
    " FROM pg_catalog.pg_prepared_statements WHERE from_sql GROUP BY from_sql"                     \
    " UNION ALL SELECT '', '' WHERE"                                                               \
    "  EXISTS (SELECT FROM pg_catalog.pg_depend WHERE refobjid = pg_catalog.pg_my_temp_schema()"   \
    "   AND refclassid = 'pg_catalog.pg_namespace'::pg_catalog.regclass)"                          \
    "  OR EXISTS (SELECT FROM pg_catalog.pg_listening_channels())"                                 \
    "  OR EXISTS (SELECT FROM pg_catalog.pg_cursors WHERE is_holdable)"                            \
    "  OR EXISTS (SELECT FROM pg_catalog.pg_locks"                                                 \
    "   WHERE locktype = 'advisory' AND pid = pg_catalog.pg_backend_pid())"

#define UNLOCK_ALL "pg_catalog.pg_advisory_unlock_all()"
#define MAY_UNLOCK_QUERY                                                                           \
    "SELECT WHERE pg_catalog.has_function_privilege(SESSION_USER, '" UNLOCK_ALL "', 'EXECUTE')"

/* These pin a client whatever the server says. */
enum {
    PINNING_EFFECTS = EFFECT_HIDES_STATE | EFFECT_READS_SEQUENCES
};

static char *decode_hex(const char *hex)
{
    GString *text = g_string_new(NULL);

    for (; hex[0] && hex[1]; hex += 2)
        g_string_append_c(text,
                          (char)(g_ascii_xdigit_value(hex[0]) * 16 + g_ascii_xdigit_value(hex[1])));
    return g_string_free(text, false);
}

static void take_state_row(ServerSession *session, char **values)
{
    if (*values[0]) {
        g_autofree char *name = decode_hex(values[0]);
        g_autofree char *value = decode_hex(values[1]);
        settings_set(&session->found_settings, name, value);
    } else if (*values[1]) {
        session->found_prepared = g_strdup(values[1]);
    } else {
        session->holds_state = true;
    }
}

/* They have no quote or backslash: see effects_add_setting_name. */
static void append_name(void *name, void *unused G_GNUC_UNUSED, void *list)
{
    g_string_append_printf(list, ", '%s'", (char *)name);
}

static void ask_for_state(ServerSession *session)
{
    g_autoptr(GString) names = g_string_new(NULL);

    g_hash_table_foreach(session->setting_names, append_name, names);
    g_hash_table_foreach(routines_setting_names(session->routines), append_name, names);

    g_autofree char *sql = g_strdup_printf(STATE_QUERY, names->str);
    session->question = QUESTION_STATE;
    session->found_settings = settings_new();
    g_clear_pointer(&session->found_prepared, g_free);
    session->holds_state = false;
    server_session_query(session, sql, REPLY_FOR_RELAY)->on_row = take_state_row;
}

static void take_routine_row(ServerSession *session, char **values)
{
    routines_take_row(session->routines, values);
}

static const char *url_of(const WireClient *client)
{
    return checkout_config(client->checkout)->login.url;
}

static void ask_for_routines(const WireClient *client)
{
    ServerSession *session = client->session;
    const Routines *known = g_hash_table_lookup(client->server->routines, url_of(client));

    if (known && routines_are_unread(session->routines))
        routines_copy(session->routines, known);

    g_autofree char *sql = routines_start_reading(session->routines, client->server->definitions);
    session->question = QUESTION_ROUTINES;
    server_session_query(session, sql, REPLY_FOR_RELAY)->on_row = take_routine_row;
}

/* Returns whether they have changed. */
static bool take_routines(const WireClient *client)
{
    ServerSession *session = client->session;
    GHashTable *known = client->server->routines;
    g_autoptr(Fault) fault = g_steal_pointer(&session->fault);

    session->question = QUESTION_NONE;
    if (!routines_finish_reading(session->routines, !fault))
        return false;
    if (g_hash_table_size(known) >= MOST_DATABASES_KEPT)
        g_hash_table_remove_all(known);

    Routines *copy = routines_new();
    routines_copy(copy, session->routines);
    g_hash_table_insert(known, g_strdup(url_of(client)), copy);
    return true;
}

static GBytes *scope_settings(const WireClient *client)
{
    return settings_of_scope(&checkout_config(client->checkout)->scope);
}

/* All that the session needs on top of its baseline. */
static GBytes *wanted_settings(const WireClient *client)
{
    GBytes *wanted = scope_settings(client);

    settings_set_all(&wanted, client->settings);
    return wanted;
}

/* If this fails, it leaves the settings as they were. */
static void start_afresh(ServerSession *session, GBytes *wanted)
{
    g_autoptr(GBytes) all = g_bytes_ref(session->baseline);
    g_autoptr(GString) sql = g_string_new("RESET ALL;SET SESSION AUTHORIZATION DEFAULT;");
    bool has_foreign = session->leftovers == LEFTOVERS_FOREIGN;

    if (has_foreign)
        g_string_append(sql, "DISCARD SEQUENCES;DISCARD TEMP;");
    if (has_foreign && routines_may_exist(session->routines))
        g_string_append(sql, "UNLISTEN *;CLOSE ALL;");
    g_string_append(sql,
                    has_foreign && session->may_unlock ? "SELECT " UNLOCK_ALL ", " : "SELECT ");
    settings_set_all(&all, wanted);
    settings_append_calls(sql, all, false);
    server_session_query(session, sql->str, REPLY_FOR_RELAY);
    g_bytes_unref(session->applied);
    session->applied = g_bytes_ref(wanted);
}

void state_begin_checkout(WireClient *client)
{
    ServerSession *session = client->session;

    if (session->leftovers == LEFTOVERS_OWN && client->last_checkout != session->last_checkout)
        session->leftovers = LEFTOVERS_FOREIGN;
    client->last_checkout = session->last_checkout = ++client->server->last_id;
    session->is_afresh = false;
    if (!routines_know_of(session->routines, client->server->definitions))
        ask_for_routines(client);
}

static void take_unlock_row(ServerSession *session, char **values G_GNUC_UNUSED)
{
    session->may_unlock = true;
}

static const char *init_sql_of(const WireClient *client)
{
    const char *sql = checkout_config(client->checkout)->login.init_sql;
    return sql ? sql : "";
}

static bool learn_baseline(const WireClient *client)
{
    ServerSession *session = client->session;

    if (session->question != QUESTION_STATE) {
        effects_of(init_sql_of(client), session->setting_names);
        server_session_query(session, MAY_UNLOCK_QUERY, REPLY_FOR_RELAY)->on_row = take_unlock_row;
        ask_for_state(session);
        return false;
    }
    session->question = QUESTION_NONE;
    session->baseline = g_steal_pointer(&session->found_settings);
    session->own_prepared = g_steal_pointer(&session->found_prepared);
    session->has_own_state = session->holds_state;
    session->applied = settings_new();
    return true;
}

bool state_configure(WireClient *client)
{
    ServerSession *session = client->session;

    if (session->question == QUESTION_ROUTINES)
        take_routines(client);
    if (session->fault) {
        g_clear_pointer(&session->applied, g_bytes_unref);
        return true;
    }
    if (!session->baseline && !learn_baseline(client))
        return false;

    g_autoptr(GBytes) wanted = wanted_settings(client);
    if (!session->applied || !g_bytes_equal(session->applied, wanted)) {
        start_afresh(session, wanted);
        session->is_afresh = true;
        return false;
    }
    if (session->leftovers != LEFTOVERS_FOREIGN)
        return true;
    /* The settings are right already, so a statement need not wait for the answer. */
    bool is_followed = client->is_greeted && !client->is_cancelled;
    if (!session->is_afresh && is_followed)
        start_afresh(session, wanted);
    if (session->is_afresh || is_followed)
        session->leftovers = LEFTOVERS_NONE;
    return true;
}

/* As a RESET within a routine leaves it. */
static bool is_reset(const char *name, const char *value)
{
    return !value || (g_str_equal(name, "role") && g_str_equal(value, "none")) ||
           (strchr(name, '.') && !*value);
}

/* Returns whether there were any. They count as found. */
static bool restore_defaults(const WireClient *client)
{
    ServerSession *session = client->session;
    g_autoptr(GBytes) defaults = state_default_settings(client);
    g_autoptr(GBytes) lost = settings_new();

    for (SettingCursor each = settings_start(defaults); settings_next(&each);) {
        const char *found = settings_get(session->found_settings, each.name);
        if (is_reset(each.name, found) && g_strcmp0(found, each.value) != 0)
            settings_set(&lost, each.name, each.value);
    }
    if (g_bytes_get_size(lost) == 0)
        return false;

    g_autofree char *sql = settings_sql(lost, false);
    server_session_query(session, sql, REPLY_FOR_RELAY);
    settings_set_all(&session->found_settings, lost);
    return true;
}

/* Keeps those that the next connection would not have anyway. */
static void adopt_settings(WireClient *client)
{
    ServerSession *session = client->session;
    g_autoptr(GBytes) given = g_bytes_ref(session->baseline);
    g_autoptr(GBytes) scope = scope_settings(client);

    settings_set_all(&given, scope);
    g_bytes_unref(client->settings);
    client->settings = g_bytes_ref(client->startup_settings);
    for (SettingCursor each = settings_start(session->found_settings); settings_next(&each);) {
        const char *before = settings_get(client->startup_settings, each.name);
        if (g_strcmp0(before ? before : settings_get(given, each.name), each.value) != 0)
            settings_set(&client->settings, each.name, each.value);
    }
    g_bytes_unref(session->applied);
    session->applied = wanted_settings(client);
}

/* It could not follow its client, since a session that has used a temporary table refuses it. */
static bool has_set_temp_buffers(const ServerSession *session)
{
    return g_strcmp0(settings_get(session->found_settings, "temp_buffers"),
                     settings_get(session->baseline, "temp_buffers")) != 0;
}

/* Where the server will not say, the client is pinned, and is asked about after its next turn. */
static bool take_state(WireClient *client)
{
    ServerSession *session = client->session;
    g_autoptr(Fault) fault = g_steal_pointer(&session->fault);
    bool is_restoring = !fault && restore_defaults(client);

    if (!fault)
        adopt_settings(client);
    session->question = QUESTION_NONE;
    session->holds_state |= fault ||
                            g_strcmp0(session->found_prepared, session->own_prepared) != 0 ||
                            has_set_temp_buffers(session);
    session->effects = (session->effects & PINNING_EFFECTS) | (fault ? EFFECT_LEAVES_STATE : 0);
    g_clear_pointer(&session->found_settings, g_bytes_unref);
    return !is_restoring;
}

static void add_names_of(GHashTable *names, GBytes *settings)
{
    for (SettingCursor each = settings_start(settings); settings_next(&each);)
        effects_add_setting_name(names, span_of(each.name));
}

bool state_inspect(WireClient *client)
{
    ServerSession *session = client->session;

    client->server->definitions += (session->effects & EFFECT_DEFINES) != 0;
    if (session->effects & (EFFECT_RUNS_CODE | EFFECT_LEAVES_STATE))
        session->leftovers = LEFTOVERS_OWN;
    session->effects &= ~(unsigned)(EFFECT_DEFINES | EFFECT_RUNS_CODE);
    if (session->question == QUESTION_STATE)
        return take_state(client);
    if (session->question == QUESTION_ROUTINES) {
        session->effects |= take_routines(client) ? EFFECT_LEAVES_STATE : 0;
        session->effects |= routines_take_first_calls(session->routines);
    } else if (routines_are_old(session->routines) ||
               !routines_know_of(session->routines, client->server->definitions)) {
        ask_for_routines(client);
        return false;
    }

    bool has_some = session->holds_state || session->own_prepared;
    if (!(session->effects & (EFFECT_LEAVES_STATE | (has_some ? EFFECT_FREES_STATE : 0))))
        return true;
    add_names_of(session->setting_names, session->baseline);
    add_names_of(session->setting_names, session->applied);
    ask_for_state(session);
    return false;
}

bool state_pins_client(const ServerSession *session)
{
    return session->holds_state || session->has_own_state || session->effects & PINNING_EFFECTS;
}

/* The lexer would misplace quotes where a backslash escapes them, or can be half a character. */
static bool is_hard_to_read(const WireClient *client, const char *sql)
{
    if (!strchr(sql, '\\'))
        return false;

    const char *conforms = settings_get(client->session->reported, "standard_conforming_strings");
    const char *encoding = settings_get(client->session->reported, "client_encoding");
    return g_strcmp0(conforms, "on") != 0 || !encoding ||
           word_is_among(span_of(encoding), "SJIS SHIFT_JIS_2004 BIG5 GBK GB18030 UHC JOHAB");
}

static void add_bound_names(GHashTable *names, Span bind)
{
    BodyReader reader = { bind };

    wire_read_bytes(&reader, 2 * (size_t)wire_read_number(&reader, 2));
    for (uint32_t count = wire_read_number(&reader, 2); count > 0 && !reader.failed; count--) {
        uint32_t size = wire_read_number(&reader, 4);
        if (size != WIRE_NULL)
            effects_add_setting_name(names, wire_read_bytes(&reader, size));
    }
}

/* Any of its PREPARE statements may be the one that is run. */
static unsigned effects_of_init_sql(const WireClient *client)
{
    const char *sql = init_sql_of(client);
    unsigned effects = effects_of(sql, client->session->setting_names);

    return effects | routines_effects(client->session->routines, sql, effects);
}

void state_note_statement(WireClient *client, const char *sql, unsigned effects, Span bind)
{
    ServerSession *session = client->session;

    if (is_hard_to_read(client, sql))
        effects |= EFFECT_LEAVES_STATE | EFFECT_SETS | EFFECT_RUNS_CODE;
    if (effects & EFFECT_EXECUTES && session->own_prepared)
        effects |= effects_of_init_sql(client);
    if (effects & EFFECT_CALLS)
        routines_note_calls(session->routines, sql);
    effects |= routines_effects(session->routines, sql, effects);
    if (effects & (EFFECT_SETS | EFFECT_SETS_LOCALLY | EFFECT_RESETS))
        session->has_unreported_settings = true;
    if (effects & EFFECT_SETS && !(session->effects & EFFECT_HIDES_STATE)) {
        effects_of(sql, session->setting_names);
        add_bound_names(session->setting_names, bind);
        if (g_hash_table_size(session->setting_names) > MOST_SETTING_NAMES) {
            g_hash_table_remove_all(session->setting_names);
            effects |= EFFECT_HIDES_STATE;
        }
    }
    session->effects = effects_combine(session->effects, effects);
}

GBytes *state_default_settings(const WireClient *client)
{
    GBytes *defaults = g_bytes_ref(client->session->baseline);
    g_autoptr(GBytes) scope = scope_settings(client);

    settings_set(&defaults, "session_authorization", NULL);
    if (g_strcmp0(settings_get(defaults, "role"), "none") == 0)
        settings_set(&defaults, "role", NULL);
    settings_set_all(&defaults, scope);
    settings_set_all(&defaults, client->startup_settings);
    return defaults;
}
