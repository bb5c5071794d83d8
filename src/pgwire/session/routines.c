#include "src/pgwire/session/routines.h"

enum {
    /* They are trusted for this many times as long as a look took, and for at least a second. */
    LIFETIME_FACTOR = 200,
    MOST_CALLED_NAMES = 1000,
    LONGEST_NAME = 63, /* the server cuts them there */
};

#define CALLED_BY_NAME "name"
#define CALLED_BY_TRIGGER "trigger" /* or by a column's default */

#define PG_ATTRDEF "'pg_catalog.pg_attrdef'::pg_catalog.regclass"
#define PG_CLASS "'pg_catalog.pg_class'::pg_catalog.regclass"
#define PG_EVENT_TRIGGER "'pg_catalog.pg_event_trigger'::pg_catalog.regclass"
#define PG_PROC "'pg_catalog.pg_proc'::pg_catalog.regclass"
#define PG_REWRITE "'pg_catalog.pg_rewrite'::pg_catalog.regclass"
#define PG_TRIGGER "'pg_catalog.pg_trigger'::pg_catalog.regclass"

/* Objects from 16384 on are users'. The first number counts the routines. */
#define STAMP_QUERY                                                                                \
    "SELECT pg_catalog.concat_ws(' ', pg_catalog.count(*), pg_catalog.sum(xmin::text::bigint),"    \
    " (SELECT pg_catalog.sum(objid::bigint) FROM pg_catalog.pg_depend"                             \
    "  WHERE refclassid = " PG_PROC " AND refobjid >= 16384),"                                     \
    " (SELECT pg_catalog.sum(xmin::text::bigint) FROM pg_catalog.pg_policy),"                      \
    " (SELECT pg_catalog.sum(xmin::text::bigint) FROM pg_catalog.pg_rewrite WHERE oid >= 16384))"  \
    " AS text FROM pg_catalog.pg_proc WHERE oid >= 16384"

#define IS_IN_C "lanname IN ('c', 'internal')"

/* Extensions have views on their own C functions, and access methods and types that use them. */
#define IS_IN_USERS_VIEW                                                                           \
    "classid = " PG_REWRITE " AND NOT EXISTS (SELECT FROM pg_catalog.pg_depend member"             \
    " WHERE member.classid = " PG_CLASS " AND member.deptype = 'e' AND member.objid ="             \
    "  (SELECT ev_class FROM pg_catalog.pg_rewrite WHERE oid = d.objid))"

/*
 * A language that cannot be read is given as an EXECUTE of unknown SQL. A C function is left out if
 * it is declared to have no effects, or is from a common library whose effects are known.
 */
#define FUNCTIONS_QUERY                                                                            \
    "SELECT pg_catalog.lower(proname), CASE"                                                       \
    "  WHEN classid IN (" PG_TRIGGER ", " PG_ATTRDEF ") THEN '" CALLED_BY_TRIGGER "'"              \
    "  WHEN " IS_IN_C " AND (" IS_IN_USERS_VIEW ") IS NOT TRUE THEN '" CALLED_BY_NAME "'"          \
    "  WHEN classid NOT IN (refclassid, " PG_EVENT_TRIGGER ") THEN 'other'"                        \
    "  ELSE '" CALLED_BY_NAME "' END, pg_catalog.array_to_string(proargnames, ' '), CASE"          \
    "  WHEN lanname NOT IN ('sql', 'plpgsql') THEN 'EXECUTE unknown;' || prosrc"                   \
    "  WHEN prosrc = '' THEN pg_catalog.pg_get_functiondef(p.oid) ELSE prosrc END"                 \
    " FROM pg_catalog.pg_proc p JOIN pg_catalog.pg_language l ON l.oid = prolang"                  \
    " LEFT JOIN pg_catalog.pg_depend d ON refclassid = " PG_PROC " AND refobjid = p.oid"           \
    " WHERE p.oid >= 16384 AND (NOT " IS_IN_C " OR provolatile = 'v' AND COALESCE(probin, '') !~"  \
    "  '/(uuid-ossp|pgcrypto|moddatetime|dblink|pg_trgm|pg_stat_statements|postgis[-.0-9]*)$')"

/* The server records no dependency on its own functions, so views and policies are searched. */
#define CALLS_LASTING_FUNCTION                                                                     \
    "::text ~ (SELECT"                                                                             \
    "  ':funcid (' || pg_catalog.string_agg(oid::text, '|') || ') ' FROM pg_catalog.pg_proc"       \
    "  WHERE oid < 16384 AND proname ~ 'advisory_lock|^set_config|^setseed|^query_to_xml')"
