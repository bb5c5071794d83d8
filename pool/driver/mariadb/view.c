/* What is behind a view. MariaDB's catalog tells only in the view's definition. */
#include "pool/driver/mariadb/catalog.h"
#include "pool/driver/mariadb/wire.h"
#include "pool/driver/sql_lexer.h"

/* Renaming can leave views defined in a circle. */
enum {
    MAX_BASES = 64
};

/* Adds a schema and a name for each table, which the server always spells `schema`.`name`. */
static void add_bases(GPtrArray *names, const char *definition)
{
    for (Token token = token_first(SYNTAX_MYSQL, definition); token.kind != TOKEN_END;
         token = token_next(token)) {
        if (!token_is(token, "from join straight_join"))
            continue;
        Token schema = token_verb(SYNTAX_MYSQL, token.end);
        Token dot = token_next(schema);
        if (*schema.start == '`' && token_is(dot, ".")) {
            g_ptr_array_add(names, token_unquote(schema));
            g_ptr_array_add(names, token_unquote(token_next(dot)));
        }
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
