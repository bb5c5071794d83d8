#include "pool/driver/clock_trigger.h"

#include "pool/driver/sql_lexer.h"

enum {
    LONGEST_BODY = 4096
};

/* These match what join_tokens makes of a body. */
#define TARGET "new \\. [\"`]?(\\w+)[\"`]? (?:: )?= "
#define PRECISION "(?:\\( (?:\\d )?\\) )?"
#define ZONE "'[\\w/]+' "

#define POSTGRES_CLOCK                                                                             \
    "(?:(?:now|(?:clock|statement|transaction)_timestamp) \\( \\) "                                \
    "|(?:current_timestamp|localtimestamp|current_date) " PRECISION ")"
#define POSTGRES_TIME                                                                              \
    "(?:" POSTGRES_CLOCK "(?:at time zone " ZONE ")?"                                              \
    "|timezone \\( " ZONE "(?:: : text )?, " POSTGRES_CLOCK "\\) )"
#define POSTGRES_BODY "^begin (?:" TARGET POSTGRES_TIME "; )+return new ; end (?:; )?$"

#define MYSQL_ASSIGNMENT                                                                           \
    TARGET "(?:now|sysdate|current_timestamp|localtimestamp|utc_timestamp) " PRECISION
#define MYSQL_SET "set " MYSQL_ASSIGNMENT "(?:, " MYSQL_ASSIGNMENT ")*"
#define MYSQL_BODY "^(?:" MYSQL_SET "|begin (?:" MYSQL_SET "; )+end )$"

/* Without comments, with words in lower case, and with one space after each token. */
static GString *join_tokens(Syntax syntax, const char *sql)
{
    GString *text = g_string_new(NULL);

    for (Token token = token_first(syntax, sql); token.kind != TOKEN_END;
         token = token_next(token)) {
        for (const char *c = token.start; c < token.end; c++)
            g_string_append_c(text, token.kind == TOKEN_WORD ? g_ascii_tolower(*c) : *c);
        g_string_append_c(text, ' ');
    }
    return text;
}

static bool is_in_a_key(const Table *table, guint position)
{
    for (guint i = 0; i < table->keys->len; i++) {
        if (key_has_column(table->keys->pdata[i], position))
            return true;
    }
    return false;
}

/* Engines differ on the case of names, so every column that could be meant counts. */
bool clock_trigger_add_column(Table *table, const char *name, bool on_insert)
{
    bool found = false;

    for (guint i = 0; i < table->columns->len; i++) {
        Column *column = &g_array_index(table->columns, Column, i);
        if (g_ascii_strcasecmp(column->name, name) != 0)
            continue;
        if (is_in_a_key(table, i))
            return false;
        column->set_by_insert_trigger |= on_insert;
        found = true;
    }
    return found;
}

bool clock_trigger_read(Table *table, Syntax syntax, const char *body, bool on_insert)
{
    if (strlen(body) > LONGEST_BODY)
        return false;
    g_autoptr(GString) text = join_tokens(syntax, body);
    if (!g_regex_match_simple(syntax == SYNTAX_POSTGRES ? POSTGRES_BODY : MYSQL_BODY, text->str,
                              G_REGEX_RAW, 0))
        return false;

    /* The names are every second piece. */
    g_auto(GStrv) pieces = g_regex_split_simple(TARGET, text->str, G_REGEX_RAW, 0);
    for (char **piece = pieces; piece[0] && piece[1]; piece += 2) {
        if (!clock_trigger_add_column(table, piece[1], on_insert))
            return false;
    }
    return true;
}
