#include "src/record/lines/grok.h"

#include "src/core/option.h"
#include "src/record/lines/grok_patterns.h"

enum {
    /* Every reference adds to the text, so this also bounds the time. */
    MAX_EXPANSION = 256 * 1024,
    MAX_NESTING = 64,
    LONGEST_GROUP_NAME = 32, /* PCRE's limit */
};

#define NAME_CHARACTERS G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "_"

typedef struct {
    GrokExpansion *result;
    GHashTable *definitions; /* the operator's, by name */
    const char *open_names[MAX_NESTING];
    guint depth;
} GrokExpander;

static GHashTable *parse_definitions(const char *text, Fault **fault)
{
    g_autoptr(GHashTable) table = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    g_auto(GStrv) lines = g_regex_split_simple("\\r\\n?|\\n", text ? text : "", G_REGEX_RAW, 0);

    for (guint i = 0; lines[i]; i++) {
        char *line = g_strchug(lines[i]);
        if (!*line || *line == '#')
            continue;
        size_t name_size = strspn(line, NAME_CHARACTERS);
        const char *pattern = line + name_size + strspn(line + name_size, " \t");
        if (pattern == line + name_size || !*pattern || !g_utf8_validate(pattern, -1, NULL)) {
            fault_set(fault, FAULT_BAD_REQUEST,
                      "line %u of patterns is not a name, a space and a pattern in UTF-8", i + 1);
            return NULL;
        }
        g_hash_table_replace(table, g_strndup(line, name_size), g_strdup(pattern));
    }
    return g_steal_pointer(&table);
}

bool grok_check_definitions(const char *definitions, Fault **fault)
{
    g_autoptr(GHashTable) table = parse_definitions(definitions, fault);
    return table != NULL;
}

static const char *find_definition(const GrokExpander *expander, const char *name, Fault **fault)
{
    const char *own = g_hash_table_lookup(expander->definitions, name);
    if (own)
        return own;
    for (const GrokPattern *known = grok_patterns; known->name; known++) {
        if (g_str_equal(known->name, name))
            return known->pattern;
    }

    Suggestion suggestion = { name, spelling_tolerance(name) };
    for (const GrokPattern *known = grok_patterns; known->name; known++)
        suggestion_consider(&suggestion, known->name);
    fault_set(fault, FAULT_BAD_REQUEST, "there is no Grok pattern %s", QUOTED(name));
    if (suggestion.nearest)
        fault_hint(fault, "did you mean %s?", suggestion.nearest);
    else
        fault_hint(fault, "write its regular expression in its place, or define it in patterns");
    return NULL;
}

/* Logstash's [a][b] is the path a.b. */
static char *field_name(const char *written)
{
    if (*written != '[' || !g_str_has_suffix(written, "]"))
        return g_strdup(written);
    GString *path = g_string_new_len(written + 1, (gssize)strlen(written) - 2);
    g_string_replace(path, "][", ".", 0);
    return g_string_free(path, false);
}

static bool parse_type(const char *name, CaptureType *type, Fault **fault)
{
    if (!name)
        *type = CAPTURE_UNTYPED;
    else if (g_str_equal(name, "string"))
        *type = CAPTURE_STRING;
    else if (g_str_equal(name, "int") || g_str_equal(name, "long"))
        *type = CAPTURE_INTEGER;
    else if (g_str_equal(name, "float") || g_str_equal(name, "double"))
        *type = CAPTURE_FLOAT;
    else
        return fault_set(fault, FAULT_BAD_REQUEST,
                         "a Grok field's type is int, float or string, not %s", QUOTED(name));
    return true;
}

static bool open_capture(GrokExpansion *result, const char *field, const char *type, Fault **fault)
{
    GrokCapture capture;
    if (!parse_type(type, &capture.type, fault))
        return false;

    capture.field = field_name(field);
    g_string_append_printf(result->regex, "(?<" GROK_GROUP_PREFIX "%u>", result->captures->len);
    g_array_append_val(result->captures, capture);
    return *capture.field || fault_set(fault, FAULT_BAD_REQUEST, "a Grok field has an empty name");
}

