/*
 * FreeTDS verifies a certificate only if freetds.conf gives it a `ca file`, and otherwise accepts
 * any without a word. It cannot be asked which it will do, so its files are read as it reads them.
 */
#include <glib-unix.h>
#include <pwd.h>

#include "pool/driver/odbc/login/login.h"

typedef struct {
    const char *section;
    bool found_section;
    bool has_ca_file;
} ConfSearch;

/* The pattern's one group, or NULL if the line does not match. */
static char *capture(const char *pattern, const char *line)
{
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_CASELESS | G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;

    return g_regex_match(regex, line, 0, &match) ? g_match_info_fetch(match, 1) : NULL;
}

/* Returns whether the lines have the section. The last setting counts. */
static bool read_section(char **lines, const char *wanted, bool *has_ca_file)
{
    bool found = false;
    bool inside = false;

    for (char **line = lines; *line; line++) {
        g_autofree char *section = capture("^\\s*\\[([^]]*)", *line);
        g_autofree char *ca_file = capture("^\\s*ca\\s+file\\s*=\\s*([^;#\\s]*)", *line);

        if (section)
            inside = g_ascii_strcasecmp(section, wanted) == 0;
        if (ca_file && inside)
            *has_ca_file = *ca_file != '\0';
        found |= inside;
    }
    return found;
}

/* [global] counts in every file up to the first that has the section. */
static void read_file(ConfSearch *search, const char *directory, const char *name)
{
    g_autofree char *path = directory ? g_build_filename(directory, name, NULL) : NULL;
    g_autofree char *text = NULL;

    if (search->found_section || !path || !g_file_get_contents(path, &text, NULL, NULL))
        return;

    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    read_section(lines, "global", &search->has_ca_file);
    search->found_section = read_section(lines, search->section, &search->has_ca_file);
}

bool freetds_check_ca_file(const char *section, Fault **fault)
{
    g_autofree struct passwd *user = g_unix_get_passwd_entry(g_get_user_name(), NULL);
    ConfSearch search = { section };

    read_file(&search, g_getenv("FREETDSCONF"), NULL);
    read_file(&search, g_getenv("FREETDS"), "etc/freetds.conf");
    read_file(&search, user ? user->pw_dir : g_getenv("HOME"), ".freetds.conf");
    read_file(&search, "/etc/freetds", "freetds.conf");
    if (!search.found_section) {
        fault_set(fault, FAULT_BAD_CONFIG, "freetds.conf has no section %s", QUOTED(section));
        return fault_hint(fault, "add it to /etc/freetds/freetds.conf, or set FREETDSCONF to the "
                                 "file that has it");
    }
    if (search.has_ca_file)
        return true;
    fault_set(fault, FAULT_BAD_CONFIG,
              "section %s of freetds.conf has no ca file, so FreeTDS would accept any certificate",
              QUOTED(section));
    return fault_hint(fault, "add \"ca file = system\" there, or trustServerCertificate=true to "
                             "the URL");
}
