#include "src/config/ini.h"

#include <errno.h>
#include <fcntl.h>
#include <iniparser/iniparser.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    MAX_FILE_SIZE = 16 * 1024 * 1024,
    /* iniparser takes 1,022, and a line's number goes with it. */
    MAX_LINE_SIZE = 1000,
};

#define COMMENT_MARKS ";#"
#define BLANKS " \t"
#define NO_BREAK_SPACE "\u00a0"
#define BYTE_ORDER_MARK "\ufeff"

typedef struct {
    GPtrArray *sections;
    IniSection *section;
    GString *pending; /* that section's settings, as iniparser is to see them */
    int line;
} IniParser;

static void setting_clear(void *data)
{
    IniSetting *setting = data;

    g_free(setting->name);
    g_free(setting->value);
    g_free(setting->with_comment);
}

IniSection *ini_section_new(const char *title, int line)
{
    IniSection *section = g_new(IniSection, 1);

    *section = (IniSection){ g_strdup(title), line, g_array_new(false, true, sizeof(IniSetting)) };
    g_array_set_clear_func(section->settings, setting_clear);
    return section;
}

void ini_section_free(IniSection *section)
{
    g_free(section->title);
    g_array_unref(section->settings);
    g_free(section);
}

void ini_section_add(IniSection *section, const char *name, const char *value)
{
    IniSetting setting = { g_strdup(name), g_strdup(value) };

    g_array_append_val(section->settings, setting);
}

static bool refuse(const char *cause, const char *hint, Fault **fault)
{
    fault_set(fault, FAULT_BAD_CONFIG, "%s", cause);
    return hint && fault_hint(fault, "%s", hint);
}

/* iniparser reads only files, and this text, which holds passwords, must reach no disk. */
static dictionary *load_text(const GString *text)
{
    int file = memfd_create("settings", MFD_CLOEXEC);
    if (file < 0)
        return NULL;

    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", file);
    bool written = write(file, text->str, text->len) == (ssize_t)text->len;
    dictionary *parsed = written ? iniparser_load(path) : NULL;
    close(file);
    return parsed;
}

/* A section at a time, since iniparser's time grows with the square of what it holds. */
static bool parse_pending(IniParser *parser, Fault **fault)
{
    if (parser->pending->len == 0)
        return true;

    dictionary *parsed = load_text(parser->pending);
    if (!parsed)
        return fault_set(fault, FAULT_BAD_CONFIG, "iniparser failed: %s", g_strerror(errno));
    for (guint i = 0; i < parser->section->settings->len; i++) {
        IniSetting *setting = &g_array_index(parser->section->settings, IniSetting, i);
        setting->name = g_strdup(strchr(parsed->key[i], ' ') + 1);
        setting->value = g_uri_unescape_string(parsed->val[i], NULL);
    }
    iniparser_freedict(parsed);
    g_string_truncate(parser->pending, 0);
    return true;
}

static bool is_blank_or_comment(const char *text)
{
    return strchr(COMMENT_MARKS, text[strspn(text, BLANKS)]);
}

static bool scan_heading(IniParser *parser, char *line, Fault **fault)
{
    char *end = strchr(line, ']');

    if (!end)
        return refuse("the section's name lacks its ]", NULL, fault);
    if (!is_blank_or_comment(end + 1))
        return refuse("text follows the section's name", "give it a line of its own", fault);
    if (!parse_pending(parser, fault))
        return false;
    *end = '\0';
    parser->section = ini_section_new(g_strstrip(line + 1), parser->line);
    g_ptr_array_add(parser->sections, parser->section);
    return true;
}

/* A mark with no blank beside it is part of the value, as in a JDBC URL or a password. */
static const char *find_comment(const char *value)
{
    const char *mark = value;

    while (*(mark += strcspn(mark, COMMENT_MARKS))) {
        if (g_ascii_isspace(mark[1]) || (mark > value && g_ascii_isspace(mark[-1])))
            break;
        mark++;
    }
    return mark;
}

/* Finds where the value ends, before any comment. */
static bool find_value_end(const char *value, const char **end, bool *quoted, Fault **fault)
{
    *quoted = *value == '"' || *value == '\'';
    if (*quoted) {
        *end = strchr(value + 1, *value);
        if (!*end)
            return refuse("the value's quote is not closed on its line", NULL, fault);
        return is_blank_or_comment(++*end) ||
               refuse("text follows the value's closing quote",
                      "to keep the quotes, put the whole value in quotes of the other kind", fault);
    }
    if (g_str_has_prefix(value, "\u201c") || g_str_has_prefix(value, "\u2018"))
        return refuse("the value starts with a curly quote", "use straight quotes", fault);
    if (g_str_has_suffix(value, "\\"))
        return refuse("the line ends in a backslash, but a value cannot go on to the next",
                      "if the backslash is part of the value, put the value in quotes", fault);
    *end = find_comment(value);
    return true;
}