#define VIEWS_QUERY                                                                                \
    "SELECT 'view', 'other', '', pg_catalog.pg_get_ruledef(oid) FROM pg_catalog.pg_rewrite"        \
    " WHERE oid >= 16384 AND ev_action" CALLS_LASTING_FUNCTION                                     \
    " UNION SELECT 'policy', 'other', '', 'SELECT ' || pg_catalog.pg_get_expr(polqual, polrelid)"  \
    " FROM pg_catalog.pg_policy WHERE polqual" CALLS_LASTING_FUNCTION

/* A row with a stamp and no name, and the routines unless the stamp is the given one. */
#define ROUTINES_QUERY                                                                             \
    "WITH stamp AS (" STAMP_QUERY ") SELECT '', '', '', text FROM stamp"                           \
    " UNION ALL SELECT * FROM (" FUNCTIONS_QUERY " UNION " VIEWS_QUERY ") routines"                \
    " WHERE (SELECT text FROM stamp) <> '%s'"

enum {
    COLUMN_NAME,
    COLUMN_CALLERS,
    COLUMN_PARAMETERS,
    COLUMN_SOURCE,
};

struct Routines {
    char *stamp;
    GHashTable *by_name; /* to their Effects, for those that have any */
    GHashTable *setting_names;
    unsigned by_triggers; /* these two are Effects too */
    unsigned always;      /* by a view, a policy or an operator */
    guint64 definitions;
    gint64 expiry; /* 0 until they have been read */

    GHashTable *called;   /* names that have been called here, whether routines' or not */
    GString *first_calls; /* those that are new since the last reading, as "a(b(" */

    GPtrArray *rows; /* while they are being read */
    char *new_stamp;
    gint64 asked;
};

Routines *routines_new(void)
{
    Routines *routines = g_new(Routines, 1);

    *routines = (Routines){
        .stamp = g_strdup(""),
        .by_name = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .setting_names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .called = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .first_calls = g_string_new(NULL),
        .rows = g_ptr_array_new_with_free_func((GDestroyNotify)g_strfreev),
    };
    return routines;
}

void routines_free(Routines *routines)
{
    g_free(routines->stamp);
    g_hash_table_unref(routines->by_name);
    g_hash_table_unref(routines->setting_names);
    g_hash_table_unref(routines->called);
    g_string_free(routines->first_calls, true);
    g_ptr_array_unref(routines->rows);
    g_free(routines->new_stamp);
    g_free(routines);
}

char *routines_start_reading(Routines *routines, guint64 definitions)
{
    routines->definitions = definitions;
    routines->asked = g_get_monotonic_time();
    return g_strdup_printf(ROUTINES_QUERY, routines->stamp);
}

void routines_take_row(Routines *routines, char **values)
{
    if (*values[COLUMN_NAME]) {
        g_ptr_array_add(routines->rows, g_strdupv(values));
        return;
    }
    g_free(routines->new_stamp);
    routines->new_stamp = g_strcanon(g_strdup(values[COLUMN_SOURCE]), G_CSET_DIGITS, ' ');
}

/* Strings are not passed over, since they may be executed. */
static unsigned effects_of_calls(const Routines *routines, const char *text)
{
    g_autoptr(GString) word = g_string_new(NULL);
    unsigned effects = 0;

    for (const char *c = text; *c; c++) {
        if (g_ascii_isalnum(*c) || *c == '_') {
            g_string_append_c(word, g_ascii_tolower(*c));
            continue;
        }
        if (word->len > 0 && c[strspn(c, "\" \t\r\n")] == '(')
            effects |= GPOINTER_TO_UINT(g_hash_table_lookup(routines->by_name, word->str));
        g_string_truncate(word, 0);
    }
    return effects;
}

static bool is_plain_name(const char *name)
{
    return !name[strspn(name, G_CSET_a_2_z G_CSET_DIGITS "_")];
}

/* Returns whether its name has gained any. */
static bool add_effects(Routines *routines, char **row, unsigned effects)
{
    unsigned before = GPOINTER_TO_UINT(g_hash_table_lookup(routines->by_name, row[COLUMN_NAME]));

    if (!is_plain_name(row[COLUMN_NAME]))
        routines->always |= effects; /* effects_of_calls would not find it */
    else if (g_str_equal(row[COLUMN_CALLERS], CALLED_BY_TRIGGER))
        routines->by_triggers |= effects;
    else if (!g_str_equal(row[COLUMN_CALLERS], CALLED_BY_NAME))
        routines->always |= effects;
    if ((before | effects) == before)
        return false;
    g_hash_table_insert(routines->by_name, g_strdup(row[COLUMN_NAME]),
                        GUINT_TO_POINTER(before | effects));
    return true;
}

