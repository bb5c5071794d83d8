#include "pool/driver/odbc/profile/profile.h"

/* The first whose signature fits is taken. */
static const Profile *const profiles[] = {
    &sqlserver_profile, &oracle11_profile, &oracle_profile, &db2_profile,
    &hive_profile,      &ignite_profile,   &cache_profile,  &postgres_profile,
    &mariadb_profile,   &mysql_profile,    &sqlite_profile, &generic_profile,
};

static bool matches(const char *pattern, const char *text)
{
    return g_regex_match_simple(pattern, text, G_REGEX_CASELESS | G_REGEX_RAW, 0);
}

const Profile *profile_named(const char *setting, Fault **fault)
{
    g_autoptr(GString) known = g_string_new(NULL);

    for (size_t i = 0; i < G_N_ELEMENTS(profiles); i++) {
        g_autofree char *whole = g_strdup_printf("^(%s)$", profiles[i]->settings);
        if (matches(whole, setting))
            return profiles[i];
        g_string_append_printf(known, "%s%s", i ? "|" : "", profiles[i]->settings);
    }
    g_string_replace(known, "|", ", ", 0);
    fault_set(fault, FAULT_BAD_CONFIG, "there is no dialect %s for ODBC", QUOTED(setting));
    fault_hint(fault, "use one of %s", known->str);
    return NULL;
}

const Profile *profile_detect(const char *name, const char *version)
{
    g_autofree char *signature = g_strconcat(name, " ", version, NULL);
    const Profile *const *profile = profiles;

    while (!matches((*profile)->signature, signature))
        profile++;
    return *profile;
}

char *profile_fill(const char *text, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *filling = g_strdup_vprintf(format, arguments);
    va_end(arguments);

    GString *filled = g_string_new(text ? text : "");
    g_string_replace(filled, "#", filling, 0);
    return g_string_free(filled, false);
}