static bool scan_setting(IniParser *parser, const char *line, Fault **fault)
{
    size_t name_size = strcspn(line, "=");
    const char *end = NULL;
    bool quoted;

    if (!line[name_size] || name_size == 0)
        return refuse("expected name = value, a [section] or a comment", NULL, fault);
    if (!parser->section)
        return refuse("a setting comes before any section",
                      "put [server], [defaults] or [pool NAME] above it", fault);

    const char *value = line + name_size + 1 + strspn(line + name_size + 1, BLANKS);
    if (!find_value_end(value, &end, &quoted, fault))
        return false;

    /* The line's number keeps a repeated name apart, and escapes keep the value whole. */
    GString *text = parser->pending;
    g_string_append_printf(text, "%d ", parser->line);
    size_t start = text->len;
    g_string_append_len(text, line, value - line);
    for (const char *at = value; at < end; at++) {
        bool is_quote = quoted && (at == value || at == end - 1);
        if (strchr(COMMENT_MARKS "%\\\"'", *at) && !is_quote)
            g_string_append_printf(text, "%%%02x", *at);
        else
            g_string_append_c(text, *at);
    }
    if (text->len - start > MAX_LINE_SIZE)
        return refuse(
            "the line is longer than 1,000 bytes (of which ; # % \\ and quotes take three)",
            "put the value in an environment variable, and write ${NAME}", fault);
    g_string_append_c(text, '\n');

    IniSetting setting = { .with_comment = !quoted && *end ? g_strdup(value) : NULL,
                           .line = parser->line };
    g_array_append_val(parser->section->settings, setting);
    return true;
}

static bool scan_line(IniParser *parser, char *line, Fault **fault)
{
    /* Files that were joined may have one on any line. */
    if (g_str_has_prefix(line, BYTE_ORDER_MARK))
        line += strlen(BYTE_ORDER_MARK);
    if (is_blank_or_comment(g_strstrip(line)))
        return true;
    if (!g_utf8_validate(line, -1, NULL))
        return refuse("the line is not UTF-8", "save the file as UTF-8", fault);
    for (const char *at = line; *at; at++) {
        if (g_ascii_iscntrl(*at) && *at != '\t')
            return refuse("the line holds a control character", NULL, fault);
    }
    if (strstr(line, NO_BREAK_SPACE) && !strpbrk(line, "\"'"))
        return refuse("the line holds a no-break space, as text copied from a page may",
                      "type a plain space; if it is part of the value, put that in quotes", fault);
    return *line == '[' ? scan_heading(parser, line, fault) : scan_setting(parser, line, fault);
}

static bool read_text(const char *path, GString *text, Fault **fault)
{
    FILE *file = fopen(path, "re");
    char buffer[BUFSIZ];
    size_t count;

    while (file && text->len <= MAX_FILE_SIZE && (count = fread(buffer, 1, sizeof buffer, file)))
        g_string_append_len(text, buffer, (gssize)count);
    int error = !file || ferror(file) ? errno : 0;
    if (file)
        fclose(file);

    if (error)
        return refuse(g_strerror(error), NULL, fault);
    if (text->len > MAX_FILE_SIZE)
        return refuse("the file is larger than 16 MiB", "one pattern can serve many pools", fault);
    return strlen(text->str) == text->len ||
           refuse("the file holds NUL bytes, as UTF-16 does", "save it as UTF-8", fault);
}

GPtrArray *ini_read(const char *path, Fault **fault)
{
    g_autoptr(GString) text = g_string_new(NULL);
    g_autoptr(GString) pending = g_string_new(NULL);
    g_autoptr(GPtrArray) sections =
        g_ptr_array_new_with_free_func((GDestroyNotify)ini_section_free);
    IniParser parser = { .sections = sections, .pending = pending };

    if (!read_text(path, text, fault)) {
        fault_prefix(fault, "%s: ", path);
        return NULL;
    }

    bool good = true;
    for (char *line = text->str, *next; good && *line; line = next) {
        char *end = line + strcspn(line, "\r\n");
        next = end + (g_str_has_prefix(end, "\r\n") ? 2 : *end != '\0');
        *end = '\0';
        parser.line++;
        good = scan_line(&parser, line, fault);
    }
    if (good && parse_pending(&parser, fault))
        return g_steal_pointer(&sections);
    fault_prefix(fault, "%s:%d: ", path, parser.line);
    return NULL;
}
