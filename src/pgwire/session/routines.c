#include "src/pgwire/session/routines.h"

/* The list lasts this many times as long as it took to read, and at least a second. */
enum {
    LIFETIME_FACTOR = 200
};

/* Comments, the SET of an UPDATE, and a set_config for one transaction. */
#define HARMLESS_TEXT                                                                              \
    "--[^\\n]*|\\mupdate\\M(?:(?!\\mset\\M)[^;])*\\mset\\M"                                        \
    "|set_config\\s*\\((?:(?!set_config)[^;])*,\\s*true\\s*\\)"

#define CHANGING_TEXT                                                                              \
    "set_config|advisory_lock|setseed|dblink_connect|pg_temp\\.|with\\s+hold"                      \
    "|\\m(listen|prepare|load)\\s+\\S|\\mtemp(orary)?\\s+(table|view|sequence)\\M"                 \
    "|\\mreset\\s+\\S|\\mset\\s+(session\\s+)?"                                                    \
    "((role|time|schema|authorization|characteristics)\\M|[\\w.\"%]*\\s*(=|\\mto\\M|'))"

#define CALLED_BY_NAME "name"
#define CALLED_BY_TRIGGER "trigger"

/* Objects from 16384 on are users'. Languages 12 and 13 are C, whose source the catalog lacks. */
const char ROUTINES_QUERY[] =
    "WITH RECURSIVE routine AS ("
    " SELECT oid, pg_catalog.lower(proname) AS name, pg_catalog.lower("
    "  CASE prosrc WHEN '' THEN pg_catalog.pg_get_functiondef(oid) ELSE prosrc END) AS source"
    " FROM pg_catalog.pg_proc WHERE oid >= 16384 AND prolang NOT IN (12, 13)),"
    " changing AS ("
    " SELECT * FROM routine WHERE pg_catalog.regexp_replace(source, $$" HARMLESS_TEXT "$$, '', 'g')"
    "  ~ $$" CHANGING_TEXT "$$"
    " UNION SELECT r.* FROM routine r JOIN changing c ON pg_catalog.strpos(r.source, c.name) > 0)"
    " SELECT DISTINCT name, CASE"
    "  WHEN name !~ '^[a-z0-9_]+$' THEN 'other'"
    "  WHEN classid IS NULL OR classid = refclassid THEN '" CALLED_BY_NAME "'"
    "  WHEN classid = 'pg_catalog.pg_trigger'::pg_catalog.regclass THEN '" CALLED_BY_TRIGGER "'"
    "  WHEN classid = 'pg_catalog.pg_event_trigger'::pg_catalog.regclass THEN '" CALLED_BY_NAME "'"
    "  ELSE 'other' END, source"
    " FROM changing LEFT JOIN pg_catalog.pg_depend"
    " ON refclassid = 'pg_catalog.pg_proc'::pg_catalog.regclass AND refobjid = changing.oid";

struct Routines {
    GHashTable *names;
    GHashTable *setting_names;
    unsigned when_named; /* these three are Effects */
    unsigned when_writing;
    unsigned always; /* by a view, a policy or an operator */
    guint checksum;
    guint64 definitions;
    gint64 asked;
    gint64 expiry;
};

Routines *routines_new(guint64 definitions)
{
    Routines *routines = g_new(Routines, 1);

    *routines = (Routines){
        .names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .setting_names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .definitions = definitions,
        .asked = g_get_monotonic_time(),
    };
    return routines;
}

void routines_free(Routines *routines)
{
    g_hash_table_unref(routines->names);
    g_hash_table_unref(routines->setting_names);
    g_free(routines);
}

void routines_add(Routines *routines, const char *name, const char *callers, const char *source)
{
    bool is_unseen = effects_hide_setting_name(source) || strstr(source, "setseed") ||
                     strstr(source, "dblink_connect");
    unsigned effects = EFFECT_LEAVES_STATE | (is_unseen ? EFFECT_UNSEEN : 0);

    g_hash_table_add(routines->names, g_strdup(name));
    effects_add_setting_names(routines->setting_names, span_of(source));
    routines->checksum += g_str_hash(name) ^ g_str_hash(callers) ^ g_str_hash(source);
    routines->when_named |= effects | EFFECT_SETS;
    if (g_str_equal(callers, CALLED_BY_TRIGGER))
        routines->when_writing |= effects;
    else if (!g_str_equal(callers, CALLED_BY_NAME))
        routines->always |= effects;
}

void routines_finish(Routines *routines, bool succeeded)
{
    gint64 now = g_get_monotonic_time();

    routines->expiry = now + MAX(G_TIME_SPAN_SECOND, LIFETIME_FACTOR * (now - routines->asked));
    if (!succeeded)
        routines->always = EFFECT_LEAVES_STATE | EFFECT_SETS;
}

bool routines_equal(const Routines *a, const Routines *b)
{
    return a->checksum == b->checksum && a->always == b->always;
}

bool routines_know_of(const Routines *routines, guint64 definitions)
{
    return routines->definitions == definitions;
}

bool routines_are_old(const Routines *routines)
{
    return g_get_monotonic_time() >= routines->expiry;
}

static bool is_named_in(const Routines *routines, const char *sql)
{
    g_autoptr(GString) word = g_string_new(NULL);

    for (const char *c = sql;; c++) {
        if (g_ascii_isalnum(*c) || *c == '_') {
            g_string_append_c(word, g_ascii_tolower(*c));
            continue;
        }
        if (word->len > 0 && g_hash_table_contains(routines->names, word->str))
            return true;
        if (!*c)
            return false;
        g_string_truncate(word, 0);
    }
}

unsigned routines_effects(const Routines *routines, const char *sql, unsigned effects)
{
    unsigned added = routines->always;

    if (effects & EFFECT_USES_SEQUENCES)
        added |= routines->when_writing;
    if (routines->when_named && is_named_in(routines, sql))
        added |= routines->when_named;
    return added;
}

GHashTable *routines_setting_names(const Routines *routines)
{
    return routines->setting_names;
}
