#include "src/config/ini.h"

#include <errno.h>
#include <stdio.h>

enum {
    MAX_FILE_SIZE = 16 * 1024 * 1024,
    MAX_LINE_SIZE = 1000,
};

#define COMMENT_MARKS ";#"
#define BLANKS " \t"
#define NO_BREAK_SPACE "\u00a0"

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

static bool is_blank_or_comment(const char *text)
{
    return strchr(COMMENT_MARKS, text[strspn(text, BLANKS)]);
}

static bool parse_heading(GPtrArray *sections, char *line, int number, Fault **fault)
{
    char *end = strchr(line, ']');

    if (!end)
        return refuse("the section's name lacks its ]", NULL, fault);
    if (!is_blank_or_comment(end + 1))
        return refuse("text follows the section's name", "give it a line of its own", fault);
    *end = '\0';
    g_ptr_array_add(sections, ini_section_new(g_strstrip(line + 1), number));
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

/* Finds the value in what follows the `=`, without its quotes or any comment. */
static bool find_value(const char *text, Span *value, Fault **fault)
{
    if (*text == '"' || *text == '\'') {
        const char *end = strchr(text + 1, *text);
        if (!end)
            return refuse("the value's quote is not closed on its line", NULL, fault);
        *value = (Span){ text + 1, (size_t)(end - text) - 1 };
        return is_blank_or_comment(end + 1) ||
               refuse("text follows the value's closing quote",
                      "to keep the quotes, put the whole value in quotes of the other kind", fault);
    }
    if (g_str_has_prefix(text, "\u201c") || g_str_has_prefix(text, "\u2018"))
        return refuse("the value starts with a curly quote", "use straight quotes", fault);
    if (g_str_has_suffix(text, "\\"))
        return refuse("the line ends in a backslash, but a value cannot go on to the next",
                      "if the backslash is part of the value, put the value in quotes", fault);
    *value = (Span){ text, (size_t)(find_comment(text) - text) };
    return true;
}

static bool check_length(const char *line, Span value, bool is_quoted, Fault **fault)
{
    size_t size = (size_t)(value.data - line) + value.size + is_quoted;

    return size <= MAX_LINE_SIZE ||
           refuse("the line is longer than 1,000 bytes",
                  "put the value in an environment variable, and write ${NAME}", fault);
}

static bool parse_setting(GPtrArray *sections, const char *line, int number, Fault **fault)
{
    const char *equals = strchr(line, '=');
    if (!equals || equals == line)
        return refuse("expected name = value, a [section] or a comment", NULL, fault);
    if (sections->len == 0)
        return refuse("a setting comes before any section",
                      "put [server], [defaults] or [pool NAME] above it", fault);

    const char *text = equals + 1 + strspn(equals + 1, BLANKS);
    Span value = { text };
    if (!find_value(text, &value, fault))
        return false;
    bool is_quoted = value.data != text;
    if (!check_length(line, value, is_quoted, fault))
        return false;

    IniSetting setting = {
        .name = g_strchomp(g_ascii_strdown(line, equals - line)),
        .value = g_strndup(value.data, value.size),
        .with_comment = !is_quoted && text[value.size] ? g_strdup(text) : NULL,
        .line = number,
    };
    if (!is_quoted)
        g_strchomp(setting.value);
    IniSection *section = sections->pdata[sections->len - 1];
    g_array_append_val(section->settings, setting);
    return true;
}

static bool parse_line(GPtrArray *sections, char *line, int number, Fault **fault)
{
    /* Files that were concatenated may have a byte order mark on any line. */
    if (g_str_has_prefix(line, UTF8_BOM))
        line += strlen(UTF8_BOM);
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
    return *line == '[' ? parse_heading(sections, line, number, fault)
                        : parse_setting(sections, line, number, fault);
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
    g_autoptr(GPtrArray) sections =
        g_ptr_array_new_with_free_func((GDestroyNotify)ini_section_free);

    if (!read_text(path, text, fault)) {
        fault_prefix(fault, "%s: ", path);
        return NULL;
    }

    char *line = text->str;
    for (int number = 1; *line; number++) {
        char *end = line + strcspn(line, "\r\n");
        char *next = end + (g_str_has_prefix(end, "\r\n") ? 2 : *end != '\0');
        *end = '\0';
        if (!parse_line(sections, line, number, fault)) {
            fault_prefix(fault, "%s:%d: ", path, number);
            return NULL;
        }
        line = next;
    }
    return g_steal_pointer(&sections);
}
