#include "src/pgwire/state.h"

#include "pool/driver/sql_lexer.h"

/* With more that might be settings, the client is pinned. */
enum {
    MOST_SETTING_NAMES = 1000
};

/* Hexadecimal reads the same in any client_encoding. */
#define IN_HEX(text) "pg_catalog.encode(pg_catalog.convert_to(" text ", 'UTF8'), 'hex')"

/* A row for each setting, and one without a name if there is other state. It takes more names. */
#define STATE_QUERY                                                                                \
    "WITH listed AS (SELECT pg_catalog.lower(name) AS name, setting, source"                       \
    "  FROM pg_catalog.pg_settings),"                                                              \
    " found AS (SELECT name, setting FROM listed WHERE source = 'session' AND name NOT IN"         \
    "  ('transaction_isolation', 'transaction_read_only', 'transaction_deferrable')"               \
    "  UNION ALL SELECT name, pg_catalog.current_setting(name, true)"                              \
    "  FROM pg_catalog.unnest(ARRAY['role', 'session_authorization'%s]) name"                      \
    "  WHERE name NOT IN (SELECT name FROM listed))"                                               \
    " SELECT " IN_HEX("name") ", " IN_HEX(                                                         \
        "setting") " FROM found WHERE setting IS NOT NULL"                                         \
                   " UNION ALL SELECT '', '' WHERE"                                                \
                   "  EXISTS (SELECT FROM pg_catalog.pg_depend WHERE refobjid = "                  \
                   "pg_catalog.pg_my_temp_schema()"                                                \
                   "   AND refclassid = 'pg_catalog.pg_namespace'::pg_catalog.regclass)"           \
                   "  OR EXISTS (SELECT FROM pg_catalog.pg_listening_channels())"                  \
                   "  OR EXISTS (SELECT FROM pg_catalog.pg_cursors WHERE is_holdable)"             \
                   "  OR EXISTS (SELECT FROM pg_catalog.pg_prepared_statements WHERE from_sql)"    \
                   "  OR EXISTS (SELECT FROM pg_catalog.pg_locks"                                  \
                   "   WHERE locktype = 'advisory' AND pid = pg_catalog.pg_backend_pid())"

/* The effects that pin a client for as long as it is connected. */
enum {
    LASTING_EFFECTS = EFFECT_UNSEEN | EFFECT_READS_SEQUENCES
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
    g_autofree char *name = decode_hex(values[0]);
    g_autofree char *value = decode_hex(values[1]);

    if (*name)
        settings_set(&session->found_settings, name, value);
    else
        session->found_state = true;
}

/* They have no quote or backslash: see effects_add_setting_names. */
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
    session->found_settings = settings_new();
    session->found_state = false;
    server_session_query(session, sql, REPLY_FOR_RELAY)->on_row = take_state_row;
}

static void take_routine_row(ServerSession *session, char **values)
{
    routines_add(session->new_routines, values[0], values[1], values[2]);
}

static void ask_for_routines(const WireClient *client)
{
    ServerSession *session = client->session;

    session->new_routines = routines_new(client->server->definitions);
    server_session_query(session, ROUTINES_QUERY, REPLY_FOR_RELAY)->on_row = take_routine_row;
}

