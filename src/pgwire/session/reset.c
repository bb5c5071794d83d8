#include "src/pgwire/session/reset.h"

#include "src/write/sql/sql_words.h"

static char *read_reset_name(Token verb)
{
    Token token = find_setting_name(verb);

    if (token_is(token, "time"))
        return g_strdup("timezone");
    if (token_is(token, "names"))
        return g_strdup("client_encoding");
    if (token_is(token, "authorization session_authorization"))
        return g_strdup("role");
    return read_setting_name(&token);
}

/* Returns whether any of them can change what a statement does. */
static bool add_dropped(DroppedSettings *dropped, Token verb, GBytes *settings)
{
    g_autofree char *name = read_reset_name(verb);
    bool matters = false;

    dropped->for_transaction = token_is(token_next(verb), "local");
    for (SettingCursor each = settings_start(settings); settings_next(&each);) {
        bool is_in_all = token_is(verb, "discard") || !g_str_equal(each.name, "role");
        if (g_str_equal(name, "all") ? !is_in_all : g_ascii_strcasecmp(name, each.name) != 0)
            continue;
        settings_set(&dropped->settings, each.name, each.value);
        matters |= !g_str_equal(each.name, "application_name") &&
                   !(g_str_equal(each.name, "client_encoding") && g_str_equal(each.value, "UTF8"));
    }
    return matters;
}

static bool resets(Token verb)
{
    return token_is(verb, "reset") || (token_is(verb, "set") && sets_default(verb)) ||
           (token_is(verb, "discard") && token_is(token_next(verb), "all"));
}

/* The drivers' own pools send these beside a RESET ALL, and they need no settings. */
static bool only_cleans_up(Token verb)
{
    Token function = token_next(verb);

    if (token_is(verb, "close unlisten deallocate discard ;"))
        return true;
    return token_is(verb, "select") && token_is(function, "pg_advisory_unlock_all") &&
           ends_statement(token_next(token_next(token_next(function))));
}

DroppedSettings reset_dropped_settings(const char *sql, GBytes *settings)
{
    DroppedSettings dropped = { settings_new() };
    bool matters = false;

    for (Token token = token_first(SYNTAX_POSTGRES, sql); token.kind != TOKEN_END;
         token = token_next(token)) {
        if (resets(token))
            matters |= add_dropped(&dropped, token, settings);
        else if (!only_cleans_up(token))
            dropped.is_relied_on |= matters;
        while (!ends_statement(token))
            token = token_next(token);
    }
    return dropped;
}
