/* What is behind a view. MariaDB's catalog tells only in the view's definition. */
#include "pool/driver/mariadb/catalog.h"

/* Renaming can leave views defined in a circle. */
enum {
    MAX_BASES = 64
};

/* The server rewrites a definition so that each table is spelt this way. */
static const char base_pattern[] = "(?:from|join) \\(*`((?:[^`]|``)+)`\\.`((?:[^`]|``)+)`";

static char *unquoted(const GMatchInfo *match, int group)
{
    GString *name = g_string_new(NULL);
    g_autofree char *quoted = g_match_info_fetch(match, group);

    g_string_replace(g_string_append(name, quoted), "``", "`", 0);
    return g_string_free(name, false);
}

/* `names` has a schema and a name by turns. */
static void add_bases(GPtrArray *names, const char *definition)
{
    g_autoptr(GRegex) regex = g_regex_new(base_pattern, G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;

    g_regex_match(regex, definition, 0, &match);
    for (; g_match_info_matches(match); g_match_info_next(match, NULL)) {
        g_ptr_array_add(names, unquoted(match, 1));
        g_ptr_array_add(names, unquoted(match, 2));
    }
}

bool mariadb_read_view_bases(Mariadb *maria, Table *view, Fault **fault)
{
    static const char sql[] =
        "SELECT 'view', VIEW_DEFINITION FROM information_schema.VIEWS" MARIADB_OF_TABLE ";"
        "SELECT 'table', (SELECT TRANSACTIONS FROM information_schema.ENGINES e"
        " WHERE e.ENGINE = t.ENGINE) FROM information_schema.TABLES t" MARIADB_OF_TABLE;
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);

    g_ptr_array_add(names, g_strdup(view->schema));
    g_ptr_array_add(names, g_strdup(view->name));
    for (guint next = 0; next < MIN(names->len, 2 * MAX_BASES); next += 2) {
        const char *schema = names->pdata[next];
        const char *name = names->pdata[next + 1];
        g_autoptr(Rows) rows = mariadb_query(maria, fault, sql, schema, name, schema, name, NULL);

        if (!rows)
            return false;
        for (guint i = 0; i < rows->len; i++) {
            char **row = rows->pdata[i];
            if (g_str_equal(row[0], "view"))
                add_bases(names, row[1]);
            else
                view->nontransactional |= g_str_equal(row[1], "NO");
        }
    }
    return true;
}