/* Returns whether they have changed. */
static bool adopt_routines(ServerSession *session)
{
    Routines *before = session->routines;

    session->routines = g_steal_pointer(&session->new_routines);
    routines_finish(session->routines, !session->fault);
    fault_clear(&session->fault);
    bool changed = before && !routines_equal(before, session->routines);
    g_clear_pointer(&before, routines_free);
    return changed;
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

static void apply_settings(ServerSession *session, GBytes *wanted)
{
    g_autoptr(GBytes) all = g_bytes_ref(session->baseline);

    settings_set_all(&all, wanted);
    g_autofree char *sets = settings_sql(all, false);
    g_autofree char *sql = g_strconcat("RESET ALL;SET SESSION AUTHORIZATION DEFAULT;", sets, NULL);
    server_session_query(session, sql, REPLY_FOR_RELAY);
    g_bytes_unref(session->applied);
    session->applied = g_bytes_ref(wanted);
    session->may_hold_settings = false;
}

void state_begin_checkout(WireClient *client)
{
    ServerSession *session = client->session;
    bool is_back = client->last_checkout && client->last_checkout == session->last_checkout;

    client->last_checkout = session->last_checkout = ++client->server->last_id;
    if (!session->routines || !routines_know_of(session->routines, client->server->definitions))
        ask_for_routines(client);
    if (is_back)
        return;
    if (session->may_hold_settings)
        g_clear_pointer(&session->applied, g_bytes_unref);
    if (session->sequences == SEQUENCES_OWN)
        session->sequences = SEQUENCES_FOREIGN;
}

static bool learn_baseline(const WireClient *client)
{
    ServerSession *session = client->session;
    const char *init_sql = checkout_config(client->checkout)->login.init_sql;

    if (!session->found_settings) {
        effects_add_setting_names(session->setting_names, span_of(init_sql ? init_sql : ""));
        ask_for_state(session);
        return false;
    }
    session->baseline = g_steal_pointer(&session->found_settings);
    session->has_own_state = session->found_state;
    session->applied = settings_new();
    return true;
}

bool state_configure(WireClient *client)
{
    ServerSession *session = client->session;

    if (session->new_routines) {
        adopt_routines(session);
    } else if (session->fault) {
        g_clear_pointer(&session->applied, g_bytes_unref);
        return true;
    }
    if (!session->baseline && !learn_baseline(client))
        return false;

    g_autoptr(GBytes) wanted = wanted_settings(client);
    if (!session->applied || !g_bytes_equal(session->applied, wanted)) {
        apply_settings(session, wanted);
        return false;
    }
    /* So that currval and lastval fail, and never give another client's value. */
    if (session->sequences == SEQUENCES_FOREIGN && client->is_greeted && !client->is_cancelled) {
        server_session_query(session, "DISCARD SEQUENCES", REPLY_FOR_RELAY);
        session->sequences = SEQUENCES_NONE;
    }
    return true;
}

/* Keeps those that the next connection would not have anyway. */
static void adopt_settings(WireClient *client)
{
    ServerSession *session = client->session;
    g_autoptr(GBytes) found = g_steal_pointer(&session->found_settings);
    g_autoptr(GBytes) given = g_bytes_ref(session->baseline);
    g_autoptr(GBytes) scope = scope_settings(client);

    settings_set_all(&given, scope);
    g_bytes_unref(client->settings);
    client->settings = g_bytes_ref(client->startup_settings);
    for (SettingCursor each = settings_start(found); settings_next(&each);) {
        const char *before = settings_get(client->startup_settings, each.name);
        if (g_strcmp0(before ? before : settings_get(given, each.name), each.value) != 0)
            settings_set(&client->settings, each.name, each.value);
    }
    g_bytes_unref(session->applied);
    session->applied = wanted_settings(client);
    session->may_hold_settings = true;
}

static void add_names_of(GHashTable *names, GBytes *settings)
{
    for (SettingCursor each = settings_start(settings); settings_next(&each);)
        effects_add_setting_names(names, span_of(each.name));
}

static bool must_ask_for_state(const WireClient *client)
{
    const ServerSession *session = client->session;

    return session->effects & EFFECT_LEAVES_STATE ||
           (client->is_pinned && session->effects & EFFECT_FREES_STATE);
}

/* Where the server will not say, the client stays pinned, and the question is asked again. */
static bool take_state(WireClient *client)
{
    ServerSession *session = client->session;

    if (session->fault) {
        fault_clear(&session->fault);
        g_clear_pointer(&session->found_settings, g_bytes_unref);
        session->effects |= EFFECT_LEAVES_STATE;
        return true;
    }
    adopt_settings(client);
    session->effects = 0;
    return session->found_state;
}

bool state_inspect(WireClient *client, bool *must_pin)
{
    ServerSession *session = client->session;

    client->server->definitions += (session->effects & EFFECT_DEFINES) != 0;
    if (session->effects & EFFECT_USES_SEQUENCES)
        session->sequences = SEQUENCES_OWN;
    session->effects &= ~(unsigned)(EFFECT_DEFINES | EFFECT_USES_SEQUENCES);
    *must_pin = true;
    if (session->effects & LASTING_EFFECTS || session->has_own_state)
        return true;
    if (session->found_settings) {
        *must_pin = take_state(client);
        return true;
    }
    if (session->new_routines) {
        session->effects |= adopt_routines(session) ? EFFECT_LEAVES_STATE : 0;
    } else if (routines_are_old(session->routines) ||
               !routines_know_of(session->routines, client->server->definitions)) {
        ask_for_routines(client);
        return false;
    }
    if (!must_ask_for_state(client)) {
        *must_pin = client->is_pinned;
        return true;
    }
    add_names_of(session->setting_names, session->baseline);
    add_names_of(session->setting_names, session->applied);
    ask_for_state(session);
    return false;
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

void state_note_statement(WireClient *client, const char *sql, unsigned effects, Span values)
{
    ServerSession *session = client->session;

    effects |= routines_effects(session->routines, sql, effects);
    if (is_hard_to_read(client, sql))
        effects |= EFFECT_LEAVES_STATE | EFFECT_SETS | EFFECT_USES_SEQUENCES;
    if (effects & EFFECT_SETS && !(session->effects & EFFECT_UNSEEN)) {
        effects_add_setting_names(session->setting_names, span_of(sql));
        effects_add_setting_names(session->setting_names, values);
        if (g_hash_table_size(session->setting_names) > MOST_SETTING_NAMES)
            effects |= EFFECT_UNSEEN;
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