static void judge_rows(Routines *routines)
{
    char ***rows = (char ***)routines->rows->pdata;
    guint count = routines->rows->len;
    bool has_grown = false;

    for (guint i = 0; i < count; i++)
        has_grown |= add_effects(
            routines, rows[i],
            effects_of_routine(rows[i][COLUMN_SOURCE], rows[i][COLUMN_PARAMETERS], NULL));
    while (has_grown) {
        has_grown = false;
        for (guint i = 0; i < count; i++)
            has_grown |=
                add_effects(routines, rows[i], effects_of_calls(routines, rows[i][COLUMN_SOURCE]));
    }
    for (guint i = 0; i < count; i++) {
        void *effects = g_hash_table_lookup(routines->by_name, rows[i][COLUMN_NAME]);
        if (GPOINTER_TO_UINT(effects) & EFFECT_SETS)
            effects_of_routine(rows[i][COLUMN_SOURCE], "", routines->setting_names);
    }
}

static void forget(Routines *routines, const char *new_stamp)
{
    g_free(routines->stamp);
    routines->stamp = g_strdup(new_stamp);
    g_hash_table_remove_all(routines->by_name);
    g_hash_table_remove_all(routines->setting_names);
    routines->by_triggers = 0;
}

bool routines_finish_reading(Routines *routines, bool succeeded)
{
    gint64 now = g_get_monotonic_time();
    g_autofree char *stamp = g_steal_pointer(&routines->new_stamp);
    bool has_changed = !succeeded || g_strcmp0(stamp, routines->stamp) != 0;

    routines->expiry =
        now + MAX(G_TIME_SPAN_SECOND, has_changed ? 0 : LIFETIME_FACTOR * (now - routines->asked));
    if (has_changed) {
        forget(routines, succeeded && stamp ? stamp : "");
        routines->always = succeeded ? 0 : EFFECT_LEAVES_STATE;
        judge_rows(routines);
    }
    g_ptr_array_set_size(routines->rows, 0);
    return has_changed;
}

static void copy_entry(void *name, void *value, void *table)
{
    g_hash_table_insert(table, g_strdup(name), value);
}

static void copy_name(void *name, void *unused G_GNUC_UNUSED, void *set)
{
    g_hash_table_add(set, g_strdup(name));
}

void routines_copy(Routines *routines, const Routines *others)
{
    forget(routines, others->stamp);
    g_hash_table_foreach(others->by_name, copy_entry, routines->by_name);
    g_hash_table_foreach(others->setting_names, copy_name, routines->setting_names);
    routines->by_triggers = others->by_triggers;
    routines->always = others->always;
}

bool routines_are_unread(const Routines *routines)
{
    return routines->expiry == 0;
}

bool routines_know_of(const Routines *routines, guint64 definitions)
{
    return !routines_are_unread(routines) && routines->definitions == definitions;
}

bool routines_are_old(const Routines *routines)
{
    return routines->first_calls->len > 0 || g_get_monotonic_time() >= routines->expiry;
}

bool routines_may_exist(const Routines *routines)
{
    return *routines->stamp != '0';
}

static void note_call(const char *name, void *data)
{
    Routines *routines = data;
    char cut[LONGEST_NAME + 1];

    g_strlcpy(cut, name, sizeof cut);
    if (g_hash_table_contains(routines->called, cut))
        return;
    if (g_hash_table_size(routines->called) >= MOST_CALLED_NAMES)
        routines_forget_calls(routines);
    g_hash_table_add(routines->called, g_strdup(cut));
    if (routines->first_calls->len < MOST_CALLED_NAMES * sizeof cut)
        g_string_append_printf(routines->first_calls, "%s(", cut);
}

void routines_note_calls(Routines *routines, const char *sql)
{
    effects_visit_calls(sql, note_call, routines);
}

void routines_forget_calls(Routines *routines)
{
    g_hash_table_remove_all(routines->called);
}

unsigned routines_take_first_calls(Routines *routines)
{
    unsigned effects = effects_of_calls(routines, routines->first_calls->str);

    g_string_truncate(routines->first_calls, 0);
    return effects;
}

unsigned routines_effects(const Routines *routines, const char *sql, unsigned effects)
{
    bool may_call = effects & EFFECT_RUNS_CODE && g_hash_table_size(routines->by_name) > 0;
    unsigned unnamed = routines->always | (may_call ? routines->by_triggers : 0);

    /* What a trigger or a view sets is named in its own source, and not in the statement. */
    return (unnamed & ~(unsigned)EFFECT_SETS) | (may_call ? effects_of_calls(routines, sql) : 0);
}

GHashTable *routines_setting_names(const Routines *routines)
{
    return routines->setting_names;
}