static bool enter_definition(GrokExpander *expander, const char *name, Fault **fault)
{
    for (guint i = 0; i < expander->depth; i++) {
        if (g_str_equal(expander->open_names[i], name))
            return fault_set(fault, FAULT_BAD_REQUEST, "the Grok pattern %s refers to itself",
                             QUOTED(name));
    }
    if (expander->depth == MAX_NESTING)
        return fault_set(fault, FAULT_BAD_REQUEST, "Grok patterns are nested over %d deep",
                         MAX_NESTING);
    expander->open_names[expander->depth++] = name;
    return true;
}

static bool expand_text(GrokExpander *expander, const char *text, Fault **fault);

/* For what stands between the braces: NAME, NAME:field or NAME:field:type. */
static bool expand_reference(GrokExpander *expander, const char *reference, Fault **fault)
{
    g_auto(GStrv) parts = g_strsplit(reference, ":", 3);
    const char *definition = find_definition(expander, parts[0], fault);
    if (!definition || !enter_definition(expander, parts[0], fault))
        return false;

    if (!parts[1])
        g_string_append(expander->result->regex, "(?:");
    else if (!open_capture(expander->result, parts[1], parts[2], fault))
        return false;
    if (!expand_text(expander, definition, fault))
        return false;
    g_string_append_c(expander->result->regex, ')');
    expander->depth--;
    return true;
}

/* %{2} is two percent signs. */
static bool starts_reference(const char *at)
{
    if (!g_str_has_prefix(at, "%{"))
        return false;
    at += strlen("%{");
    return strspn(at, NAME_CHARACTERS) > strspn(at, G_CSET_DIGITS);
}

/* A group whose name PCRE does not allow, as in (?<[a][b]>...). */
static bool starts_foreign_group(const char *at)
{
    if (!g_str_has_prefix(at, "(?<"))
        return false;
    const char *name = at + strlen("(?<");
    size_t size = strspn(name, NAME_CHARACTERS);
    bool is_lookbehind = *name && strchr("=!*", *name);
    return !is_lookbehind && (name[size] != '>' || size > LONGEST_GROUP_NAME);
}

/* The text between the opener, which is at `*at`, and the closer, after which `*at` is left. */
static char *take_enclosed(const char **at, const char *opener, char closer, Fault **fault)
{
    const char *start = *at + strlen(opener);
    const char *end = strchr(start, closer);

    if (!end) {
        fault_set(fault, FAULT_BAD_REQUEST, "%s lacks its %c", QUOTED(*at), closer);
        return NULL;
    }
    *at = end + 1;
    return g_strndup(start, (size_t)(end - start));
}

static bool expand_next(GrokExpander *expander, const char **at, Fault **fault)
{
    if (starts_reference(*at)) {
        g_autofree char *reference = take_enclosed(at, "%{", '}', fault);
        return reference && expand_reference(expander, reference, fault);
    }
    if (starts_foreign_group(*at)) {
        g_autofree char *name = take_enclosed(at, "(?<", '>', fault);
        return name && open_capture(expander->result, name, NULL, fault);
    }
    gssize size = **at == '\\' && (*at)[1] ? 2 : 1;
    g_string_append_len(expander->result->regex, *at, size);
    *at += size;
    return true;
}

static bool expand_text(GrokExpander *expander, const char *text, Fault **fault)
{
    for (const char *at = text; *at;) {
        if (!expand_next(expander, &at, fault))
            return false;
        if (expander->result->regex->len > MAX_EXPANSION)
            return fault_set(fault, FAULT_BAD_REQUEST, "pattern expands to over %d bytes",
                             MAX_EXPANSION);
    }
    return true;
}

static void clear_capture(void *capture)
{
    g_free(((GrokCapture *)capture)->field);
}

GrokExpansion *grok_expand(const char *pattern, const char *definitions, Fault **fault)
{
    g_autoptr(GHashTable) table = parse_definitions(definitions, fault);
    if (!table)
        return NULL;

    g_autoptr(GrokExpansion) result = g_new(GrokExpansion, 1);
    *result = (GrokExpansion){ g_string_new(NULL), g_array_new(false, false, sizeof(GrokCapture)) };
    g_array_set_clear_func(result->captures, clear_capture);
    return expand_text(&(GrokExpander){ result, table }, pattern, fault) ? g_steal_pointer(&result)
                                                                         : NULL;
}

void grok_expansion_free(GrokExpansion *expansion)
{
    g_string_free(expansion->regex, true);
    g_array_unref(expansion->captures);
    g_free(expansion);
}
